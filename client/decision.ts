import { DECISION_SCHEMA, type Decision } from "../proto/action.ts";
import { isRecord } from "../proto/canonical.ts";
import { Code, ShiinError } from "../proto/codes.ts";
import type { Enforcement } from "../proto/enforcement.ts";

/** The daemon's answer, if it is a decision in the version we know, about this request, that agrees with its reason. */
export function checkDecision(answer: unknown, requestId: string): Decision {
  if (
    isRecord(answer) &&
    answer.schema === DECISION_SCHEMA &&
    answer.request_id === requestId &&
    (answer.decision === "allow" || answer.decision === "deny" || answer.decision === "pending") &&
    typeof answer.reason === "string" &&
    answer.reason.startsWith(`${answer.decision}.`) &&
    typeof answer.message === "string"
  ) {
    return answer as unknown as Decision;
  }
  throw new ShiinError(Code.internal, `The daemon's answer is not a ${DECISION_SCHEMA} decision on this request.`, {
    remedy: "Check that the client and the daemon are the same version.",
  });
}

/** The same check, on an answer that also says whether to enforce it. */
export function checkEnforcement(answer: unknown, requestId: string): Enforcement {
  const { decision, monitored, notice, launcher } = isRecord(answer) ? answer : ({} as Record<string, unknown>);
  return {
    decision: checkDecision(decision, requestId),
    monitored: monitored === true,
    ...(typeof notice === "string" && { notice }),
    ...(Array.isArray(launcher) && { launcher: launcher.map(String) }),
  };
}

/** What the agent is told, with the ticket if there is one. */
export function refusalText({ message, approval }: Decision): string {
  return approval && !message.includes(approval.ticket) ? `${message} Ticket: ${approval.ticket}` : message;
}

/** `guard` did not run its function. The message is safe to show to the agent. */
export class NotAllowedError extends Error {
  override readonly name = "NotAllowedError";
  readonly decision: Decision;
  /** Set when an approver can still allow an identical retry. */
  readonly ticket: string | undefined;

  constructor(decision: Decision) {
    super(refusalText(decision));
    this.decision = decision;
    this.ticket = decision.approval?.ticket;
  }
}
