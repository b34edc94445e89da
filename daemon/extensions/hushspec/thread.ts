// A regex match cannot be paused, so long texts are scanned in a worker thread, where they stall no other caller.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { installedFile } from "../../base/install.ts";
import type { Action } from "../../engine/action.ts";
import type { Situation } from "../../engine/verdict.ts";
import type { Checked } from "./enforce.ts";

const LONG_TEXT = 256 * 1024;
/** Shorter than the daemon's heartbeats last, so that the caller is told why. */
const SCAN_SECONDS = 7;

export function hasLongText({ contents = [], effects, call }: Action): boolean {
  let length = JSON.stringify(call ?? {}).length;
  for (const { text } of contents) length += text.length;
  for (const { value, swept } of effects) if (!swept) length += value.length;
  return length > LONG_TEXT;
}

/** Checks an action in a new thread, and gives up at the time limit. */
export async function inThread(entries: PolicyDocument[], situation: Situation): Promise<Checked> {
  const worker = new Worker(installedFile("dist/hushspec-worker.js"), {
    workerData: { entries, situation },
    execArgv: [],
  });
  const signal = AbortSignal.timeout(SCAN_SECONDS * 1000);
  try {
    const [answer] = await once(worker, "message", { signal });
    return answer;
  } catch (cause) {
    if (!signal.aborted) throw cause;
    const problem = `The HushSpec documents could not scan its text within the limit of ${SCAN_SECONDS} s.`;
    throw new ShiinError(Code.tooLarge, problem, { remedy: "Split it into smaller parts.", cause });
  } finally {
    await worker.terminate();
  }
}
