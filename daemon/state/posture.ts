import { canonicalJson } from "../../proto/canonical.ts";
import { readPosture, savePosture } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import { type Settlement, STALE, type Stale, settle, type Unsettled } from "./ledger.ts";

/** Settles a verdict and moves the session's posture as one step. Stale when either was out of date. */
export function settleWithPosture(store: Store, unsettled: Unsettled): Settlement | Stale {
  const { terms, situation, verdict } = unsettled;
  const { postures } = verdict;
  if (!postures) return settle(store, unsettled);
  const { places, session } = situation.action;
  return store.durably(() => {
    const saved = readPosture(store, places.root, session);
    if (canonicalJson(saved ?? null) !== canonicalJson(situation.posture ?? null)) return STALE;
    const settlement = settle(store, unsettled);
    if (settlement.kind === "stale") return STALE;
    // A host's own prompt can let the action run without asking again, so it is paid for now.
    const mayRun = verdict.decision === "allow" || (verdict.decision === "pending" && terms.hold === "host-prompt");
    const next =
      mayRun && settlement.kind === "settled" && !terms.preliminary ? postures.posture : postures.postureIfRefused;
    if (next) savePosture(store, places.root, session, next);
    return settlement;
  });
}
