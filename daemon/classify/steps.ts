import { setImmediate } from "node:timers/promises";
import { SLICE_MS } from "../base/slices.ts";
import type { Clock } from "./clock.ts";

/** Work that yields where it can be paused. It yields a promise where it must wait, as for git. */
export type Steps<T = void> = Generator<Promise<unknown> | undefined, T, void>;

/** However little of it was the action's own, no caller is kept waiting for longer. */
const MAX_WAIT_MS = 25_000;

/** Runs steps in slices. Gives up, and returns false, once `deadline` has passed on `clock`. */
export async function runUntil(clock: Clock, deadline: number, steps: Steps): Promise<boolean> {
  const end = performance.now() + MAX_WAIT_MS;
  for (;;) {
    const step = clock.time(() => runSlice(steps));
    if (step.done) return true;
    if (clock.now() > deadline || performance.now() > end) return false;
    if (!step.value) await setImmediate();
    else if (!(await settlesBefore(end, step.value))) return false;
  }
}

function runSlice(steps: Steps): ReturnType<Steps["next"]> {
  const end = performance.now() + SLICE_MS;
  for (;;) {
    const step = steps.next();
    if (step.done || step.value || performance.now() >= end) return step;
  }
}

function settlesBefore(deadline: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(0, deadline - performance.now()), false);
    promise.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}
