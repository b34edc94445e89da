// Keeps a pending action waiting for an approver, outside the gate, and then decides it again from the start.
import type { Recorder } from "../audit/recorder.ts";
import { readConfig } from "../base/config.ts";
import type { Entrance } from "../gate/entrance.ts";
import type { Gate } from "../gate/gate.ts";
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

export class Approvals {
  readonly queue = new ApprovalQueue(() => this.gate.store());
  /** Set only while some hold is open, or some grant is live. */
  #expiry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(readonly gate: Gate) {}

  entrance(caller: Caller): Entrance {
    return {
      submit: (proposal, waitMs = 0) => this.#submit(proposal, waitMs, caller),
      confirm: async (proposal) => {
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
    const willWait = waitMs > 0 && this.queue.isAttended;
    let outcome = await this.#decide(willWait ? { ...proposal, hold: "ticket" } : proposal, caller);
    if (outcome.kind !== "hold") return outcome;
    // A caller that closed its half of the connection at once still reads the answer, so it keeps its ticket.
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
    let again = false;
    while (outcome.decision?.approval) {
      const { ticket } = outcome.decision.approval;
      // The ticket must still be good if the wait ends with no answer.
      extendRequest(this.gate.store(), ticket, (deadline - performance.now()) / 1000 + HOLD_SECONDS);
      const waiter = { ticket, session: proposal.session, again };
      const why = await this.queue.wait(waiter, deadline, caller.signal);
      if (why === "gone") return this.#leave(ticket).then(() => outcome);

      const state = findHold(this.gate.store(), ticket)?.state;
      const refused = state === "deny" || state === "revoked";
      const isLast = why === "unanswered";
      const next = await this.#decide({ ...proposal, hold: isLast ? proposal.hold : "ticket", refused }, caller);
      if (next.decision?.approval?.ticket !== ticket) await this.#leave(ticket);
      again = state === "allow_once" && next.decision?.reason !== "allow.grant" && (await this.#discard(ticket));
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

  /** Withdraws a request, unless an identical action still waits for it. */
  async #leave(ticket: string): Promise<void> {
    if (!this.queue.isAwaited(ticket)) await this.#quietly((recorder) => withdrawRequest(recorder, ticket));
  }

  async #discard(ticket: string): Promise<boolean> {
    return (await this.#quietly((recorder) => discardGrant(recorder, ticket))) ?? false;
  }

  /** Records what has expired, bounds what is open, and comes back when the next deadline is due. */
  async tidy(): Promise<void> {
    await this.#quietly(async (recorder) => {
      await recorder.store.waitUntilUnlocked();
      await expireOverdue(recorder);
      const open = openHolds(recorder.store);
      const requests = open.filter(({ channel }) => channel === "ticket");
      for (const { ticket } of requests.slice(0, -MAX_OPEN_REQUESTS)) await this.#leave(ticket);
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
