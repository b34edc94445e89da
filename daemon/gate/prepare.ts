// The prepare step: meets the obligations of an action that may now run, and closes them at its after-event.

import { Recent } from "../base/recent.ts";
import type { Admission } from "../confine/confinement.ts";
import { callOf } from "../state/ledger.ts";
import type { Committed } from "./commit.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import type { Proposal } from "./proposal.ts";

/** Something that must be done before an action may run. */
export interface Obligation {
  /** A rejection denies the action. */
  meet(): Promise<void>;
  /** Runs at the action's after-event. Not every host sends one, so nothing that is enforced may depend on it. */
  after?(): Promise<void>;
  /** Set by `meet` when the action may run only through the launcher, with this token. */
  admission?: Admission;
}

/** Says which obligations an action has. */
export type ObligationSource = (judged: Judged, context: Context, proposal: Proposal) => Obligation[];

/** A host may never send the after-event, so only the newest calls are remembered. */
const MAX_RUNNING = 1024;

export class Preparer {
  readonly #running = new Recent<Obligation[]>(MAX_RUNNING);

  constructor(readonly sources: readonly ObligationSource[]) {}

  /**
   * Meets the obligations in order, starting with `earlier`, and gives them. When one fails, the commit is rolled
   * back and this rejects.
   */
  async prepare(
    proposal: Proposal,
    judged: Judged,
    committed: Committed,
    context: Context,
    earlier: Obligation[] = [],
  ): Promise<Obligation[]> {
    if (!mayRunNext(proposal, judged, committed)) return [];
    let obligations: Obligation[];
    try {
      obligations = [...earlier, ...this.sources.flatMap((source) => source(judged, context, proposal))];
      for (const obligation of obligations) await obligation.meet();
    } catch (error) {
      committed.rollBack();
      throw error;
    }
    const call = obligations.some(({ after }) => after) && callOf(proposal);
    if (call) this.#running.set(call, [...obligations]);
    return obligations;
  }

  /** Runs the `after` of each of the call's obligations, once. Gives the failures. */
  async finish(proposal: Proposal): Promise<unknown[]> {
    const call = callOf(proposal);
    const obligations = (call && this.#running.get(call)?.splice(0)) || [];
    const results = await Promise.allSettled(obligations.map(async (obligation) => obligation.after?.()));
    return results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  }
}

/** Whether Shiin's answer lets the action run without another visit to the gate. */
function mayRunNext({ preliminary, hold }: Proposal, { monitored }: Judged, { decision }: Committed): boolean {
  if (preliminary || monitored) return false;
  return decision.decision === "allow" || (decision.decision === "pending" && hold === "host-prompt");
}
