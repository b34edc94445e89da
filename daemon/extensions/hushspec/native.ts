// A native HushSpec action, as a runtime sends it: what it would do in Shiin's terms, and the receipts for it.
import { digestOf } from "../../../proto/canonical.ts";
import type { HushSpecAction, HushSpecReceipt, HushSpecRequest } from "../../../proto/hushspec.ts";
import type { Operation } from "../../classify/operation.ts";
import type { Outcome, Proposal } from "../../gate/proposal.ts";
import { apart, hasLongText } from "./apart.ts";
import { receiptsFor } from "./receipts.ts";

/** The documents can only restrict, so Shiin's own rules must allow a native action like any other. */
export function proposalOf({ id, workspace, agent, session, unattended, action }: HushSpecRequest): Proposal {
  const [actionType, operation] = operationOf(action);
  return {
    id,
    agent,
    session,
    host: { name: "hushspec" },
    actionType,
    operations: [operation],
    start: workspace,
    cwd: workspace,
    mode: unattended ? "unattended" : "attended",
    hold: "ticket",
    context: digestOf(action),
    native: action,
  };
}

function operationOf({ type, target = "", url }: HushSpecAction): [actionType: string, Operation] {
  if (type === "file_read") return ["fs.read", { op: "read", path: target }];
  if (type === "file_write" || type === "patch_apply") return ["fs.write", { op: "write", path: target }];
  if (type === "shell_command") return ["shell.exec", { op: "shell", command: target }];
  if (type === "egress") {
    return target.includes("://")
      ? ["net.fetch", { op: "fetch", url: target }]
      : ["net.connect", { op: "connect", host: target }];
  }
  const actionType = `x-hushspec.${type}`;
  const effect = url === undefined ? { kind: "target", value: target } : { kind: "url", value: url };
  return [actionType, { op: "given", actionType, effects: [{ ...effect, confidence: "exact" }] }];
}

export async function receiptsOf({ judged, decision }: Outcome): Promise<HushSpecReceipt[]> {
  if (!judged?.snapshot.hushspec) return [];
  const inputs = [judged.snapshot.hushspec, judged.situation, decision.reason === "allow.grant"] as const;
  return hasLongText(judged.action) ? apart("receipts", ...inputs) : receiptsFor(...inputs);
}
