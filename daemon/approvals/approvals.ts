// Keeps a pending action waiting for an approver, outside the gate, and then decides it again from the start.
import { setTimeout as sleep } from "node:timers/promises";
import type { Recorder } from "../audit/recorder.ts";
import { readConfig } from "../base/config.ts";
import { attempt } from "../base/disk.ts";
import { bindingOf } from "../engine/request.ts";
import type { Gate } from "../gate/gate.ts";
import { MESSAGES } from "../gate/messages.ts";
import type { Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { callOf } from "../state/ledger.ts";
import { type GrantEnding, HOLD_SECONDS } from "../state/transitions.ts";
import { allGrants } from "../store/grants.ts";
import { findHold, openHolds } from "../store/holds.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { confirmCall, discardGrant, expireOverdue, extendRequest, withdrawRequest } from "./lifecycle.ts";
import { previewOf } from "./pending.ts";
import { HostPrompts, type OpenPrompt } from "./prompts.ts";
import { ApprovalQueue, type Attendance } from "./queue.ts";

/** Past this many, the oldest that no agent waits for are withdrawn. */
const MAX_OPEN_REQUESTS = 200;

/** Longer than any host waits, and well within what a timer can count. */
const MAX_WAIT_MS = 24 * 60 * 60 * 1000;

/** How often a host's prompt is checked for an answer at the terminal. */
const PROMPT_POLL_MS = 500;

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
  /**
   * The host is showing its own prompt for a held action. If that goes unanswered, a paired device is asked, and this
   * gives its allow or deny. Undefined leaves the prompt to the person. Only the daemon has it.
   */
  answerPrompt?(proposal: Proposal, waitMs: number): Promise<Outcome | undefined>;
}

export class Approvals {
  readonly queue = new ApprovalQueue(() => this.gate.store());
  /** Is told each action's first outcome, before any wait. It must not throw. */
  observe: ((proposal: Proposal, outcome: Outcome) => void) | undefined;
  readonly #prompts = new HostPrompts(() => this.gate.store());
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
      answerPrompt: (proposal, waitMs) => this.#answerPrompt(proposal, waitMs, caller).catch(() => undefined),
    };
  }

  /** Every wait ends as if the approver had left. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#expiry);
    this.queue.detachAll();
  }

  async #submit(proposal: Proposal, waitMs: number, caller: Caller): Promise<Outcome> {
    const willWait = waitMs > 0 && isWaitedFor(proposal, this.#attendanceOf(proposal));
    let outcome = await this.#decide(willWait ? { ...proposal, hold: "ticket" } : proposal, caller);
    this.observe?.(proposal, outcome);
    if (outcome.kind !== "hold") return outcome;
    // A caller that has stopped sending may still be reading. It gets its ticket now, since a wait would withdraw it.
    if (willWait && outcome.decision.approval && !caller.signal.aborted) {
      // A fault while waiting leaves the action held, under the ticket that it has.
      outcome = await this.#awaitAnswer(proposal, outcome, waitMs, caller).catch(() => outcome);
    }
    const ticket = outcome.decision?.approval?.ticket;
    if (outcome.kind === "hold" && this.#attendanceOf(proposal).device) {
      if (ticket) await this.#quietly(async ({ store }) => extendRequest(store, ticket, this.#lifeOf(proposal)));
      else this.#prompts.note(proposal);
    }
    await this.tidy();
    return outcome;
  }

  #attendanceOf({ start }: Proposal): Attendance {
    return this.queue.attendanceOf(() => attempt(() => findWorkspace(this.gate.store(), start).project.root));
  }

  /** How many seconds a request stays open once nobody waits for it. */
  #lifeOf(proposal: Proposal): number {
    const { request_seconds } = readConfig(this.gate.home).remote;
    return this.#attendanceOf(proposal).device ? Math.min(request_seconds, MAX_WAIT_MS / 1000) : HOLD_SECONDS;
  }

  async #answerPrompt(asked: Proposal, waitMs: number, caller: Caller): Promise<Outcome | undefined> {
    const prompt = this.#attendanceOf(asked).device ? this.#prompts.take(asked) : undefined;
    if (!prompt) return undefined;
    const started = performance.now();
    const due = started + readConfig(this.gate.home).remote.away_after_seconds * 1000;
    const over = new AbortController();
    const check = () => (this.#closed || caller.signal.aborted || attempt(prompt.isAnswered) !== false) && over.abort();
    const poll = setInterval(check, PROMPT_POLL_MS);
    caller.keepAlive();
    try {
      while (performance.now() < due && !this.#attendanceOf(asked).away) {
        await sleep(Math.min(PROMPT_POLL_MS, due - performance.now()), undefined, over);
      }
      check();
      over.signal.throwIfAborted();
      return await this.#askInsteadOf(prompt, waitMs - (performance.now() - started), {
        ...caller,
        signal: over.signal,
      });
    } finally {
      clearInterval(poll);
      await this.tidy();
    }
  }

  /**
   * Decides the prompt's action again, as a request. A yes has the host run what the prompt had prepared,
   * so this decision spends nothing, and counts only if the action is still the same.
   */
  async #askInsteadOf(prompt: OpenPrompt, waitMs: number, caller: Caller): Promise<Outcome | undefined> {
    const proposal: Proposal = { ...prompt.proposal, hold: "ticket", callId: undefined, preliminary: true };
    // Its share of a task's limits would count against this decision. The after-event charges it all the same.
    await this.#quietly((recorder) => withdrawRequest(recorder, prompt.hold.ticket));
    let outcome = await this.#decide(proposal, caller);
    if (outcome.kind === "hold") outcome = await this.#awaitAnswer(proposal, outcome, waitMs, caller, Infinity);
    const unanswered = outcome.decision?.approval?.ticket;
    if (unanswered) await this.#withdrawUnlessAwaited(unanswered);
    if (outcome.kind === "deny" && !outcome.failure) return outcome;
    if (outcome.kind !== "allow") return undefined;
    const { situation, verdict, request } = outcome.judged;
    const grant = situation.grants.find(({ id }) => id === verdict.grant);
    const isSpent = grant?.kind === "single-use" && (await this.#discardGrant(grant.ticket, "call-ended"));
    return (isSpent || grant?.kind === "scoped") && bindingOf(request) === prompt.hold.binding ? outcome : undefined;
  }

  async #awaitAnswer(
    proposal: Proposal,
    held: Outcome,
    waitMs: number,
    caller: Caller,
    seconds = readConfig(this.gate.home).approvals.wait_seconds,
  ): Promise<Outcome> {
    const deadline = performance.now() + Math.min(waitMs, seconds * 1000, MAX_WAIT_MS);
    caller.keepAlive();
    let attendance = this.#attendanceOf(proposal);
    const isAttended = () => {
      // A daemon that is stopping has detached everyone, and its devices will be back.
      if (!this.#closed) attendance = this.#attendanceOf(proposal);
      return !this.#closed && isWaitedFor(proposal, attendance);
    };
    let outcome = held;
    // Whether the person approved an earlier version of this action, and is being asked again.
    let again = false;
    while (outcome.decision?.approval) {
      const { ticket } = outcome.decision.approval;
      // The ticket must still be good if the wait ends with no answer.
      extendRequest(this.gate.store(), ticket, (deadline - performance.now()) / 1000 + this.#lifeOf(proposal));
      const waiter = { ticket, session: proposal.session, again, isAttended };
      const why = await this.queue.wait(waiter, deadline, caller.signal);
      if (why === "gone") return this.#withdrawUnlessAwaited(ticket).then(() => outcome);

      const { state, message } = findHold(this.gate.store(), ticket) ?? {};
      const refusal = state === "deny" ? message : state === "revoked" ? MESSAGES.refused : undefined;
      const isLast = why === "unanswered";
      // A person who is away, or let the wait run out, would not see the host's prompt. A device can answer a ticket.
      const isForDevice = attendance.device && isWaitedFor(proposal, attendance);
      const hold = isLast && !isForDevice ? proposal.hold : "ticket";
      const next = await this.#decide({ ...proposal, hold, refusal }, caller);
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

  async #discardGrant(ticket: string, cause: GrantEnding = "action-changed"): Promise<boolean> {
    return (await this.#quietly((recorder) => discardGrant(recorder, ticket, cause))) ?? false;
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

/** An approver is asked in place of the host's own prompt. A device is too, if the person is away or there is no prompt. */
function isWaitedFor({ hold }: Proposal, { terminal, device, away }: Attendance): boolean {
  return terminal || away || (device && hold === "ticket");
}
