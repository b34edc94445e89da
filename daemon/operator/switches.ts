// Pause and panic: two switches over every project. `project` is the one that the operator is in.
import { endPause, pausedUntil, startPause } from "../state/monitor.ts";
import { isLatched, liftLatch } from "../state/panic.ts";
import { secondsAfter } from "../state/transitions.ts";
import { revokeAll } from "./answers.ts";
import { type Change, inEveryProject } from "./operator.ts";

/** The result is when the pause ends. */
export function startPausing(project: string, minutes: number): Change<string> {
  return (store, now) => {
    const until = secondsAfter(now, minutes * 60);
    return {
      result: until,
      ...inEveryProject(store, project, { kind: "pause.started", details: { until } }),
      loosen() {
        startPause(store, until);
        return [];
      },
    };
  };
}

/** The result is whether there was a pause. */
export function stopPausing(project: string): Change<boolean> {
  return (store, now) => {
    const wasPaused = pausedUntil(store, now) !== undefined;
    endPause(store);
    if (!wasPaused) return { result: false, events: [] };
    return { result: true, ...inEveryProject(store, project, { kind: "pause.ended", details: {} }) };
  };
}

/**
 * The part of a panic that needs the database: call `setLatch` first, which needs only the Shiin folder.
 * The result is how many requests and grants ended.
 */
export function startPanic(project: string): Change<number> {
  return (store, now) => {
    const revoked = revokeAll(store, now, "panic");
    const { events, copies } = inEveryProject(store, project, { kind: "panic.started", details: {} });
    return { result: revoked.length, events: [...events, ...revoked], copies };
  };
}

/** The result is whether there was a panic. */
export function endPanic(project: string): Change<boolean> {
  return (store) => {
    if (!isLatched(store.home)) return { result: false, events: [] };
    return {
      result: true,
      ...inEveryProject(store, project, { kind: "panic.lifted", details: {} }),
      // The latch may have been set when the database could not be written, or by a workspace's panic file.
      loosen: (now) => revokeAll(store, now, "panic"),
      finish: () => liftLatch(store.home),
    };
  };
}
