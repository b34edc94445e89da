// `shiin pause`, `resume` and `panic`.
import { readConfig } from "../../base/config.ts";
import { type Home, locateHome } from "../../base/home.ts";
import { plural } from "../../base/text.ts";
import type { Change } from "../../operator/operator.ts";
import { isLatched, setLatch } from "../../state/panic.ts";
import { reportFailure } from "../failure.ts";
import { print, warn } from "../output.ts";

type Switches = typeof import("../../operator/switches.ts");

export async function pause(minutes: number): Promise<void> {
  const until = await flip((switches, project) => switches.startPausing(project, minutes));
  const { enforcedWhileMonitoring } = await import("../../state/monitor.ts");
  print(
    `Paused for ${plural(minutes, "minute")}, until ${new Date(until).toTimeString().slice(0, 5)}, in every project.`,
    `Actions are still decided and recorded, but ${enforcedWhileMonitoring(locateHome())}. \`shiin resume\` ends it sooner.`,
  );
  warnOfPanic(locateHome());
}

export async function resume(): Promise<void> {
  const home = locateHome();
  const wasPaused = await flip((switches, project) => switches.stopPausing(project));
  print(wasPaused ? "The pause has ended." : "Shiin was not paused.");
  if (readConfig(home).mode === "monitor")
    warn(`${home.config} sets mode = "monitor", so policy is still not enforced.`);
  warnOfPanic(home);
}

export async function panic(): Promise<void> {
  setLatch(locateHome());
  print(
    "Every action is now denied, until you run `shiin panic --lift`. What runs in the sandbox ends; other programs go on.",
  );
  try {
    const revoked = await flip((switches, project) => switches.startPanic(project));
    if (revoked > 0) print(`Revoked every grant and open request (${revoked}).`);
  } catch (error) {
    warn("The panic holds. It could not be recorded, and grants will be revoked when you lift it.");
    await reportFailure(error);
  }
  await tellDaemon();
}

export async function liftPanic(): Promise<void> {
  const wasLatched = isLatched(locateHome()) && (await flip((switches, project) => switches.endPanic(project)));
  print(wasLatched ? "Lifted. Policy decides again." : "There was no panic to lift.");
  await tellDaemon();
}

/** So that it notifies at once, and not at the next action. */
async function tellDaemon(): Promise<void> {
  await (await import("../../install/service/refresh.ts")).refreshDaemon(locateHome());
}

function warnOfPanic(home: Home): void {
  if (isLatched(home)) warn("Panic still denies every action. Lift it with `shiin panic --lift`.");
}

/** Loads the database only now, so that a panic latches even if SQLite cannot be loaded. */
async function flip<Result>(choose: (switches: Switches, project: string) => Change<Result>): Promise<Result> {
  const { store, workspace } = (await import("../here.ts")).openHere();
  const change = choose(await import("../../operator/switches.ts"), workspace.project.root);
  return (await import("../change.ts")).makeChange(store, change);
}
