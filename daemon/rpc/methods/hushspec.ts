import { digestOf } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { HushSpecRequest, HushSpecResponse } from "../../../proto/hushspec.ts";
import { validate } from "../../../proto/validate.ts";
import type { Operation } from "../../classify/operation.ts";
import { decisionIn } from "../../gate/outcome.ts";
import type { Proposal } from "../../gate/proposal.ts";
import type { Methods } from "../method.ts";

export const hushSpecMethods: Methods = {
  async "shiin.hushspec.evaluate"(params, { access, pid }): Promise<HushSpecResponse> {
    const request = validate<HushSpecRequest>("hushspec-request", params);
    // Whoever can reach the socket could otherwise lift a lockdown by claiming a person's approval.
    if (![undefined, "pattern_match"].includes(request.action.posture?.signal)) {
      throw new ShiinError(Code.invalidInput, "A caller may raise only the posture signal `pattern_match`.", {
        remedy: "The daemon raises the others itself.",
      });
    }
    const { operationOf } = await import("../../extensions/hushspec/native.ts");
    const proposal = { ...proposalOf(request, ...operationOf(request.action)), pid };
    // The wait ends when the hold expires.
    const outcome = await access.submit(proposal, request.wait ? Number.POSITIVE_INFINITY : 0);
    const { judged } = outcome;
    const decision = decisionIn(outcome);
    if (!judged?.snapshot.hushspec) return { decision, receipts: [] };
    const { receiptsFor } = await import("../../extensions/hushspec/receipts.ts");
    const disposition = { confirmed: decision.reason === "allow.grant", monitored: judged.monitored };
    return { decision, receipts: await receiptsFor(judged.snapshot.hushspec, judged.situation, disposition) };
  },
};

/** The documents can only restrict, so Shiin's own rules must allow a native action like any other. */
function proposalOf(
  { id, workspace, agent, session, unattended, action }: HushSpecRequest,
  actionType: string,
  operation: Operation,
): Proposal {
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
