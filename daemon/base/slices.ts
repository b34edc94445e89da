import { setImmediate } from "node:timers/promises";

/** Synchronous work that yields wherever it could be paused. */
export type Work<T> = Generator<void, T, void>;

export const SLICE_MS = 4;

/** Runs work to its end, letting other callers through every few milliseconds. Short work never waits. */
export async function inSlices<T>(work: Work<T>): Promise<T> {
  let sliceEnd = performance.now() + SLICE_MS;
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}

/** Lets long work say how far it is. The text is made only if it will be shown. */
export type ShowStatus = (status: () => string) => void;
