import { inSlices, type Work } from "../base/slices.ts";

/** Work that yields where it can be paused. It yields a promise where it must wait, as for git. */
export type Steps<T = void> = Generator<Promise<unknown> | undefined, T, void>;

/** Runs steps in slices. Gives up, and returns false, once `deadline` has passed on the `performance.now()` clock. */
export async function runUntil(deadline: number, steps: Steps): Promise<boolean> {
  for (;;) {
    const stop = await inSlices(untilWait(deadline, steps));
    if (typeof stop === "boolean") return stop;
    if (!(await settlesBefore(deadline, stop.waitsFor))) return false;
  }
}

function* untilWait(deadline: number, steps: Steps): Work<boolean | { waitsFor: Promise<unknown> }> {
  for (;;) {
    const step = steps.next();
    if (step.done) return true;
    if (step.value) return { waitsFor: step.value };
    if (performance.now() > deadline) return false;
    yield;
  }
}

function settlesBefore(deadline: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(0, deadline - performance.now()), false);
    promise.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}
