// The posture and budgets that a policy's documents keep for each agent session.
import type { HoldState } from "../../proto/approvals.ts";
import type { PostureSignal } from "../engine/verdict.ts";
import { type Hold, readHeld } from "./holds.ts";
import type { Store } from "./store.ts";

/** A session that has been idle for this long is forgotten. */
const RETENTION_MS = 30 * 86_400_000;

type Posture = Record<string, unknown>;

export function readPosture(store: Store, root: string, session: string): Posture | undefined {
  const row = store.get<{ posture: string }>(
    "SELECT posture FROM postures WHERE root = ? AND session = ?",
    root,
    session,
  );
  return row && JSON.parse(row.posture);
}

export function savePosture(store: Store, root: string, session: string, posture: Posture, now = Date.now()): void {
  store.exclusively(() => {
    store.run("INSERT OR REPLACE INTO postures VALUES (?, ?, ?, ?)", root, session, JSON.stringify(posture), now);
    store.run("DELETE FROM postures WHERE saved_at < ?", now - RETENTION_MS);
  });
}

export function forgetPosture(store: Store, root: string, session: string): void {
  store.durably(() => store.run("DELETE FROM postures WHERE root = ? AND session = ?", root, session));
}

/** Leaves a signal for the documents with these keys, or for all. It is followed when the posture is next read. */
export function signalPosture(
  store: Store,
  root: string,
  session: string,
  signal: PostureSignal,
  keys?: string[],
): void {
  store.exclusively(() => {
    const posture = readPosture(store, root, session) as Record<string, { heard?: PostureSignal[] }> | undefined;
    if (!posture) return;
    for (const [key, saved] of Object.entries(posture)) {
      if (keys?.includes(key) ?? true) saved.heard = [...(saved.heard ?? []), signal];
    }
    savePosture(store, root, session, posture);
  });
}

/** Any denial is a signal. An approval is one only to a document that asked for it, or it could lift any lockdown. */
export function signalAnswer(store: Store, { root, session, ticket }: Hold, answer: HoldState, now: string): void {
  const at = Date.parse(now);
  if (answer === "deny") signalPosture(store, root, session, { signal: "user_denial", at });
  if (!["allow_once", "allow_always", "confirmed"].includes(answer)) return;
  const asking = readHeld(store, ticket)?.findings.flatMap(
    ({ result, standing }) => (result === "pending" && standing) || [],
  );
  if (asking?.length) signalPosture(store, root, session, { signal: "user_approval", at }, asking);
}

/** Most recently active first. */
export function listSessions(store: Store, root: string): string[] {
  const rows = store.all<{ session: string }>(
    "SELECT session FROM postures WHERE root = ? ORDER BY saved_at DESC",
    root,
  );
  return rows.map(({ session }) => session);
}
