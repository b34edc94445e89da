import type { Grant, Task, Usage } from "../../proto/action.ts";
import { NO_USAGE } from "../engine/usage.ts";
import { syncClock } from "../store/clock.ts";
import { sessionGrants } from "../store/grants.ts";
import type { Store } from "../store/store.ts";
import { activeTask } from "../store/tasks.ts";
import { spentOrReserved } from "./ledger.ts";
import { isMonitoring } from "./monitor.ts";

/**
 * What the database says about one agent session. A batch shares it, so it can be as old as a classification takes.
 * The commit checks again for a changed task and a spent or revoked grant; deadlines and monitor mode count as of `now`.
 */
export interface SessionState {
  now: string;
  isMonitored: boolean;
  task: Task | null;
  /** Spent, and reserved by hosts' open prompts. */
  usage: Usage;
  grants: Grant[];
}

export function readSession(store: Store, root: string, session: string): SessionState {
  const now = syncClock(store);
  const active = activeTask(store, root, now);
  return {
    now,
    isMonitored: isMonitoring(store, now),
    task: active?.task ?? null,
    usage: active ? spentOrReserved(store, active, now) : NO_USAGE,
    grants: sessionGrants(store, root, session, now),
  };
}
