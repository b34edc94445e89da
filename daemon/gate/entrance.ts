import type { Outcome } from "./outcome.ts";
import type { Proposal } from "./proposal.ts";

/** What an entrance needs from the daemon, or from the same parts in a daemonless process. Nothing here throws. */
export interface Entrance {
  /**
   * Runs the gate. While an approver is attached, a pending action waits up to `waitMs` for the answer and is then
   * decided again; an outcome that is still pending carries a ticket, unless the host's own prompt is to ask.
   */
  submit(proposal: Proposal, waitMs?: number): Promise<Outcome>;
  /** The after-event of any action. If the action was held at the host's own prompt, the person approved it. */
  confirm(proposal: Proposal): Promise<void>;
}
