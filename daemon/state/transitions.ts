// Changes to holds and grants, each of which returns its event for the audit log. Call them in a transaction.
import { randomBytes } from "node:crypto";
import type { ApprovalRequest, Resolution } from "../../proto/action.ts";
import { DEFAULT_SECONDS, type HoldState } from "../../proto/approvals.ts";
import { digestOf } from "../../proto/canonical.ts";
import type { Transition } from "../audit/entry.ts";
import type { Recorder } from "../audit/recorder.ts";
import { allGrants, deleteGrant, type StoredGrant } from "../store/grants.ts";
import { type Hold, updateHold } from "../store/holds.ts";
import { signalAnswer } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import { projectOf } from "../workspace/workspace.ts";

/** How long a request stays open, and a host's prompt keeps its reservation. */
export const HOLD_SECONDS = 300;

/** A transition, with the enrolled folder whose log must get it. */
export type ProjectEvent = Transition & { project: string };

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

export function requested({ project, request_id, ticket, channel, binding, expires_at }: Hold): ProjectEvent {
  const details = { ticket, channel, binding, expires_at };
  return { project, kind: "approval.requested", requestId: request_id, details };
}

const RESOLUTIONS: Partial<Record<HoldState, Resolution>> = {
  allow_once: "allow_once",
  allow_always: "allow_always",
  confirmed: "allow_once",
};

export function endHold(store: Store, hold: Hold, state: HoldState, now: string): ProjectEvent {
  updateHold(store, { ...hold, state, ended_at: now });
  signalAnswer(store, hold, state, now);
  return holdEnded(hold, state);
}

/** A hold that ends without an approval is logged as denied. */
export function holdEnded({ project, request_id, ticket, channel }: Hold, state: HoldState): ProjectEvent {
  const details = { ticket, channel, resolution: RESOLUTIONS[state] ?? "deny", state };
  return { project, kind: "approval.resolved", requestId: request_id, details };
}

/** A scope can quote a command, so the log gets its digest and action types only. */
export function grantCreated({ project, request_id, grant }: Omit<StoredGrant, "uses">): ProjectEvent {
  const { id, ticket, kind, expires_at } = grant;
  const covers: ProjectEvent["details"] =
    grant.kind === "scoped"
      ? { scope: digestOf(grant.scope), action_types: grant.scope.action_types.join(",") }
      : { binding: grant.binding };
  const details = { grant: id, ticket, kind, expires_at, ...covers };
  return { project, kind: "grant.created", requestId: request_id, details };
}

export type GrantEnding =
  "operator" | "expired" | "task-ended" | "action-changed" | "policy-changed" | "call-ended" | "panic" | "passphrase";

export function endGrant(store: Store, { grant, project, request_id }: StoredGrant, cause: GrantEnding): ProjectEvent {
  deleteGrant(store, grant.id);
  const details = { grant: grant.id, ticket: grant.ticket, cause };
  return { project, kind: "grant.revoked", requestId: request_id, details };
}

export function endGrants(store: Store, test: (stored: StoredGrant) => boolean, cause: GrantEnding): ProjectEvent[] {
  return allGrants(store).flatMap((stored) => (test(stored) ? endGrant(store, stored, cause) : []));
}

/** Appends each event to its project's log. Rejects if any log fails, once all have been tried. */
export async function recordEvents(recorder: Recorder, events: ProjectEvent[]): Promise<void> {
  const appends = [...new Set(events.map(({ project }) => project))].map((root) => {
    const own = events.filter(({ project }) => project === root);
    return recorder.transitions(projectOf(recorder.store.home, root), own);
  });
  for (const append of await Promise.allSettled(appends)) if (append.status === "rejected") throw append.reason;
}
