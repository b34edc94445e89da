import { canonicalJson } from "../../proto/canonical.ts";
import { readPosture, savePosture } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import { type Judged, type Settlement, settle } from "./ledger.ts";

/** Settles a verdict and moves the session's posture as one step. Undefined when either was out of date. */
export function settleWithPosture(store: Store, judged: Judged): Settlement | undefined {
  const { proposal, situation, verdict } = judged;
  const { postures } = verdict;
  if (!postures) return settle(store, judged);
  const { places, session } = situation.action;
  return store.durably(() => {
    const saved = readPosture(store, places.root, session);
    if (canonicalJson(saved ?? null) !== canonicalJson(situation.posture ?? null)) return undefined;
    const settlement = settle(store, judged);
    if (!settlement) return undefined;
    // A host's own prompt can let the action run without asking again, so it is paid for now.
    const mayRun = verdict.decision === "allow" || (verdict.decision === "pending" && proposal.hold === "host-prompt");
    const next = mayRun && !settlement.refused && !proposal.rehearsal ? postures.posture : postures.postureIfRefused;
    if (next) savePosture(store, places.root, session, next);
    return settlement;
  });
}
