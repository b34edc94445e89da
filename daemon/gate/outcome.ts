// What the gate answers.

import type { Decision } from "../../proto/action.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import type { Admission } from "../confine/confinement.ts";
import { PolicyConflict } from "../policy/conflict.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import { noticeOf } from "./explanation.ts";
import { decisionOf, MESSAGES } from "./messages.ts";
import type { Obligation } from "./prepare.ts";

export type Outcome = Allowed | Denied | Held | Abstained;

interface Answered {
  /** In its wire form, with the message for the agent. */
  decision?: Decision;
  /** Absent when the engine did not run. */
  judged?: Judged;
  /** For the person only: why it was refused or held, or that a policy file is not trusted. */
  notice?: string;
}

export interface Allowed extends Answered {
  kind: "allow";
  decision: Decision;
  judged: Judged;
  /** Already met. */
  obligations: Obligation[];
}

export interface Denied extends Answered {
  kind: "deny";
  decision: Decision;
  /** The cause of `deny.failure`. */
  failure?: ShiinError;
}

/** A person must answer first, for the decision's ticket or at the host's own prompt. */
export interface Held extends Answered {
  kind: "hold";
  decision: Decision;
  judged: Judged;
  /** Already met. Only a hold at the host's prompt has any, because it can run without coming back to the gate. */
  obligations: Obligation[];
}

/** Shiin neither objects nor allows, so the host's own rules decide. */
export interface Abstained extends Answered {
  kind: "abstain";
  /**
   * monitor: nothing is enforced, and `decision` is the one that was recorded.
   * ungoverned: no trusted policy can allow anything here, and no restriction objects.
   * proxy: the MCP proxy will bring the same call.
   */
  cause: "monitor" | "ungoverned" | "proxy";
}

/** The outcome of a decision that has been recorded and prepared. */
export function outcomeOf(
  judged: Judged,
  decision: Decision,
  obligations: Obligation[],
  { policies }: Context,
): Outcome {
  const { verdict, action, monitored } = judged;
  if (monitored) return { kind: "abstain", cause: "monitor", decision, judged };
  if (decision.decision === "allow" && !policies.governs)
    return { kind: "abstain", cause: "ungoverned", decision, judged };
  if (decision.decision === "allow") return { kind: "allow", decision, judged, obligations };
  const notice = verdict.decision === "allow" ? undefined : noticeOf(verdict, action);
  return decision.decision === "deny"
    ? { kind: "deny", decision, judged, notice }
    : { kind: "hold", decision, judged, notice, obligations };
}

/** How to launch the action, if it is to run inside the sandbox. */
export function admissionIn(outcome: Outcome): Admission | undefined {
  return "obligations" in outcome ? outcome.obligations.find(({ admission }) => admission)?.admission : undefined;
}

/** For the API and the wrappers. The gate abstains without a decision only for a host's hook. */
export function decisionIn({ decision }: Outcome): Decision {
  if (decision) return decision;
  throw new ShiinError(Code.internal, "The gate abstained for a caller that needs a decision.");
}

export function failed(requestId: string, failure: ShiinError): Denied {
  const usual = failure.code === Code.tooLarge ? MESSAGES.oversized : MESSAGES.failed;
  const message = failure instanceof PolicyConflict ? MESSAGES.conflict : usual;
  const lines = failure
    .describe()
    .split("\n")
    .map((line) => printable(line, 1000));
  const notice = `Shiin denied this because it could not decide. ${lines.join("\n")}`;
  return { kind: "deny", decision: decisionOf(requestId, "deny.failure", message), notice, failure };
}

export function panicked(requestId: string): Denied {
  const notice = "Shiin is in panic, and denies every action. `shiin panic --lift` ends it.";
  return { kind: "deny", decision: decisionOf(requestId, "deny.builtin", MESSAGES.panic), notice };
}
