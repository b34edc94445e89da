// What each document made of an action, as a HushSpec receipt.
import { randomUUID } from "node:crypto";
import type { HushSpecReceipt } from "../../../proto/hushspec.ts";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { VERSION } from "../../base/install.ts";
import { inSlices } from "../../base/slices.ts";
import type { Action } from "../../engine/action.ts";
import type { Situation } from "../../engine/verdict.ts";
import type { Disposition } from "../../policy/format.ts";
import { type Checked, checkerOf } from "./enforce.ts";
import { type EvaluatedStep, judgeFor } from "./evaluator/judge.ts";
import { receiptFor, type Stamp } from "./evaluator/receipt.ts";
import { hasLongText, inThread } from "./thread.ts";

/** By action, for as long as that lives. A receipt is made once, so the one that is stored is the one that a caller gets. */
const evaluated = new WeakMap<
  Action,
  Map<PolicyDocument, { step: EvaluatedStep | undefined; receipt?: HushSpecReceipt }>
>();

/** Keeps the steps that the receipts will describe, so that nothing is scanned twice. Returns the rest. */
export function keepSteps(entries: PolicyDocument[], { action }: Situation, { steps, ...answer }: Checked) {
  const known = evaluated.get(action) ?? new Map();
  for (const [index, entry] of entries.entries()) known.set(entry, { step: steps[index] });
  evaluated.set(action, known);
  return answer;
}

export async function receiptsFor(
  entries: PolicyDocument[],
  situation: Situation,
  { confirmed, monitored }: Disposition,
): Promise<HushSpecReceipt[]> {
  const { action, now } = situation;
  // The engine may have answered without asking the documents.
  if (!entries.every((entry) => evaluated.get(action)?.has(entry))) {
    const checking = hasLongText(action) ? inThread(entries, situation) : inSlices(checkerOf(entries)(situation));
    keepSteps(entries, situation, await checking);
  }
  return entries.flatMap((entry) => {
    const kept = evaluated.get(action)?.get(entry);
    if (!kept?.step) return [];
    const { chain, signature, enforcement } = entry;
    const decided = {
      ...judgeFor(entry),
      ...kept.step,
      chain,
      signature,
      mode: enforcement?.mode,
      confirmed,
      monitored,
    };
    const actor = { agent_id: action.agent.id, session_id: action.session };
    kept.receipt ??= receiptFor(decided, stampAt(now ?? new Date().toISOString(), actor));
    return kept.receipt;
  });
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
