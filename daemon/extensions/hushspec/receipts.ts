import { randomUUID } from "node:crypto";
import type { HushSpecReceipt } from "../../../proto/hushspec.ts";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { VERSION } from "../../base/install.ts";
import { inSlices } from "../../base/slices.ts";
import type { Situation } from "../../engine/verdict.ts";
import { judgeFor, judgeSteps } from "./evaluator/judge.ts";
import { receiptFor, type Stamp } from "./evaluator/receipt.ts";
import { nativeActionOf } from "./evaluator/steps.ts";

/** One for each document: its answer to the native action as sent, in the situation that the gate decided. */
export async function receiptsFor(
  entries: PolicyDocument[],
  situation: Situation,
  confirmed: boolean,
): Promise<HushSpecReceipt[]> {
  const { agent, session } = situation.action;
  const native = nativeActionOf(situation.action);
  if (!native) return [];
  const receipts: HushSpecReceipt[] = [];
  for (const judge of entries.map(judgeFor)) {
    const { last } = await inSlices(judgeSteps(judge, [{ action: native, spends: true }], situation));
    const { chain, enforcement } = judge.entry;
    const stamp = stampAt(situation.now ?? new Date().toISOString(), { agent_id: agent.id, session_id: session });
    if (last) receipts.push(receiptFor({ ...judge, ...last, chain, mode: enforcement?.mode, confirmed }, stamp));
  }
  return receipts;
}

/** The id, time and actor of a receipt. The id is a UUIDv7: the time in milliseconds, then random bits. */
export function stampAt(timestamp: string, actor?: Stamp["actor"]): Stamp {
  const time = Date.parse(timestamp).toString(16).padStart(12, "0");
  return {
    receipt_id: `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`,
    timestamp,
    time_source: "system",
    actor: { ...actor, runtime: `shiin/${VERSION}` },
  };
}
