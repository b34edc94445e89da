// Where a pending action meets a person. It waits outside the gate, and then runs the gate again, whole.
import { randomBytes } from "node:crypto";
import type { ListedGrant, PendingRequest, ResolveResult, RevokeResult } from "../../proto/approvals.ts";
import { readConfig } from "../base/config.ts";
import type { Entrance } from "../gate/entrance.ts";
import type { Gate } from "../gate/gate.ts";
import type { Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { Lock } from "../operator/lock.ts";
import { type Answer, Registry } from "../operator/registry.ts";
import { callOf } from "../state/ledger.ts";
import { HOLD_SECONDS } from "../state/transitions.ts";
import { nowOf } from "../store/clock.ts";
import { allGrants, liveGrants } from "../store/grants.ts";
import { findHold, openHolds } from "../store/holds.ts";
import { projectOf } from "../workspace/workspace.ts";
import { previewOf } from "./pending.ts";
import { type Approver, Room } from "./room.ts";

/** Past this many, the oldest that no agent waits for are withdrawn. */
const MAX_OPEN_REQUESTS = 200;

/** No host waits longer, and a timer cannot count much further. */
const MAX_WAIT_MS = 24 * 60 * 60 * 1000;

export interface Caller {
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  /** Called once, before a wait. */
  keepAlive(): void;
}

/** What only the operator may do. */
export interface Operator {
  pending(): PendingRequest[];
  grants(): ListedGrant[];
  resolve(answer: Answer): Promise<ResolveResult>;
  revoke(id: string): Promise<RevokeResult>;
  /** Until the connection closes, pending actions wait for this approver. */
  attach(approver: Approver): void;
}

export function newCredential(): string {
  return randomBytes(32).toString("hex");
}

export class Desk {
  readonly #gate: Gate;
  readonly #lock: Lock;
  readonly #room: Room;
  /** Set only while some hold is open, or some grant is live. */
  #expiry: NodeJS.Timeout | undefined;
  #closed = false;
  readonly hasCredential: boolean;

  constructor(gate: Gate, { credential }: { credential?: string | undefined } = {}) {
    this.#gate = gate;
    this.hasCredential = credential !== undefined;
    this.#lock = new Lock(credential);
    this.#room = new Room(() => gate.store());
  }

  entrance(caller: Caller): Entrance {
    return {
      submit: (proposal, waitMs = 0) => this.#submit(proposal, waitMs, caller),
      confirm: async (proposal) => {
        const call = callOf(proposal);
        if (call) await this.#quietly((registry) => registry.confirm(call));
        await this.#gate.finish(proposal);
      },
    };
  }

  /** Throws unless `credential` is the operator's. `connection` aborts when the caller hangs up. */
  async unlock(credential: unknown, connection: AbortSignal): Promise<Operator> {
    await this.#lock.open(this.#gate.store(), credential, connection);
    await this.tidy();
    const room = this.#room;
    return {
      pending: () => room.pending(),
      grants: () =>
        liveGrants(this.#gate.store(), nowOf(this.#gate.store())).map(({ grant, root, uses }) => {
          return { grant, workspace: root, uses };
        }),
      resolve: async (answer) => {
        const result = await room.answering(answer.ticket, () => this.#registry().resolve(answer));
        if (result.grant?.kind === "scoped") room.nudge(result.grant.session);
        await this.tidy();
        return result;
      },
      revoke: (id) => this.#registry().revoke(id),
      attach: (approver) => room.attach(approver, connection),
    };
  }

  /** Every wait ends as if the approver had left. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#expiry);
    this.#room.clear();
  }

  async #submit(proposal: Proposal, waitMs: number, caller: Caller): Promise<Outcome> {
    const willWait = waitMs > 0 && this.#room.isAttended;
    let outcome = await this.#decide(willWait ? { ...proposal, hold: "ticket" } : proposal);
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
    const configured = readConfig(this.#gate.home).approvals.wait_seconds * 1000;
    const deadline = performance.now() + Math.min(waitMs, configured, MAX_WAIT_MS);
    caller.keepAlive();
    let outcome = held;
    let again = false;
    while (outcome.decision?.approval) {
      const { ticket } = outcome.decision.approval;
      // The ticket must still be good if the wait ends with no answer.
      this.#registry().keepOpen(ticket, (deadline - performance.now()) / 1000 + HOLD_SECONDS);
      const waiter = { ticket, session: proposal.session, again };
      const why = await this.#room.wait(waiter, deadline, caller.signal);
      if (why === "gone") return this.#leave(ticket).then(() => outcome);

      const state = findHold(this.#gate.store(), ticket)?.state;
      const refused = state === "deny" || state === "revoked";
      const isLast = why === "unanswered";
      const next = await this.#decide({ ...proposal, hold: isLast ? proposal.hold : "ticket", refused });
      if (next.decision?.approval?.ticket !== ticket) await this.#leave(ticket);
      again = state === "allow_once" && next.decision?.reason !== "allow.grant" && (await this.#discard(ticket));
      outcome = next;
      if (isLast) break;
    }
    return outcome;
  }

  async #decide(proposal: Proposal): Promise<Outcome> {
    const outcome = await this.#gate.decide(proposal);
    const approval = outcome.decision?.approval;
    if (approval) this.#room.keepPreview(approval.ticket, previewOf(proposal, outcome.judged?.action));
    return outcome;
  }

  /** Withdraws a request, unless an identical action still waits for it. */
  async #leave(ticket: string): Promise<void> {
    if (!this.#room.isAwaited(ticket)) await this.#quietly((registry) => registry.withdraw(ticket));
  }

  async #discard(ticket: string): Promise<boolean> {
    return (await this.#quietly((registry) => registry.discard(ticket))) ?? false;
  }

  /** Records what has expired, bounds what is open, and comes back when the next deadline is due. */
  async tidy(): Promise<void> {
    await this.#quietly(async (registry) => {
      await registry.expire();
      const open = openHolds(registry.store);
      const requests = open.filter(({ channel }) => channel === "ticket");
      for (const { ticket } of requests.slice(0, -MAX_OPEN_REQUESTS)) await this.#leave(ticket);
      this.#room.dropPreviewsExcept(requests);
      clearTimeout(this.#expiry);
      const running = [...open, ...allGrants(registry.store).map(({ grant }) => grant)];
      const due = running.reduce((soonest, { expires_at }) => Math.min(soonest, Date.parse(expires_at)), Infinity);
      if (due < Infinity && !this.#closed) this.#expiry = setTimeout(() => this.tidy(), due - Date.now()).unref();
    });
    this.#room.refresh();
  }

  /** For housekeeping, which must not change an answer. A fault that lasts denies the next action, and is reported there. */
  async #quietly<T>(work: (registry: Registry) => Promise<T>): Promise<T | undefined> {
    try {
      return await work(this.#registry());
    } catch {
      return undefined;
    }
  }

  #registry(): Registry {
    const gate = this.#gate;
    return new Registry(gate.store(), (root, transitions) => gate.record(projectOf(gate.home, root), transitions));
  }
}
