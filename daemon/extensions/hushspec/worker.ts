// The thread that thread.ts starts. It does one job, and ends.

import { parentPort, workerData } from "node:worker_threads";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { inSlices } from "../../base/slices.ts";
import type { Situation } from "../../engine/verdict.ts";
import { checkerOf } from "./enforce.ts";
import { receiptsFor } from "./receipts.ts";

const JOBS = {
  check: (entries: PolicyDocument[], situation: Situation) => inSlices(checkerOf(entries)(situation)),
  receipts: receiptsFor,
};
export type Jobs = typeof JOBS;

const { name, inputs } = workerData as { name: keyof Jobs; inputs: [PolicyDocument[], Situation, boolean] };
const job: (...given: typeof inputs) => Promise<unknown> = JOBS[name];
parentPort?.postMessage(await job(...inputs));
