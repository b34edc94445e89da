// An open request as the operator sees it.
import type { PendingEffect, PendingRequest } from "../../proto/approvals.ts";
import { isRecord } from "../../proto/canonical.ts";
import { plural, printable } from "../base/text.ts";
import { diffOf } from "../classify/edit.ts";
import type { Action } from "../engine/action.ts";
import { addressOf } from "../engine/patterns/names.ts";
import type { Proposal } from "../gate/proposal.ts";
import { causesByEffect } from "../state/excerpt.ts";
import { approvalOf } from "../state/transitions.ts";
import type { HoldWithExcerpt } from "../store/holds.ts";
import { similarScope } from "./similar.ts";

const MAX_PREVIEW = 16_000;
const MAX_ARGUMENT = 4000;
/** On each side of an edit. Without a limit, unchanged lines could push the change out of sight. */
const CONTEXT_LINES = 6;

/** What only the running daemon knows of a request. It is never stored. */
type Presence = Pick<PendingRequest, "waiting" | "again" | "preview">;

export function describeRequest(held: HoldWithExcerpt, presence: Presence): PendingRequest {
  const { action, findings } = held;
  const causes = causesByEffect(findings);
  const effects = action.effects.map((effect, index): PendingEffect => {
    const { kind, confidence, action_type, swept, signals = [] } = effect;
    const value = kind === "host" ? addressOf(effect.value, effect.port) : effect.value;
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
    sandbox: held.sandbox,
    effects,
    omitted: held.omitted,
    reasons: findings.flatMap(({ result, cause, detail, rule, team }) =>
      result === "allow" ? [] : { cause, detail, rule, team },
    ),
    similar,
    ...(wider && wider.resource !== similar?.resource && { wider }),
    ...presence,
  };
}

/** What the effects and the command do not say: a tool's other arguments, and the text that it would write. */
export function previewOf({ operations, input = {} }: Proposal, action: Action | undefined): string | undefined {
  const call = operations.find((operation) => operation.op === "mcp-call");
  if (call) return clip(argumentsOf(call.arguments), MAX_PREVIEW) || undefined;
  const isShown = (value: unknown) => operations.some((operation) => Object.values(operation).includes(value));
  const others = Object.entries(input).filter(
    ([, value]) => value !== false && !(typeof value === "string" && (isShown(value) || isShown(value.trim()))),
  );
  const parts = [
    argumentsOf(Object.fromEntries(others)),
    action?.line === undefined && writtenText(operations, action),
  ];
  return clip(parts.filter(Boolean).join("\n"), MAX_PREVIEW) || undefined;
}

/** An edit or a patch comes with the lines that locate it, since the same change elsewhere is another action. */
function writtenText(operations: Proposal["operations"], action: Action | undefined): string | undefined {
  const changes = operations.flatMap((operation) => {
    if (operation.op === "patch") return operation.text;
    if (operation.op !== "write" || !operation.replaced) return [];
    return diffOf(operation.replaced, operation.content ?? "", CONTEXT_LINES);
  });
  return (changes.length > 0 ? [...new Set(changes)] : action?.contents?.map(({ text }) => text))?.join("\n");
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
