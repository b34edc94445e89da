// Everything that changes a hold, grant or task from outside the gate. Each change is one transaction, and is logged.
import type { Grant, Task } from "../../proto/action.ts";
import {
  DEFAULT_SECONDS,
  type HoldState,
  type ResolveParams,
  type ResolveResult,
  type RevokeResult,
} from "../../proto/approvals.ts";
import { type Digest, digestOf } from "../../proto/canonical.ts";
import { ShiinError } from "../../proto/codes.ts";
import { scopeCovers } from "../approvals/similar.ts";
import type { Transition } from "../audit/entry.ts";
import { hasExpired } from "../engine/grants.ts";
import {
  approvalOf,
  endGrant,
  endHold,
  type GrantEnding,
  newId,
  type Step,
  secondsAfter,
  taskEnded,
  taskStarted,
} from "../state/transitions.ts";
import { nowOf } from "../store/clock.ts";
import { activateGrant, allGrants, deleteGrant, draftGrant, type StoredGrant } from "../store/grants.ts";
import { findCall, findHold, type Held, type Hold, openHolds, readHeld, updateHold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { activeTask, addUsage, deleteTask, findTask, insertTask, type TaskRun } from "../store/tasks.ts";
import type { Workspace } from "../workspace/workspace.ts";

export type Answer = Omit<ResolveParams, "credential">;

const ENDINGS: Record<HoldState, string> = {
  open: "has expired",
  expired: "has expired",
  allow_once: "was already allowed",
  allow_always: "was already allowed",
  confirmed: "was already allowed",
  deny: "was already denied",
  withdrawn: "was withdrawn",
  revoked: "was revoked",
  unasked: "was never opened",
};

export class Registry {
  constructor(
    readonly store: Store,
    /** Appends to the audit log of an enrolled folder. */
    readonly record: (project: string, transitions: Transition[]) => Promise<void>,
  ) {}

  /** An approval takes effect only once the log holds it. A denial stands even if the log cannot be written. */
  async resolve(answer: Answer): Promise<ResolveResult> {
    const { store } = this;
    const now = nowOf(this.store);
    const until = secondsAfter(now, answer.ttl_seconds ?? DEFAULT_SECONDS[answer.resolution]);
    const { hold, grant, steps } = store.durably(() => {
      const hold = this.#openRequest(answer.ticket, now);
      if (answer.resolution === "deny") {
        return { hold, grant: null, steps: [endHold(store, { ...hold, expires_at: until }, "deny", now)] };
      }
      const grant = grantFor(hold, answer, now, earliest(until, activeTask(store, hold.root, now)?.task.expires_at));
      draftGrant(store, { ...hold, grant });
      return { hold, grant, steps: [endHold(store, hold, answer.resolution, now), created(hold, grant)] };
    });
    try {
      await this.#log(steps);
    } catch (error) {
      if (grant) store.durably(() => deleteGrant(store, grant.id) && updateHold(store, hold));
      throw error;
    }
    if (grant) store.durably(() => activateGrant(store, grant.id));
    const covers = grant?.kind === "scoped" ? scopeCovers(grant.scope, hold) : grant !== null;
    return { approval: approvalOf({ ...hold, state: answer.resolution }), grant, covers };
  }

  /** Takes a grant's id, or a ticket: that closes an open request, and takes back the answer to any other. */
  revoke(id: string): Promise<RevokeResult> {
    const { store } = this;
    return this.#change((steps, now): RevokeResult => {
      const stored = allGrants(store).find(({ grant }) => grant.id === id || grant.ticket === id);
      if (stored && !hasExpired(stored.grant.expires_at, now)) {
        steps.push(endGrant(store, stored, "operator"));
        return { revoked: "grant", id: stored.grant.id };
      }
      const hold = findHold(store, id);
      if (hold?.channel === "ticket" && ["open", "deny"].includes(hold.state) && !hasExpired(hold.expires_at, now)) {
        steps.push(endHold(store, hold, "revoked", now));
        return { revoked: hold.state === "open" ? "request" : "denial", id };
      }
      throw new ShiinError("SHIIN-APR-0002", `There is no open request or live grant ${id}.`, {
        remedy: "`shiin pending` and `shiin grants` list those that there are.",
      });
    });
  }

  /** Nobody needs the answer any more. */
  withdraw(ticket: string): Promise<void> {
    return this.#change((steps, now) => {
      const hold = findHold(this.store, ticket);
      if (hold?.state === "open") steps.push(endHold(this.store, hold, "withdrawn", now));
    });
  }

  /** Puts off an open request's deadline. */
  keepOpen(ticket: string, seconds: number): void {
    const until = secondsAfter(nowOf(this.store), seconds);
    this.store.exclusively(() => {
      const hold = findHold(this.store, ticket);
      if (hold?.state === "open" && hold.expires_at < until) updateHold(this.store, { ...hold, expires_at: until });
    });
  }

  /** What was approved once is no longer what the agent would do. False if there was no such grant. */
  discard(ticket: string): Promise<boolean> {
    const isIt = ({ grant }: StoredGrant) => grant.ticket === ticket && grant.kind === "single-use";
    return this.#change((steps) => steps.push(...this.#endGrants(isIt, "action-changed")) > 0);
  }

  /** The host ran an action that went to its prompt. That counts even when the reservation had run out. */
  async confirm(call: Digest): Promise<void> {
    const { store } = this;
    const isUnconfirmed = (hold?: Hold): hold is Hold => hold !== undefined && hold.state !== "confirmed";
    if (!isUnconfirmed(findCall(store, call))) return;
    await this.#change((steps, now) => {
      const hold = findCall(store, call);
      if (!isUnconfirmed(hold)) return;
      if (hold.task_run !== null) addUsage(store, hold.task_run, hold);
      steps.push(endHold(store, hold, "confirmed", now));
    });
  }

  /**
   * Records what has run out, and withdraws requests that were made under another task.
   * No decision depends on it: every reader checks deadlines and tasks itself.
   */
  async expire(): Promise<void> {
    const { store } = this;
    const now = nowOf(this.store);
    const isOver = ({ expires_at }: Hold | Grant) => hasExpired(expires_at, now);
    const hasEnded = (hold: Hold) => isOver(hold) || (hold.channel === "ticket" && !this.#isUnderItsTask(hold, now));
    if (!openHolds(store).some(hasEnded) && !allGrants(store).some(({ grant }) => isOver(grant))) return;
    await this.#change((steps) => {
      for (const hold of openHolds(store).filter(hasEnded)) {
        steps.push(endHold(store, hold, isOver(hold) ? "expired" : "withdrawn", now));
      }
      steps.push(...this.#endGrants(({ grant }) => isOver(grant), "expired"));
    });
  }

  /** Revokes every open request and grant. Returns how many there were. */
  async revokeAll(): Promise<number> {
    await this.expire();
    return this.#change((steps, now) => {
      for (const hold of openHolds(this.store)) {
        if (hold.channel === "ticket") steps.push(endHold(this.store, hold, "revoked", now));
      }
      return steps.push(...this.#endGrants(() => true, "panic"));
    });
  }

  startTask({ root, project }: Workspace, task: Task): Promise<void> {
    return this.#change((steps, now) => {
      const active = activeTask(this.store, root, now);
      if (active) {
        throw new ShiinError("SHIIN-GEN-0003", `Task ${active.task.id} is still active in ${root}.`, {
          remedy: "See it with `shiin task show`, and end it with `shiin task end`.",
        });
      }
      steps.push(...this.#dropTask(root, now), taskStarted(project.root, task));
      insertTask(this.store, root, task);
    });
  }

  /** Returns the task that was active. Its grants and open requests end with it. */
  endTask({ root, project }: Workspace): Promise<TaskRun | undefined> {
    return this.#change((steps, now) => {
      const active = activeTask(this.store, root, now);
      if (!active) return undefined;
      steps.push(...this.#dropTask(root, now), taskEnded(project.root, active));
      return active;
    });
  }

  /** An answer holds only under the task that it was asked under, so open requests go too. */
  #dropTask(root: string, now: string): Step[] {
    const { store } = this;
    const id = findTask(store, root)?.task.id;
    deleteTask(store, root);
    const requests = openHolds(store).filter((hold) => hold.root === root && hold.channel === "ticket");
    return [
      ...requests.map((hold) => endHold(store, hold, "withdrawn", now)),
      ...this.#endGrants((stored) => stored.root === root && stored.grant.task === id, "task-ended"),
    ];
  }

  #endGrants(test: (stored: StoredGrant) => boolean, cause: GrantEnding): Step[] {
    return allGrants(this.store).flatMap((stored) => (test(stored) ? endGrant(this.store, stored, cause) : []));
  }

  #openRequest(ticket: string, now: string): Held {
    const hold = readHeld(this.store, ticket);
    const isRequest = hold?.ticket === ticket && hold.channel === "ticket";
    const isOpen = isRequest && hold.state === "open" && !hasExpired(hold.expires_at, now);
    if (isOpen && this.#isUnderItsTask(hold, now)) return hold;
    const problem = isRequest ? ENDINGS[hold.state] : "does not exist";
    throw new ShiinError("SHIIN-APR-0002", `Request ${ticket} ${problem}.`, {
      remedy: "`shiin pending` lists the open ones. When the agent retries, it gets a new ticket.",
    });
  }

  #isUnderItsTask({ root, task }: Hold, now: string): boolean {
    return (activeTask(this.store, root, now)?.task.id ?? null) === task;
  }

  async #change<T>(work: (steps: Step[], now: string) => T): Promise<T> {
    const steps: Step[] = [];
    const result = this.store.durably(() => work(steps, nowOf(this.store)));
    await this.#log(steps);
    return result;
  }

  async #log(steps: Step[]): Promise<void> {
    const inProject = (root: string) => steps.filter(({ project }) => project === root);
    const projects = new Set(steps.map(({ project }) => project));
    await Promise.all([...projects].map((root) => this.record(root, inProject(root))));
  }
}

export function grantFor(hold: Hold, { resolution, scope }: Answer, created_at: string, expires_at: string): Grant {
  const { ticket, session, task, policy_snapshot, binding } = hold;
  const terms = { id: newId("g"), ticket, session, task, policy_snapshot, created_at, expires_at };
  if (resolution === "allow_once") return { ...terms, kind: "single-use", binding };
  if (scope?.agent !== hold.agent || scope.workspace !== hold.root) {
    throw new ShiinError("SHIIN-GEN-0003", "The scope is not for this request's agent and workspace.", {
      remedy: `Give it "agent": ${JSON.stringify(hold.agent)} and "workspace": ${JSON.stringify(hold.root)}.`,
    });
  }
  return { ...terms, kind: "scoped", scope };
}

/** A scope can quote a command, so the log gets its digest and action types only. */
export function created({ project, request_id }: Hold, grant: Grant): Step {
  const { id, ticket, kind, expires_at } = grant;
  const covers: Step["details"] =
    grant.kind === "scoped"
      ? { scope: digestOf(grant.scope), action_types: grant.scope.action_types.join(",") }
      : { binding: grant.binding };
  const details = { grant: id, ticket, kind, expires_at, ...covers };
  return { project, kind: "grant.created", requestId: request_id, details };
}

function earliest(time: string, other: string | undefined): string {
  return other !== undefined && hasExpired(other, time) ? new Date(other).toISOString() : time;
}
