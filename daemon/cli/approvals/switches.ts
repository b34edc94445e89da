// Pause and panic: two switches over every project.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { ShiinError } from "../../../proto/codes.ts";
import { readConfig } from "../../base/config.ts";
import { stampOf } from "../../base/files.ts";
import { type Home, locateHome } from "../../base/home.ts";
import { plural } from "../../base/text.ts";
import { endPause, pausedUntil, startPause } from "../../state/monitor.ts";
import { secondsAfter } from "../../state/transitions.ts";
import { nowOf } from "../../store/clock.ts";
import { print, warn } from "../output.ts";

export async function pause(minutes: number): Promise<void> {
  const { home, store } = await open();
  const until = secondsAfter(nowOf(store), minutes * 60);
  startPause(store, until);
  print(
    `Paused for ${plural(minutes, "minute")}, until ${new Date(until).toTimeString().slice(0, 5)}, in every project.`,
    "Actions are still decided and recorded, but only built-in protections are enforced. `shiin resume` ends it sooner.",
  );
  warnOfPanic(home);
}

export async function resume(): Promise<void> {
  const { home, store } = await open();
  const wasPaused = pausedUntil(store, nowOf(store)) !== undefined;
  endPause(store);
  print(wasPaused ? "The pause has ended." : "Shiin was not paused.");
  if (readConfig(home).mode === "monitor")
    warn(`${home.config} sets mode = "monitor", so policy is still not enforced.`);
  warnOfPanic(home);
}

/** The latch comes first and needs nothing but the folder, so it works even when the database does not. */
export async function panic(): Promise<void> {
  const home = locateHome();
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  writeFileSync(home.panic, `${new Date().toISOString()}\n`, { mode: 0o600, flush: true });
  print("Every action is now denied, until you run `shiin panic --lift`. Programs already running are not stopped.");
  try {
    const { withRegistry } = await import("./local.ts");
    const revoked = await withRegistry((await open()).store, (registry) => registry.revokeAll());
    if (revoked > 0) print(`Revoked every grant and open request (${revoked}).`);
  } catch (error) {
    warn(`The latch holds, but revoking grants failed. ${ShiinError.from(error).describe()}`);
  }
}

export function liftPanic(): void {
  const home = locateHome();
  const wasLatched = stampOf(home.panic) !== undefined;
  rmSync(home.panic, { force: true });
  print(wasLatched ? "Lifted. Policy decides again." : "There was no panic to lift.");
}

function warnOfPanic(home: Home): void {
  if (stampOf(home.panic) !== undefined) warn("Panic still denies every action. Lift it with `shiin panic --lift`.");
}

async function open() {
  return (await import("../here.ts")).openHere();
}
