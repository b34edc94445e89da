// `shiin why` for an agent: its own session's last refusal, without the rule or its reason, which are the person's.
import type { LoggedEffect, LoggedFinding } from "../../proto/evidence.ts";
import { type LoggedDecision, readDecisions } from "../audit/read.ts";
import { printable } from "../base/text.ts";
import type { Action, Command } from "../engine/action.ts";
import { addressOf } from "../engine/patterns/names.ts";
import { findHold } from "../store/holds.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import { shortPath } from "./explanation.ts";
import { adviceOf, decisionOf, MESSAGES } from "./messages.ts";
import type { Denied } from "./outcome.ts";

/** Bounds the time that other callers wait. */
const MAX_SEARCHED = 500;
const MAX_REASONS = 4;

const BY_STAGE = {
  identity: "The policy does not let this agent do that.",
  capability: "The policy does not let this agent do that kind of thing.",
};
const BY_RESULT = {
  deny: "The policy forbids it.",
  pending: "The policy needs a person for it.",
  uncovered: "No rule allows it.",
  allow: "",
};

function isWhy({ text }: Command): boolean {
  return /^(\S*\/)?shiin why( (?!-h|--help)|$)/.test(text);
}

/** The text that the line's `shiin why` prints inside the sandbox, from where the log cannot be read. */
export function whyInside(action: Action, context: Context): string | undefined {
  return action.commands.some(isWhy) ? explainOwnRefusal(action, context) : undefined;
}

/**
 * Outside the sandbox the command would print the person's report. So unless a rule allows that, the line does not run,
 * and its refusal carries the answer. It is not recorded, so that it does not become the last refusal itself.
 */
export function answerToWhy({ action, verdict, monitored }: Judged, context: Context): Denied | undefined {
  const { commands, effects } = action;
  if (verdict.decision === "allow" || monitored || !context.policies.governs || !commands.some(isWhy)) return undefined;
  const onlyAsks =
    commands.every((each) => isWhy(each) || each.kind === "plain") && effects.every(({ kind }) => kind === "command");
  if (!onlyAsks) return undefined;
  const message = `Shiin answers \`shiin why\` here, without running it.\n${explainOwnRefusal(action, context)}`;
  return { kind: "deny", decision: decisionOf(action.id, "deny.builtin", message) };
}

function explainOwnRefusal(action: Action, context: Context): string {
  const found = lastRefusal(action, context);
  if (!found) return "Nothing of yours has been denied or held lately.";
  const { request, decision } = found;
  const { findings = [], failure, panic } = decision.payload;
  const isHeld = decision.decision === "pending";
  const denials = findings.filter(({ result }) => result === "deny");
  const decisive = denials.length > 0 ? denials : findings.filter(({ result }) => result !== "allow");
  const reasons = decisive.slice(0, MAX_REASONS).flatMap((finding) => {
    const about = finding.effects.filter((effect) => wasNamed(effect, found)).map((effect) => describe(effect, action));
    return [reasonOf(finding), ...about.map((line) => `  ${line}`)];
  });
  const what = request.payload.effects.flatMap(({ program, subcommand = "" }) =>
    program ? `${program} ${subcommand}`.trim() : [],
  );
  const { branches } = request.payload;
  return [
    `Shiin ${isHeld ? "held" : "denied"} your ${[...new Set(what)].join("; ") || request.payload.action_type} at ${decision.timestamp.slice(11, 19)} UTC.`,
    ...new Set(reasons),
    ...(branches
      ? [`Branch: ${branches.map((name) => (name === "?" ? "cannot be told, so name it" : name)).join(", ")}.`]
      : []),
    `Next: ${panic ? MESSAGES.panic : failure ? MESSAGES.failed : nextStep(found, context)}`,
  ]
    .map((line) => printable(line, 2000))
    .join("\n");
}

function lastRefusal({ agent, session }: Action, { workspace }: Context): LoggedDecision | undefined {
  let searched = 0;
  for (const each of readDecisions(workspace.project.log)) {
    const { request, decision } = each;
    const isOwn = request.payload.session === session && request.payload.agent.id === agent.id;
    if (isOwn && decision.decision !== "allow" && !decision.payload.monitored) return each;
    if (++searched === MAX_SEARCHED) break;
  }
  return undefined;
}

/** A signal's and a task's sentences are Shiin's own. A rule's is the person's. */
function reasonOf({ stage, result, detail, rule }: LoggedFinding): string {
  if (stage === "identity" || stage === "capability") return BY_STAGE[stage];
  return stage !== "policy" || rule?.layer === "built-in" ? detail : BY_RESULT[result];
}

/** The names of the files that a sweep would have met are not the agent's to learn. */
function wasNamed({ kind, value }: LoggedEffect, { request }: LoggedDecision): boolean {
  return kind !== "count" && (kind !== "path" || request.payload.effects.some((each) => each.value === value));
}

function describe({ action_type, kind, value, host, port, program }: LoggedEffect, { places }: Action): string {
  const path = kind === "path" && value !== undefined ? shortPath(value, places.root, places.home) : undefined;
  return `${action_type} ${path ?? (host && addressOf(host, port)) ?? program ?? ""}`.trimEnd();
}

function nextStep({ request, decision }: LoggedDecision, { store, policies }: Context): string {
  const { ticket, findings = [], stage } = decision.payload;
  const hold = ticket === undefined ? undefined : findHold(store, ticket);
  if (hold?.state === "deny") return hold.message;
  if (hold?.state === "allow_once" || hold?.state === "allow_always")
    return "The person approved it. Retry exactly the same action.";
  const advice = adviceOf(findings, policies.trusted);
  if (decision.decision === "deny") {
    return (
      advice ??
      (stage === "intent"
        ? "If the task needs it, ask the person to widen the task."
        : "Carry on without it, or ask the person.")
    );
  }
  const isConnection = request.payload.parent !== undefined && request.payload.action_type === "net.connect";
  const ask =
    hold?.state === "open"
      ? `Ask the person to approve ticket ${ticket} with \`shiin approvals\`, then retry exactly the same action.`
      : isConnection
        ? "Run exactly the same command again, which asks the person."
        : "Ask the person.";
  return advice ? `${ask} ${advice}` : ask;
}
