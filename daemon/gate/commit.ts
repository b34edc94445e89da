// The commit step: makes the verdict take effect in the database. An allow spends its grant and the task's counters,
// and a pending verdict opens a hold.
import type { Decision } from "../../proto/action.ts";
import type { Transition } from "../audit/entry.ts";
import { settle } from "../state/ledger.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import { decisionFor, decisionOf } from "./messages.ts";
import { placementOf } from "./placement.ts";
import type { Proposal } from "./proposal.ts";

export interface Committed {
  kind: "committed";
  decision: Decision;
  /** What happened to holds and grants, for the log. */
  transitions: Transition[];
  /** Gives counters back and drops a new hold, but revives no grant. */
  rollBack(): void;
}

/** `stale`: another action changed the task, a grant or the posture first, so this one must be decided again. */
export function commit(
  proposal: Proposal,
  judged: Judged,
  { store, workspace, policies }: Context,
): Committed | { kind: "stale" } {
  const { action, request, situation, verdict, monitored, containment } = judged;
  const { message } = decisionFor(verdict, action, policies.trusted);
  const terms = monitored ? { ...proposal, hold: "none" as const } : proposal;
  const { project } = workspace;
  const sandbox = containment && verdict.decision === "pending" ? placementOf(containment, action, verdict) : undefined;
  const settlement = settle(store, { project, terms, situation, verdict, request, message, sandbox });
  if (settlement.kind === "stale") return settlement;
  const decision =
    settlement.refusal !== undefined
      ? decisionOf(action.id, "deny.policy", settlement.refusal)
      : decisionFor(verdict, action, policies.trusted, settlement.approval);
  return { kind: "committed", decision, transitions: settlement.transitions, rollBack: settlement.rollBack };
}
