// The thread that thread.ts starts. It checks one action, and ends.

import { parentPort, workerData } from "node:worker_threads";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { inSlices } from "../../base/slices.ts";
import type { Situation } from "../../engine/verdict.ts";
import { checkerOf } from "./enforce.ts";

const { entries, situation } = workerData as { entries: PolicyDocument[]; situation: Situation };
parentPort?.postMessage(await inSlices(checkerOf(entries)(situation)));
