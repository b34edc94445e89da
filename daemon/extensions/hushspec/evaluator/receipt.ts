import { sha256 } from "../../../../proto/canonical.ts";
import type { HushSpecAction, HushSpecLink, HushSpecMode, HushSpecReceipt } from "../../../../proto/hushspec.ts";
import type { DocumentSignature } from "../../../../proto/policy.ts";
import { contentHash, type Document } from "./document.ts";
import type { Evaluation } from "./evaluate.ts";
import { memoized } from "./matching.ts";
import { weightiest } from "./modes.ts";

export type Stamp = Pick<HushSpecReceipt, "receipt_id" | "timestamp" | "time_source" | "actor">;

export interface Decided {
  document: Document;
  /** From root to leaf. Absent without `extends`. */
  chain?: HushSpecLink[];
  signature?: DocumentSignature;
  action: HushSpecAction;
  evaluation: Evaluation;
  /** The mode to report when no rule objected. */
  mode?: HushSpecMode;
  /** A person approved the warn. */
  confirmed?: boolean;
  /** Shiin as a whole enforced nothing. */
  monitored?: boolean;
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
      signature: decided.signature && signatureStatus(decided.signature, stamp.timestamp),
    },
    action: { type, target, ...measured, args_size, origin: filled(origin), context: filled(context) },
    ...evaluation.result,
    rule_trace: evaluation.trace,
    detection_trace: evaluation.detections,
    enforcement: enforcementOf(decided),
  };
}

function signatureStatus({ key_id, expires_at }: DocumentSignature, timestamp: string) {
  const hasExpired = expires_at !== undefined && Date.parse(timestamp) >= Date.parse(expires_at);
  return { verified: !hasExpired, key_id, ...(hasExpired && { reason: "expired" }) };
}

/** Without the members that are empty, and undefined if that leaves none. */
function filled<Members extends object>(members: Members | undefined): Members | undefined {
  const isEmpty = (value: unknown) =>
    value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
  const kept = Object.entries(members ?? {}).filter(([, value]) => !isEmpty(value));
  return kept.length > 0 ? (Object.fromEntries(kept) as Members) : undefined;
}

function enforcementOf({
  evaluation,
  mode = "enforce",
  confirmed,
  monitored,
}: Decided): HushSpecReceipt["enforcement"] {
  const objection = weightiest(evaluation.objections);
  if (!objection) return { mode: monitored ? "monitor" : mode, outcome: "allowed" };
  if (monitored || objection.mode === "monitor") return { mode: "monitor", outcome: "would_block" };
  return { mode: "enforce", outcome: confirmed && objection.decision === "warn" ? "confirmed" : "blocked" };
}
