// Finds a decision in the log, and says in words what led to it.
import type { AuditEvent, LoggedEffect, LoggedFinding, RequestPayload } from "../../proto/evidence.ts";
import { isRequest, type LoggedDecision, readEventsFromEnd } from "../audit/read.ts";
import { printable } from "../base/text.ts";
import { describeFinding } from "../gate/explanation.ts";
import { commandOf, isConnection, subjectOf, wasRefused } from "./events.ts";

export interface FoundDecision extends LoggedDecision {
  /** What became of its ticket and grants, and the files that were set aside while it ran. */
  transitions: AuditEvent[];
  /** The connections that the sandbox refused it. */
  blocked: LoggedDecision[];
  /** The confined command from which it came. */
  parent?: LoggedDecision;
}

/** The newest decision that `id` names. With none, the newest that was not an allow, or that had a file set aside. */
export function findDecision(log: string, id: string | undefined): FoundDecision | undefined {
  const transitions: AuditEvent[] = [];
  const blocked: LoggedDecision[] = [];
  let decision: LoggedDecision["decision"] | undefined;
  let requestId: string | undefined;
  let found: FoundDecision | undefined;
  for (const event of readEventsFromEnd(log)) {
    if (event.kind === "decision.made") decision = event;
    else if (event.kind !== "request.received") {
      transitions.push(event);
      if (id === undefined ? event.kind === "file.set_aside" && !requestId : names(id, event))
        requestId = event.request_id;
    }
    if (!isRequest(event) || decision?.request_id !== event.request_id) continue;
    const each = { request: event, decision };
    if (found) {
      if (event.request_id === found.request.payload.parent) return { ...found, parent: each };
      continue;
    }
    const isNewest = decision.decision !== "allow" && requestId === undefined;
    if ((id === undefined ? isNewest : names(id, event) || names(id, decision)) || event.request_id === requestId) {
      found = {
        ...each,
        transitions: transitions.filter(({ request_id }) => request_id === event.request_id).reverse(),
        blocked: blocked.filter(({ request }) => request.payload.parent === event.request_id).reverse(),
      };
      if (event.payload.parent === undefined) break;
    } else if (isConnection(event) && decision.decision !== "allow") blocked.push(each);
  }
  return found;
}

/** Where a shell line ran, or would have. Empty for any other action. */
export function describeSandbox({ request, decision }: LoggedDecision): string {
  const { sandbox, outside_because: why, monitored } = decision.payload;
  const ran = decision.decision === "allow" ? "ran" : "runs, if it is allowed,";
  if (isConnection(request))
    return decision.decision === "allow" ? "let this connection out" : "blocked this connection";
  if (decision.decision === "deny" || monitored || request.payload.action_type !== "shell.exec") return "";
  if (sandbox === undefined) return "none: this call could not be confined";
  return printable(sandbox === "inside" ? `${ran} inside` : `${ran} outside: ${why}`);
}

/** Up to seven digits are an event's number. A longer number may also be the start of a request's id. */
function names(id: string, event: AuditEvent): boolean {
  if (/^\d{1,7}$/.test(id)) return event.seq === Number(id);
  if (String(event.seq) === id || ("ticket" in event.payload && event.payload.ticket === id)) return true;
  return id.length >= 4 && Boolean(event.request_id?.startsWith(id));
}

/** The rules that decided, the reasons and the action's effects, as printable lines. */
export function explainDecision({
  request,
  decision,
}: LoggedDecision): Record<"rules" | "reasons" | "effects", string[]> {
  const findings = decisiveOf(decision);
  return {
    rules: [...new Set(findings.flatMap(({ rule }) => (rule ? printable(rule.id) : [])))],
    reasons: reasonsOf(decision, findings, request.payload.workspace),
    effects: effectLines(request.payload),
  };
}

function effectLines({ effects, effects_omitted, workspace, branches }: RequestPayload): string[] {
  const shown = effects.filter((effect) => effect.kind !== "unevaluated" && !repeats(effect, effects));
  const sent = Array.isArray(branches) ? branches.map((name) => (name === "?" ? "that cannot be told" : name)) : [];
  return [...describeEffects(shown, effects_omitted, workspace), ...sent.map((name) => printable(`on branch ${name}`))];
}

/** Whether this count only repeats the number of files that a sweep reached. */
function repeats({ kind, action_type, value }: LoggedEffect, effects: LoggedEffect[]): boolean {
  const same = (other: LoggedEffect) =>
    other.kind === "swept" && other.action_type === action_type && other.value === value;
  return kind === "count" && effects.some(same);
}

/** A denial is explained by its denials, and a hold by all that was not allowed. */
function decisiveOf({ reason, payload: { findings = [] } }: LoggedDecision["decision"]): LoggedFinding[] {
  const denials = findings.filter(({ result }) => result === "deny");
  if (denials.length > 0) return denials;
  return reason === "allow.policy" || reason === "allow.confined"
    ? findings
    : findings.filter(({ result }) => result !== "allow");
}

function reasonsOf(decision: LoggedDecision["decision"], findings: LoggedFinding[], workspace: string): string[] {
  const { failure, panic } = decision.payload;
  if (panic) return ["Shiin was in panic, and denied every action."];
  if (failure) {
    const text = `Shiin could not decide. ${failure.message} [${failure.code}]\n${failure.remedy ?? ""}`;
    return text
      .trimEnd()
      .split("\n")
      .map((line) => printable(line));
  }
  const told = new Set<string>();
  const explained = findings.flatMap((finding) => {
    const { effects, effects_omitted, result } = finding;
    const about = describeEffects(effects, effects.length > 0 ? effects_omitted : 0, workspace);
    // "No rule allows it" is left out for effects that an earlier finding already names.
    if (result === "uncovered" && told.size > 0 && about.every((line) => told.has(line))) return [];
    for (const line of about) told.add(line);
    return [printable(describeFinding({ ...finding, effects: [] })), ...about.map((line) => `  ${line}`)];
  });
  return [
    ...(wasRefused(decision) ? ["The operator denied it."] : []),
    ...(decision.reason === "deny.unattended" ? ["It needed a person, and none could be reached."] : []),
    ...explained,
  ];
}

function describeEffects(effects: LoggedEffect[], omitted: number | undefined, workspace: string): string[] {
  const lines = effects.map((effect) => {
    const subject = subjectOf(effect, workspace);
    const command = commandOf(effect);
    const what = subject && command ? `${subject} (by ${command})` : (subject ?? command ?? "(redacted)");
    return `${printable(effect.action_type)} ${what}`;
  });
  return omitted ? [...lines, `and ${omitted.toLocaleString("en-US")} more`] : lines;
}
