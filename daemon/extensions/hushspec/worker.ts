// The thread that apart.ts starts. It does one job, and ends.
import { parentPort, workerData } from "node:worker_threads";
import { inSlices } from "../../base/slices.ts";
import type { Situation } from "../../engine/verdict.ts";
import { prepare } from "./enforce.ts";
import type { Entry } from "./evaluator/judge.ts";
import { receiptsFor } from "./receipts.ts";

const JOBS = {
  judge: (entries: Entry[], situation: Situation) => inSlices(prepare(entries)(situation)),
  receipts: receiptsFor,
};
export type Jobs = typeof JOBS;

const { name, inputs } = workerData as { name: keyof Jobs; inputs: [Entry[], Situation, boolean] };
const job: (...given: typeof inputs) => Promise<unknown> = JOBS[name];
parentPort?.postMessage(await job(...inputs));
