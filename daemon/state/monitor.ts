// Monitor mode: everything is decided and recorded, but only built-in protections, a team and panic are enforced.
import { readConfig } from "../base/config.ts";
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { readMembership } from "../policy/membership.ts";
import type { Store } from "../store/store.ts";

export function isMonitoring(store: Store, now: string): boolean {
  return readConfig(store.home).mode === "monitor" || pausedUntil(store, now) !== undefined;
}

/** For the person. */
export function enforcedWhileMonitoring(home: Home): string {
  const team = attempt(() => readMembership(home));
  return `only built-in protections ${team ? "and the team's policy " : ""}are enforced`;
}

/** When the current pause ends, if there is one. */
export function pausedUntil(store: Store, now: string): string | undefined {
  return store.get<{ until: string }>("SELECT until FROM pause WHERE until > ?", now)?.until;
}

export function startPause(store: Store, until: string): void {
  store.durably(() => store.run("INSERT OR REPLACE INTO pause VALUES (1, ?)", until));
}

export function endPause(store: Store): void {
  store.durably(() => store.run("DELETE FROM pause"));
}
