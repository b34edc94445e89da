// The time that deadlines are measured against. They are stored as times of day, and that clock can be set, which
// would revive a grant or lift a task's limits. The machine's uptime cannot be set, so it shows when that has happened.
import { existsSync, readFileSync } from "node:fs";
import { uptime } from "node:os";
import type { Store } from "./store.ts";

/** macOS counts uptime in whole seconds. */
const TOLERANCE_MS = 2000;
/** After a reboot, the last reading that was saved is all that is known of the time. */
const SAVE_EVERY_MS = 60_000;

const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const BOOT = existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "latin1") : "";

/** Both clocks at one moment, in milliseconds. */
interface Reading {
  boot: string;
  uptime: number;
  time: number;
}

const shifted = (time: string) => `strftime('%Y-%m-%dT%H:%M:%fZ', ${time}, @shift)`;
const shiftedIn = (json: string) => `json_set(${json}, '$.expires_at', ${shifted(`${json} ->> 'expires_at'`)})`;
const SHIFT_TASKS = `UPDATE tasks SET declaration = ${shiftedIn("declaration")}
  WHERE declaration ->> 'expires_at' IS NOT NULL`;
const SHIFT_DEADLINES = [
  `UPDATE holds SET expires_at = ${shifted("expires_at")} WHERE state IN ('open', 'deny')`,
  `UPDATE grants SET expires_at = ${shifted("expires_at")}, terms = ${shiftedIn("terms")}`,
  SHIFT_TASKS,
  `UPDATE pause SET until = ${shifted("until")}`,
];

/**
 * Returns the time, in ISO 8601, and saves it now and then. If the clock has been set back, every deadline is first moved back as far. If it has been set
 * forward, only tasks move with it: they restrict, whereas the rest may safely end early.
 */
export function syncClock(store: Store): string {
  const { time, isSaved } = compare(store);
  return new Date(isSaved ? time : store.exclusively(() => reconcile(store))).toISOString();
}

function reconcile(store: Store): number {
  const { boot, uptime, time, lost } = compare(store);
  const changes = lost > TOLERANCE_MS ? SHIFT_DEADLINES : lost < -TOLERANCE_MS ? [SHIFT_TASKS] : [];
  for (const change of changes) store.run(change, { shift: `${-lost / 1000} seconds` });
  store.run("INSERT OR REPLACE INTO clock VALUES (1, ?, ?, ?)", boot, uptime, time);
  return time;
}

/** `lost` is how far the clock is behind, or if negative ahead. A small loss is added to `time`. */
function compare(store: Store): Reading & { lost: number; isSaved: boolean } {
  const last = store.get<Reading>("SELECT boot, uptime, time FROM clock");
  const reading = { boot: BOOT, uptime: Math.round(uptime() * 1000), time: Date.now() };
  if (!last) return { ...reading, lost: 0, isSaved: false };
  const isSameBoot = last.boot === BOOT && last.uptime <= reading.uptime;
  const elapsed = isSameBoot ? reading.uptime - last.uptime : 0;
  // Any amount of time may have passed while the machine was off. With no boot id, as on macOS, a reboot can go
  // unnoticed, so a clock that is ahead is believed.
  const lost = Math.max(last.time + elapsed - reading.time, isSameBoot && BOOT !== "" ? -Infinity : 0);
  const agrees = Math.abs(lost) <= TOLERANCE_MS;
  const time = reading.time + (agrees ? Math.max(lost, 0) : 0);
  return { ...reading, time, lost, isSaved: agrees && isSameBoot && elapsed < SAVE_EVERY_MS };
}
