// The open requests, with the approvers that are attached and the agents that wait. Those two are kept only in memory.
import type { ApprovalUpdate, PendingRequest } from "../../proto/approvals.ts";
import { hasExpired } from "../engine/grants.ts";
import { syncClock } from "../store/clock.ts";
import { findHold, type Hold, openHolds, readHeld } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { describeRequest } from "./pending.ts";

/** How often open requests are read again, because `shiin task` and `shiin panic` end them without telling the daemon. */
const POLL_MS = 500;
/** A request can stay open for hours with only a device to tell. */
const IDLE_POLL_MS = 3000;

/** news: the request ended, or a new grant may cover it. unanswered: time ran out, or its last approver left. */
export type WakeReason = "news" | "unanswered" | "gone";

export type Approver = (update: ApprovalUpdate) => void;

/** What an approver answers for. Its owner may change it, and then calls `refresh`. */
export interface Seat {
  /** The only enrolled folder whose requests it gets. Absent means all. */
  project?: string;
  /** It is a paired device and not a terminal. */
  device?: { away: boolean };
}

/** Who can answer a project's requests. `away`: the person has said that a device is where they are. */
export interface Attendance {
  terminal: boolean;
  device: boolean;
  away: boolean;
}

interface Waiter {
  ticket: string;
  /** False once nobody is left to wait for. */
  isAttended(): boolean;
  /** The action or the policy changed after the person approved it. */
  again: boolean;
  session: string;
  wake(why: WakeReason): void;
}

export class ApprovalQueue {
  /** What each approver has been told: its open tickets, and what was then known of each. */
  readonly #approvers = new Map<Approver, { seat: Seat; told: Map<string, string> }>();
  readonly #waiters = new Set<Waiter>();
  /** Tickets that have been answered, but whose grant is not live until the audit log holds it. */
  readonly #settling: string[] = [];
  /** By ticket. A preview may hold secrets, so it is kept here and not in the database. */
  readonly #previews = new Map<string, string>();
  #poll: NodeJS.Timeout | undefined;

  constructor(readonly store: () => Store) {}

  /** `projectOf` is called only if some approver is attached for one project. */
  attendanceOf(projectOf: () => string | undefined): Attendance {
    const all = [...this.#approvers.values()].map(({ seat }) => seat);
    const project = all.some((seat) => seat.project !== undefined) ? projectOf() : undefined;
    const seats = all.filter((seat) => answersFor(seat, project));
    return {
      terminal: seats.some(({ device }) => !device),
      device: seats.some(({ device }) => device),
      away: seats.some(({ device }) => device?.away),
    };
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

  attach(approver: Approver, signal: AbortSignal, seat: Seat = {}): void {
    if (signal.aborted) return;
    this.#approvers.set(approver, { seat, told: new Map() });
    signal.addEventListener("abort", () => {
      this.#approvers.delete(approver);
      this.refresh();
    });
    this.refresh();
  }

  /** `deadline` is by `performance.now()`, which setting the clock does not move. */
  wait(who: Omit<Waiter, "wake">, deadline: number, signal: AbortSignal): Promise<WakeReason> {
    if (signal.aborted) return Promise.resolve("gone");
    if (!who.isAttended() || deadline <= performance.now()) return Promise.resolve("unanswered");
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
    if (this.#approvers.size === 0) {
      this.detachAll();
      return;
    }
    try {
      const open = new Map(this.#openRequests().map(({ ticket, project }) => [ticket, project]));
      const isWatched = this.#waiters.size > 0 || [...this.#approvers.values()].some(({ seat }) => !seat.device);
      clearTimeout(this.#poll);
      if (open.size > 0) this.#poll = setTimeout(() => this.refresh(), isWatched ? POLL_MS : IDLE_POLL_MS);
      for (const waiter of this.#waiters) {
        if (this.#settling.includes(waiter.ticket)) continue;
        if (!open.has(waiter.ticket)) waiter.wake("news");
        else if (!waiter.isAttended()) waiter.wake("unanswered");
      }
      for (const [approver, { seat, told }] of this.#approvers) this.#inform(approver, seat, told, open);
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

  /** `open` has each ticket's project. */
  #inform(approver: Approver, seat: Seat, told: Map<string, string>, open: Map<string, string>): void {
    for (const ticket of told.keys()) {
      if (open.has(ticket) || this.#settling.includes(ticket)) continue;
      told.delete(ticket);
      const state = findHold(this.store(), ticket)?.state ?? "withdrawn";
      approver({ ticket, state: state === "open" ? "expired" : state });
    }
    for (const [ticket, project] of open) {
      const known = `${this.isAwaited(ticket)} ${this.#previews.has(ticket)}`;
      if (told.get(ticket) === known || this.#settling.includes(ticket) || !answersFor(seat, project)) continue;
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

function answersFor(seat: Seat, project: string | undefined): boolean {
  return seat.project === undefined || seat.project === project;
}
