// What the agent is told: a fixed sentence with its next step, and no rule, path or code to probe with.
import { type ApprovalRequest, DECISION_SCHEMA, type Decision, type DecisionValue } from "../../proto/action.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import type { Action } from "../engine/action.ts";
import { effectsOf, type Verdict } from "../engine/verdict.ts";

const NO_DETOUR = "Do not try to reach the same result another way.";

export const MESSAGES = {
  allowed: "Shiin allowed this action.",
  denied: `Shiin denied this action. ${NO_DETOUR} Carry on without it, or ask the person.`,
  tooWide:
    "Shiin denied this action because it reaches files that are off limits. Narrow it to the folders or file types you need.",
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

export function messageFor(verdict: Verdict, action: Action): string {
  if (verdict.decision === "allow") return MESSAGES.allowed;
  if (verdict.decision === "pending") return MESSAGES.held;
  if (verdict.reason === "deny.unattended") return MESSAGES.unattended;
  if (verdict.reason === "deny.intent") return MESSAGES.offTask;
  const denied = verdict.findings.filter(({ result }) => result === "deny").map((each) => effectsOf(each, action));
  const onlySwept = denied.every((effects) => effects.length > 0 && effects.every(({ swept }) => swept));
  return denied.length > 0 && onlySwept ? MESSAGES.tooWide : MESSAGES.denied;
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
