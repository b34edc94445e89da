// The steps that holds and grants take, each paired with what the audit log says of it. Call them in a transaction.
import { randomBytes } from "node:crypto";
import type { ApprovalRequest, Resolution, Task } from "../../proto/action.ts";
import { DEFAULT_SECONDS, type HoldState } from "../../proto/approvals.ts";
import type { Transition } from "../audit/entry.ts";
import { deleteGrant, type StoredGrant } from "../store/grants.ts";
import { type Hold, updateHold } from "../store/holds.ts";
import { signalAnswer } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import type { TaskRun } from "../store/tasks.ts";

/** How long a request stays open, and a host's prompt keeps its reservation. */
export const HOLD_SECONDS = 300;

/** A transition, with the enrolled folder whose log must get it. */
export type Step = Transition & { project: string };

/** Short enough to type. Neither a ticket nor a grant's id is a secret. */
export function newId(prefix: "t" | "g"): string {
  return `${prefix}-${randomBytes(6).toString("hex")}`;
}

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}

export function approvalOf({
  request_id,
  reason,
  message,
  ticket,
  created_at,
  expires_at,
  state,
}: Hold): ApprovalRequest {
  const resolution = Object.hasOwn(DEFAULT_SECONDS, state) ? (state as Resolution) : null;
  const schema = "shiin.approval-protocol/v1-draft.1";
  return { schema, request_id, decision: "pending", reason, message, ticket, created_at, expires_at, resolution };
}

export function requested({ project, request_id, ticket, channel, binding, expires_at }: Hold): Step {
  const details = { ticket, channel, binding, expires_at };
  return { project, kind: "approval.requested", requestId: request_id, details };
}

const RESOLUTIONS: Partial<Record<HoldState, Resolution>> = {
  allow_once: "allow_once",
  allow_always: "allow_always",
  confirmed: "allow_once",
};

/** Whatever ends without an approval ends as a deny. */
export function endHold(store: Store, hold: Hold, state: HoldState, now: string): Step {
  updateHold(store, { ...hold, state, ended_at: now });
  signalAnswer(store, hold, state, now);
  const details = { ticket: hold.ticket, channel: hold.channel, resolution: RESOLUTIONS[state] ?? "deny", state };
  return { project: hold.project, kind: "approval.resolved", requestId: hold.request_id, details };
}

export type GrantEnding = "operator" | "expired" | "task-ended" | "action-changed" | "panic";

export function endGrant(store: Store, { grant, project, request_id }: StoredGrant, cause: GrantEnding): Step {
  deleteGrant(store, grant.id);
  const details = { grant: grant.id, ticket: grant.ticket, cause };
  return { project, kind: "grant.revoked", requestId: request_id, details };
}

export function taskStarted(project: string, { id, description = "", ...constraints }: Task): Step {
  const details = { task: id, description, constraints: JSON.stringify(constraints) };
  return { project, kind: "shiin.task.start", details };
}

export function taskEnded(project: string, { task, spent }: TaskRun): Step {
  return { project, kind: "shiin.task.end", details: { task: task.id, ...spent } };
}
