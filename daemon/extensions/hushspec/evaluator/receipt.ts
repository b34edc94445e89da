import { sha256 } from "../../../../proto/canonical.ts";
import type { HushSpecAction, HushSpecLink, HushSpecMode, HushSpecReceipt } from "../../../../proto/hushspec.ts";
import { contentHash, type Document } from "./document.ts";
import type { Evaluation } from "./evaluate.ts";
import { memoized } from "./matching.ts";
import { weightiest } from "./modes.ts";

export type Stamp = Pick<HushSpecReceipt, "receipt_id" | "timestamp" | "time_source" | "actor">;

export interface Decided {
  document: Document;
  /** From root to leaf. Absent without `extends`. */
  chain?: HushSpecLink[];
  action: HushSpecAction;
  evaluation: Evaluation;
  /** The mode to report when no rule objected. */
  mode?: HushSpecMode;
  /** A person approved the warn. */
  confirmed?: boolean;
}

const hashOf = memoized((document: Document) => contentHash(document));

/** A receipt holds the content's hash and size, never the content. */
export function receiptFor(decided: Decided, stamp: Stamp): HushSpecReceipt {
  const { document, evaluation } = decided;
  const { type, target, content, args_size, origin, context } = decided.action;
  const measured = content !== undefined && { content_hash: sha256(content), content_size: Buffer.byteLength(content) };
  return {
    receipt_version: "0.2",
    ...stamp,
    policy: {
      content_hash: hashOf(document),
      spec_version: document.hushspec,
      name: document.name,
      version: document.metadata?.policy_version,
      extends_chain: decided.chain,
    },
    action: { type, target, ...measured, args_size, origin, context },
    ...evaluation.result,
    rule_trace: evaluation.trace,
    detection_trace: evaluation.detections,
    enforcement: enforcementOf(decided),
  };
}

function enforcementOf({ evaluation, mode = "enforce", confirmed }: Decided): HushSpecReceipt["enforcement"] {
  const objection = weightiest(evaluation.objections);
  if (!objection) return { mode, outcome: "allowed" };
  if (objection.mode === "monitor") return { mode: "monitor", outcome: "would_block" };
  return { mode: "enforce", outcome: confirmed && objection.decision === "warn" ? "confirmed" : "blocked" };
}
