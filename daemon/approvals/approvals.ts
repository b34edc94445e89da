// Keeps a pending action waiting for an approver, outside the gate, and then decides it again from the start.
import type { Recorder } from "../audit/recorder.ts";
import { readConfig } from "../base/config.ts";
import type { Gate } from "../gate/gate.ts";
import { MESSAGES } from "../gate/messages.ts";
import type { Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { callOf } from "../state/ledger.ts";
import { HOLD_SECONDS } from "../state/transitions.ts";
import { allGrants } from "../store/grants.ts";
import { findHold, openHolds } from "../store/holds.ts";
import { confirmCall, discardGrant, expireOverdue, extendRequest, withdrawRequest } from "./lifecycle.ts";
import { previewOf } from "./pending.ts";
import { ApprovalQueue } from "./queue.ts";

/** Past this many, the oldest that no agent waits for are withdrawn. */
const MAX_OPEN_REQUESTS = 200;

/** Longer than any host waits, and well within what a timer can count. */
const MAX_WAIT_MS = 24 * 60 * 60 * 1000;

export interface Caller {
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  /** Called before a wait. */
  keepAlive(): void;
}

/** How an entrance reaches the gate, in the daemon or in a process of its own. Nothing here throws. */
export interface GateAccess {
  /**
   * Runs the gate. While an approver is attached, a pending action waits up to `waitMs` for the answer and is then
   * decided again; an outcome that is still pending carries a ticket, unless the host's own prompt is to ask.
   */
  submit(proposal: Proposal, waitMs?: number): Promise<Outcome>;
  /** The after-event of any action. If the action was held at the host's own prompt, the person approved it. */
  finish(proposal: Proposal): Promise<void>;
}

export class Approvals {
  readonly queue = new ApprovalQueue(() => this.gate.store());
  /** Set only while some hold is open, or some grant is live. */
  #expiry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(readonly gate: Gate) {}

  accessFor(caller: Caller): GateAccess {
    return {
      submit: (proposal, waitMs = 0) => this.#submit(proposal, waitMs, caller),
      finish: async (proposal) => {
        const call = callOf(proposal);
        if (call) await this.#quietly((recorder) => confirmCall(recorder, call));
        await this.gate.finish(proposal);
      },
    };
  }

  /** Every wait ends as if the approver had left. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#expiry);
    this.queue.detachAll();
  }

  async #submit(proposal: Proposal, waitMs: number, caller: Caller): Promise<Outcome> {
    // An attached approver is asked in place of the host's own prompt.
    const willWait = waitMs > 0 && this.queue.hasApprover;
    let outcome = await this.#decide(willWait ? { ...proposal, hold: "ticket" } : proposal, caller);
    if (outcome.kind !== "hold") return outcome;
    // A caller that has stopped sending may still be reading. It gets its ticket now, since a wait would withdraw it.
    if (willWait && outcome.decision.approval && !caller.signal.aborted) {
      // A fault while waiting leaves the action held, under the ticket that it has.
      outcome = await this.#awaitAnswer(proposal, outcome, waitMs, caller).catch(() => outcome);
    }
    await this.tidy();
    return outcome;
  }

  async #awaitAnswer(proposal: Proposal, held: Outcome, waitMs: number, caller: Caller): Promise<Outcome> {
    const configured = readConfig(this.gate.home).approvals.wait_seconds * 1000;
    const deadline = performance.now() + Math.min(waitMs, configured, MAX_WAIT_MS);
    caller.keepAlive();
    let outcome = held;
    // Whether the person approved an earlier version of this action, and is being asked again.
    let again = false;
    while (outcome.decision?.approval) {
      const { ticket } = outcome.decision.approval;
      // The ticket must still be good if the wait ends with no answer.
      extendRequest(this.gate.store(), ticket, (deadline - performance.now()) / 1000 + HOLD_SECONDS);
      const waiter = { ticket, session: proposal.session, again };
      const why = await this.queue.wait(waiter, deadline, caller.signal);
      if (why === "gone") return this.#withdrawUnlessAwaited(ticket).then(() => outcome);

      const { state, message } = findHold(this.gate.store(), ticket) ?? {};
      const refusal = state === "deny" ? message : state === "revoked" ? MESSAGES.refused : undefined;
      const isLast = why === "unanswered";
      const next = await this.#decide({ ...proposal, hold: isLast ? proposal.hold : "ticket", refusal }, caller);
      if (next.decision?.approval?.ticket !== ticket) await this.#withdrawUnlessAwaited(ticket);
      // An approval that did not let the action run no longer fits it: the action or the policy has changed.
      again = state === "allow_once" && next.decision?.reason !== "allow.grant" && (await this.#discardGrant(ticket));
      outcome = next;
      if (isLast) break;
    }
    return outcome;
  }

  async #decide(proposal: Proposal, caller: Caller): Promise<Outcome> {
    // Waiting here, and not in SQLite, leaves the daemon free for other callers.
    await this.#quietly(({ store }) => store.waitUntilUnlocked());
    const outcome = await this.gate.decide(proposal, () => caller.keepAlive());
    const approval = outcome.decision?.approval;
    if (approval) this.queue.keepPreview(approval.ticket, previewOf(proposal, outcome.judged?.action));
    return outcome;
  }

  /** Identical actions share a ticket, so another may still be waiting for it. */
  async #withdrawUnlessAwaited(ticket: string): Promise<void> {
    if (!this.queue.isAwaited(ticket)) await this.#quietly((recorder) => withdrawRequest(recorder, ticket));
  }

  async #discardGrant(ticket: string): Promise<boolean> {
    return (await this.#quietly((recorder) => discardGrant(recorder, ticket))) ?? false;
  }

  /** Records what has expired, bounds what is open, and comes back when the next deadline is due. */
  async tidy(): Promise<void> {
    await this.#quietly(async (recorder) => {
      await recorder.store.waitUntilUnlocked();
      await expireOverdue(recorder);
      const open = openHolds(recorder.store);
      const requests = open.filter(({ channel }) => channel === "ticket");
      for (const { ticket } of requests.slice(0, -MAX_OPEN_REQUESTS)) await this.#withdrawUnlessAwaited(ticket);
      this.queue.dropPreviewsExcept(requests);
      clearTimeout(this.#expiry);
      const running = [...open, ...allGrants(recorder.store).map(({ grant }) => grant)];
      const due = running.reduce((soonest, { expires_at }) => Math.min(soonest, Date.parse(expires_at)), Infinity);
      if (due < Infinity && !this.#closed) this.#expiry = setTimeout(() => this.tidy(), due - Date.now()).unref();
    });
    this.queue.refresh();
  }

  /** For housekeeping, which must not change an answer. A fault that lasts denies the next action, and is reported there. */
  async #quietly<T>(work: (recorder: Recorder) => Promise<T>): Promise<T | undefined> {
    try {
      return await work(this.gate.recorder());
    } catch {
      return undefined;
    }
  }
}
