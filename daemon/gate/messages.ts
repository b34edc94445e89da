// What the agent is told: a fixed sentence with its next step, and no rule, path or code to probe with.
import { basename } from "node:path";
import { type ApprovalRequest, DECISION_SCHEMA, type Decision, type DecisionValue } from "../../proto/action.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import { ENV_FILE } from "../classify/secrets/env-files.ts";
import { type Action, type Effect, isWithin } from "../engine/action.ts";
import type { Policy } from "../engine/policy.ts";
import { type CompiledRule, SECRETS_RULE } from "../engine/selectors.ts";
import { effectsOf, type Finding, type Verdict } from "../engine/verdict.ts";

const MAX_ADVISERS = 3;
const NO_DETOUR = "Do not try to reach the same result another way.";

export const MESSAGES = {
  allowed: "Shiin allowed this action.",
  denied: `Shiin denied this action. ${NO_DETOUR} Carry on without it, or ask the person.`,
  tooWide:
    "Shiin denied this action because it reaches files that are off limits. Narrow it to the folders or file types you need.",
  removesPolicy:
    "Shiin denied this action because git would remove its policy, which is not committed. Leave that out by ending the command with `-- . ':!.shiin'`, or ask the person to commit .shiin/.",
  newEnvFile:
    "Shiin denied this action because a new env file may only be made from its template, such as .env.example. Copy that, write just its variables, or ask the person.",
  offTask: `Shiin denied this action because it is outside the current task. ${NO_DETOUR} If the task needs it, ask the person.`,
  unattended: `Shiin denied this action because it needs a person's approval and nobody is there. ${NO_DETOUR} Report that it is needed.`,
  refused: `The person refused this action. ${NO_DETOUR} Ask them how to go on.`,
  held: `Shiin is holding this action because it needs a person's approval. ${NO_DETOUR} Ask the person.`,
  panic: "Shiin is denying every action until the person lifts that. Stop, and tell them.",
  failed: "Shiin could not decide this action, so it was denied. Stop, and ask the person to run `shiin doctor`.",
  conflict:
    "Shiin denied this action because its policy file has a merge conflict, which only the person may resolve. Until then you may run only `git status`, `git diff`, `git log` and the `--abort` of the merge, rebase or cherry-pick.",
  oversized: "Shiin denied this action because it is too large to check. Split it into smaller steps.",
};

/** The person's own words replace the fixed next step, since they may well name another way. */
export function refusalMessage(reason = ""): string {
  return reason.trim() ? `The person refused this action, and said: ${printable(reason.trim())}` : MESSAGES.refused;
}

/** What the rules that stopped an action tell the agent. A policy file that is not trusted has no say. */
export function adviceOf(findings: Pick<Finding, "result" | "rule">[], trusted: Policy): string | undefined {
  const result = findings.some((each) => each.result === "deny") ? "deny" : "pending";
  const stopping = findings.filter((each) => each.result === result).map(({ rule }) => rule);
  if (stopping.some((rule) => rule?.layer === "built-in")) return undefined;
  const isStopping = ({ id, layer, preset }: CompiledRule) =>
    stopping.some((rule) => rule?.id === id && rule.layer === layer && rule.preset === preset);
  const texts = trusted.rules.flatMap((rule) => (rule.advice && isStopping(rule) ? rule.advice : []));
  const sentences = texts.map((text) => printable(text.trim().replace(/\s+/g, " ")).replace(/(?<![.!?])$/, "."));
  return texts.length > 0 ? `The policy says: ${[...new Set(sentences)].slice(0, MAX_ADVISERS).join(" ")}` : undefined;
}

/** The decision for the agent. A rule's advice replaces the fixed next step, since it may well name another way. */
export function decisionFor(verdict: Verdict, action: Action, trusted: Policy, approval?: ApprovalRequest): Decision {
  const decision = decisionOf(action.id, verdict.reason, messageFor(verdict, action), approval);
  const advice = verdict.decision === "allow" ? undefined : adviceOf(verdict.findings, trusted);
  if (advice === undefined) return decision;
  const fixed = decision.message.replace(` ${NO_DETOUR}`, "").replace(/ Carry on without it.*/, "");
  return { ...decision, message: `${fixed} ${advice}` };
}

function messageFor(verdict: Verdict, action: Action): string {
  if (verdict.decision === "allow") return MESSAGES.allowed;
  if (verdict.decision === "pending") return MESSAGES.held;
  if (verdict.reason === "deny.unattended") return MESSAGES.unattended;
  if (verdict.reason === "deny.intent") return MESSAGES.offTask;
  const denied = verdict.findings.filter(({ result }) => result === "deny").map((each) => effectsOf(each, action));
  if (denied.length > 0 && denied.flat().every((effect) => tidiesPolicyAway(effect, action)) && denied[0]?.length)
    return MESSAGES.removesPolicy;
  const makesEnvFile = ({ action_type, value }: Effect) =>
    action_type === "fs.create" && ENV_FILE.test(basename(value));
  const isAboutSecrets = ({ result, cause }: Finding) =>
    result !== "deny" || cause === "risk.secret_path" || cause === `rule:${SECRETS_RULE}`;
  if (denied.length > 0 && verdict.findings.every(isAboutSecrets) && denied.flat().every(makesEnvFile))
    return MESSAGES.newEnvFile;
  const onlySwept = denied.every((effects) => effects.length > 0 && effects.every(({ swept }) => swept));
  return denied.length > 0 && onlySwept ? MESSAGES.tooWide : MESSAGES.denied;
}

/** As `git stash -u` and `git clean` do between `shiin setup` and the first commit of its files. */
function tidiesPolicyAway({ action_type, value, command = -1 }: Effect, { commands, places }: Action): boolean {
  const isTidying = /^git (?:stash|clean)(?!.*\.shiin)(?: |$)/.test(commands[command]?.text ?? "");
  return isTidying && action_type === "fs.delete" && isWithin(value, `${places.root}/.shiin`);
}

export function decisionOf(
  requestId: string,
  reason: ReasonCode,
  message: string,
  approval?: ApprovalRequest,
): Decision {
  return {
    schema: DECISION_SCHEMA,
    request_id: requestId,
    decision: reason.slice(0, reason.indexOf(".")) as DecisionValue,
    reason,
    message: approval ? ticketMessage(approval.ticket) : message,
    approval: approval ?? null,
  };
}

function ticketMessage(ticket: string): string {
  return (
    `Shiin is holding this action for a person's approval, as ticket ${ticket}. ` +
    `Ask the person to approve it with \`shiin approvals\`, then retry exactly the same action. ${NO_DETOUR}`
  );
}
