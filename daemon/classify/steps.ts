import { setImmediate } from "node:timers/promises";
import { SLICE_MS } from "../base/slices.ts";
import { tooLargeToExamine } from "./budget.ts";

/** Work that yields where it can be paused. It yields a promise where it must wait, as for git. */
export type Steps<T = void> = Generator<Promise<unknown> | undefined, T, void>;

/** A host stops waiting for its hook, and may then run the action. So it is refused before that, whatever the cause. */
const MAX_WAIT_MS = 25_000;

/** Runs steps in slices. */
export async function runSteps(steps: Steps): Promise<void> {
  const end = performance.now() + MAX_WAIT_MS;
  for (let step = runSlice(steps); !step.done; step = runSlice(steps)) {
    const isInTime = step.value ? await settlesBefore(end, step.value) : await setImmediate(performance.now() < end);
    if (!isInTime) throw tooLargeToExamine(`it has taken over ${MAX_WAIT_MS / 1000} seconds`);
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
