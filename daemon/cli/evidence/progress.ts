import type { ShowStatus } from "../../base/slices.ts";

const INTERVAL_MS = 250;

/** Runs long work, and shows its status on a terminal once it takes long enough to notice. */
export async function withStatus<T>(work: (show: ShowStatus) => T | Promise<T>): Promise<T> {
  let next = performance.now() + INTERVAL_MS;
  let shown = false;
  try {
    return await work((status) => {
      if (!process.stderr.isTTY || performance.now() < next) return;
      next = performance.now() + INTERVAL_MS;
      shown = true;
      process.stderr.write(`\r${status()}\u001b[K`);
    });
  } finally {
    if (shown) process.stderr.write("\r\u001b[K");
  }
}
