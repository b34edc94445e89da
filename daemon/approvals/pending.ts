// An open request as the operator sees it.
import type { PendingEffect, PendingRequest } from "../../proto/approvals.ts";
import { isRecord } from "../../proto/canonical.ts";
import { plural, printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import type { Proposal } from "../gate/proposal.ts";
import { causesByEffect } from "../state/excerpt.ts";
import { approvalOf } from "../state/transitions.ts";
import type { Held } from "../store/holds.ts";
import { similarScope } from "./similar.ts";

const MAX_PREVIEW = 16_000;
const MAX_ARGUMENT = 4000;

/** What only the running daemon knows of a request. It is never stored. */
type Presence = Pick<PendingRequest, "waiting" | "again" | "preview">;

export function describeRequest(held: Held, presence: Presence): PendingRequest {
  const { action, findings } = held;
  const causes = causesByEffect(findings);
  const effects = action.effects.map((effect, index): PendingEffect => {
    const { kind, value, confidence, action_type, swept, signals = [] } = effect;
    const risks = causes.get(index)?.flatMap((cause) => (cause.startsWith("risk.") ? cause.slice(5) : [])) ?? [];
    const isOpaqueCommand = kind === "command" && confidence === "opaque";
    const note = effect.note ?? (isOpaqueCommand ? action.commands[effect.command ?? -1]?.why : undefined);
    const shown = { kind, value, confidence, action_type, swept, note };
    return { ...shown, held: causes.has(index), signals: [...new Set([...signals, ...risks])] };
  });
  const similar = similarScope(held);
  const wider = similar && similarScope(held, { wholeFolder: true });
  return {
    approval: approvalOf(held),
    agent: action.agent,
    session: held.session,
    workspace: held.root,
    task: held.task,
    action_type: action.action_type,
    command: action.line,
    cwd: action.cwd,
    effects,
    omitted: held.omitted,
    reasons: findings.flatMap(({ result, cause, detail, rule }) => (result === "allow" ? [] : { cause, detail, rule })),
    similar,
    ...(wider && wider.resource !== similar?.resource && { wider }),
    ...presence,
  };
}

/** What the effects do not say: a tool's arguments, or the text that a file tool would write. */
export function previewOf({ operations }: Proposal, action: Action | undefined): string | undefined {
  const call = operations.find((operation) => operation.op === "mcp-call");
  if (!call && action?.line !== undefined) return undefined;
  const text = call ? argumentsOf(call.arguments) : action?.contents?.map(({ text }) => text).join("\n");
  return text ? clip(text, MAX_PREVIEW) : undefined;
}

/** One to a line and the shortest first, so that a long body cannot push the recipient out of sight. */
function argumentsOf(given: unknown): string {
  if (!isRecord(given)) return JSON.stringify(given);
  return Object.entries(given)
    .map(([name, value]) => clip(`${printable(name)}: ${JSON.stringify(value)}`, MAX_ARGUMENT))
    .sort((a, b) => a.length - b.length)
    .join("\n");
}

/** A copy: a slice would keep the whole text in memory. */
function clip(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${Buffer.from(text.slice(0, most))}… and ${plural(text.length - most, "more character")}`;
}
