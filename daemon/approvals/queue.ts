// The open requests, with the approvers that are attached and the agents that wait. Those two are kept only in memory.
import type { ApprovalUpdate, PendingRequest } from "../../proto/approvals.ts";
import { hasExpired } from "../engine/grants.ts";
import { syncClock } from "../store/clock.ts";
import { findHold, type Hold, openHolds, readHeld } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { describeRequest } from "./pending.ts";

/** How often open requests are read again, because `shiin task` and `shiin panic` end them without telling the daemon. */
const POLL_MS = 500;

/** news: the request ended, or a new grant may cover it. unanswered: time ran out, or the last approver left. */
export type WakeReason = "news" | "unanswered" | "gone";

export type Approver = (update: ApprovalUpdate) => void;

interface Waiter {
  ticket: string;
  /** The action or the policy changed after the person approved it. */
  again: boolean;
  session: string;
  wake(why: WakeReason): void;
}

export class ApprovalQueue {
  /** What each approver has been told: its open tickets, and what was then known of each. */
  readonly #approvers = new Map<Approver, Map<string, string>>();
  readonly #waiters = new Set<Waiter>();
  /** Tickets that have been answered, but whose grant is not live until the audit log holds it. */
  readonly #settling: string[] = [];
  /** By ticket. A preview may hold secrets, so it is kept here and not in the database. */
  readonly #previews = new Map<string, string>();
  #poll: NodeJS.Timeout | undefined;

  constructor(readonly store: () => Store) {}

  get hasApprover(): boolean {
    return this.#approvers.size > 0;
  }

  isAwaited(ticket: string): boolean {
    return this.#waiterFor(ticket) !== undefined;
  }

  /** Oldest first. */
  pending(): PendingRequest[] {
    return this.#openRequests().flatMap(({ ticket }) => this.#describe(ticket) ?? []);
  }

  keepPreview(ticket: string, preview: string | undefined): void {
    if (preview !== undefined) this.#previews.set(ticket, preview);
  }

  dropPreviewsExcept(open: Hold[]): void {
    const tickets = new Set(open.map(({ ticket }) => ticket));
    for (const ticket of this.#previews.keys()) if (!tickets.has(ticket)) this.#previews.delete(ticket);
  }

  attach(approver: Approver, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#approvers.set(approver, new Map());
    signal.addEventListener("abort", () => {
      this.#approvers.delete(approver);
      if (!this.hasApprover) this.detachAll();
    });
    this.refresh();
  }

  /** `deadline` is by `performance.now()`, which setting the clock does not move. */
  wait(who: Omit<Waiter, "wake">, deadline: number, signal: AbortSignal): Promise<WakeReason> {
    if (signal.aborted) return Promise.resolve("gone");
    if (!this.hasApprover || deadline <= performance.now()) return Promise.resolve("unanswered");
    return new Promise((resolve) => {
      const wake = (why: WakeReason) => {
        clearTimeout(timer);
        signal.removeEventListener("abort", onAbort);
        this.#waiters.delete(waiter);
        resolve(why);
      };
      const waiter = { ...who, wake };
      const onAbort = () => wake("gone");
      const timer = setTimeout(wake, deadline - performance.now(), "unanswered");
      signal.addEventListener("abort", onAbort);
      this.#waiters.add(waiter);
      this.refresh();
    });
  }

  /** Waiters and approvers are not told that the request has ended until `work` is done. */
  async answering<T>(ticket: string, work: () => Promise<T>): Promise<T> {
    this.#settling.push(ticket);
    try {
      return await work();
    } finally {
      this.#settling.splice(this.#settling.indexOf(ticket), 1);
      this.refresh();
    }
  }

  /** Wakes a session's waiting actions, so that they are decided again. */
  wakeSession(session: string): void {
    for (const waiter of this.#waiters) if (waiter.session === session) waiter.wake("news");
  }

  /** Wakes whoever waits for a request that has ended, and tells the approvers what is new. */
  refresh(): void {
    if (!this.hasApprover) return;
    try {
      const open = new Set([...this.#openRequests().map(({ ticket }) => ticket), ...this.#settling]);
      clearTimeout(this.#poll);
      if (open.size > 0) this.#poll = setTimeout(() => this.refresh(), POLL_MS);
      for (const waiter of this.#waiters) if (!open.has(waiter.ticket)) waiter.wake("news");
      for (const [approver, told] of this.#approvers) this.#inform(approver, told, open);
    } catch {
      // The database cannot be read. Each woken action is then denied with the cause.
      for (const waiter of this.#waiters) waiter.wake("news");
    }
  }

  /** Detaches every approver, and ends every wait as unanswered. */
  detachAll(): void {
    this.#approvers.clear();
    clearTimeout(this.#poll);
    for (const waiter of this.#waiters) waiter.wake("unanswered");
  }

  #inform(approver: Approver, told: Map<string, string>, open: Set<string>): void {
    for (const ticket of told.keys()) {
      if (open.has(ticket)) continue;
      told.delete(ticket);
      const state = findHold(this.store(), ticket)?.state ?? "withdrawn";
      approver({ ticket, state: state === "open" ? "expired" : state });
    }
    for (const ticket of open) {
      const known = `${this.isAwaited(ticket)} ${this.#previews.has(ticket)}`;
      if (told.get(ticket) === known || this.#settling.includes(ticket)) continue;
      const request = this.#describe(ticket);
      if (!request) continue;
      told.set(ticket, known);
      approver({ ticket, state: "open", request });
    }
  }

  #openRequests(): Hold[] {
    const now = syncClock(this.store());
    return openHolds(this.store()).filter((hold) => hold.channel === "ticket" && !hasExpired(hold.expires_at, now));
  }

  #describe(ticket: string): PendingRequest | undefined {
    const held = readHeld(this.store(), ticket);
    const waiter = this.#waiterFor(ticket);
    return (
      held &&
      describeRequest(held, {
        waiting: Boolean(waiter),
        again: waiter?.again ?? false,
        preview: this.#previews.get(ticket),
      })
    );
  }

  #waiterFor(ticket: string): Waiter | undefined {
    return [...this.#waiters].find((waiter) => waiter.ticket === ticket);
  }
}
