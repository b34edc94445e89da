// An MCP server may answer a call with a question, and the client then repeats the call with the reply. Each round is
// decided afresh, but a person who allowed the call once is not asked again: when a round spends a single-use grant,
// a like one is reserved for the next. It is an ordinary grant to `shiin grants`, `revoke`, `panic` and `task end`.
import type { Recorder } from "../audit/recorder.ts";
import type { Allowed } from "../gate/outcome.ts";
import { isLatched } from "../state/panic.ts";
import { endGrants, grantCreated, newId, secondsAfter } from "../state/transitions.ts";
import { activateGrant, deleteGrant, insertGrant, reservedGrant, type StoredGrant } from "../store/grants.ts";
import { findHold } from "../store/holds.ts";
import { transact } from "./lifecycle.ts";

/** How long the server and the person may take over a question. */
const QUESTION_SECONDS = 600;

/** If this round spent a single-use grant, reserves one for the next. It is bound alike, so it allows only the same call. */
export async function reserveContinuation(recorder: Recorder, { decision, judged }: Allowed): Promise<void> {
  const spent = judged.situation.grants.find(({ id }) => id === judged.verdict.grant);
  if (spent?.kind !== "single-use") return;
  const id = newId("g");
  await transact(recorder, (store, now) => {
    const hold = findHold(store, spent.ticket);
    // A panic that began while this round was decided has already revoked what it found.
    if (!hold || isLatched(store.home)) return [];
    const grant = { ...spent, id, created_at: now, expires_at: secondsAfter(now, QUESTION_SECONDS) };
    const reserved = { grant, project: hold.project, root: hold.root, request_id: decision.request_id };
    insertGrant(store, reserved, "reserved");
    return [grantCreated(reserved)];
  }).catch((error) => {
    // A grant that the log does not hold must not be usable.
    deleteGrant(recorder.store, id);
    throw error;
  });
}

/** Decides the round after `requestId`, with its reserved grant live for just that long, if it still exists. */
export async function continueCall<T>(recorder: Recorder, requestId: string, decide: () => Promise<T>): Promise<T> {
  const { store } = recorder;
  await store.waitUntilUnlocked();
  const id = reservedGrant(store, requestId);
  if (id === undefined) return decide();
  activateGrant(store, id);
  try {
    return await decide();
  } finally {
    await endContinuation(recorder, id);
  }
}

/** The call has ended with no further question. */
export async function releaseContinuation(recorder: Recorder, requestId: string): Promise<void> {
  const id = reservedGrant(recorder.store, requestId);
  if (id !== undefined) await endContinuation(recorder, id);
}

async function endContinuation(recorder: Recorder, id: string): Promise<void> {
  await transact(recorder, (store) => endGrants(store, ({ grant }: StoredGrant) => grant.id === id, "call-ended"));
}
