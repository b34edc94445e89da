// What happens to holds and grants without the operator: they are withdrawn, confirmed by a host, or expire.
import type { Grant } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { Recorder } from "../audit/recorder.ts";
import { hasExpired } from "../engine/grants.ts";
import {
  endGrants,
  endHold,
  type GrantEnding,
  type ProjectEvent,
  recordEvents,
  secondsAfter,
} from "../state/transitions.ts";
import { syncClock } from "../store/clock.ts";
import { allGrants, type StoredGrant } from "../store/grants.ts";
import { findCall, findHold, type Hold, openHolds, updateHold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { activeTask, addUsage } from "../store/tasks.ts";

/** Closes a request whose answer nobody needs any more. */
export async function withdrawRequest(recorder: Recorder, ticket: string): Promise<void> {
  await transact(recorder, (store, now) => {
    const hold = findHold(store, ticket);
    return hold?.state === "open" ? [endHold(store, hold, "withdrawn", now)] : [];
  });
}

/** Moves an open request's deadline to `seconds` from now, unless it is later already. */
export function extendRequest(store: Store, ticket: string, seconds: number): void {
  const until = secondsAfter(syncClock(store), seconds);
  store.exclusively(() => {
    const hold = findHold(store, ticket);
    if (hold?.state === "open" && hold.expires_at < until) updateHold(store, { ...hold, expires_at: until });
  });
}

/** Ends a ticket's single-use grant. False if it had none. */
export async function discardGrant(recorder: Recorder, ticket: string, cause: GrantEnding): Promise<boolean> {
  const isIt = ({ grant }: StoredGrant) => grant.ticket === ticket && grant.kind === "single-use";
  return (await transact(recorder, (store) => endGrants(store, isIt, cause))).length > 0;
}

/** The host ran an action that went to its prompt. That counts even when the reservation had run out. */
export async function confirmCall(recorder: Recorder, call: Digest): Promise<void> {
  const isUnconfirmed = (hold?: Hold): hold is Hold => hold !== undefined && hold.state !== "confirmed";
  if (!isUnconfirmed(findCall(recorder.store, call))) return;
  await transact(recorder, (store, now) => {
    const hold = findCall(store, call);
    if (!isUnconfirmed(hold)) return [];
    if (hold.task_run !== null) addUsage(store, hold.task_run, hold);
    return [endHold(store, hold, "confirmed", now)];
  });
}

/**
 * Records what has run out, and withdraws requests that were made under another task.
 * No decision depends on it: every reader checks deadlines and tasks itself.
 */
export async function expireOverdue(recorder: Recorder): Promise<void> {
  const { store } = recorder;
  const now = syncClock(store);
  const isOver = ({ expires_at }: Hold | Grant) => hasExpired(expires_at, now);
  const hasEnded = (hold: Hold) => isOver(hold) || (hold.channel === "ticket" && !isUnderItsTask(store, hold, now));
  if (!openHolds(store).some(hasEnded) && !allGrants(store).some(({ grant }) => isOver(grant))) return;
  await transact(recorder, () => [
    ...openHolds(store)
      .filter(hasEnded)
      .map((hold) => endHold(store, hold, isOver(hold) ? "expired" : "withdrawn", now)),
    ...endGrants(store, ({ grant }) => isOver(grant), "expired"),
  ]);
}

export function isUnderItsTask(store: Store, { root, task }: Hold, now: string): boolean {
  return (activeTask(store, root, now)?.task.id ?? null) === task;
}

/** Runs `work` in one transaction, and then logs the events that it returns. */
export async function transact(
  recorder: Recorder,
  work: (store: Store, now: string) => ProjectEvent[],
): Promise<ProjectEvent[]> {
  const { store } = recorder;
  await store.waitUntilUnlocked();
  const events = store.durably(() => work(store, syncClock(store)));
  await recordEvents(recorder, events);
  return events;
}
