// Native HushSpec actions and receipts, and the messages of `shiin.hushspec.evaluate`.
import type { Decision } from "./action.ts";
import type { Digest } from "./canonical.ts";

export type HushSpecDecision = "allow" | "warn" | "deny";
export type HushSpecMode = "enforce" | "monitor";

/** Where a request came from, as the runtime knows it. */
export interface HushSpecOrigin {
  provider?: string;
  tenant_id?: string;
  space_id?: string;
  space_type?: string;
  visibility?: string;
  external_participants?: boolean;
  tags?: string[];
  sensitivity?: string;
  actor_role?: string;
}

/** What `when` conditions read. */
export interface HushSpecContext {
  user?: Record<string, unknown>;
  deployment?: Record<string, unknown>;
  agent?: Record<string, unknown>;
  session?: Record<string, unknown>;
  request?: Record<string, unknown>;
  custom?: Record<string, unknown>;
  environment?: string;
  counters?: Record<string, number>;
  /** RFC 3339. */
  current_time?: string;
}

export interface HushSpecAction {
  /** `file_read`, `shell_command`, `browser_action` and so on. An unknown type is denied. */
  type: string;
  target?: string;
  /** Scanned and hashed, never recorded. */
  content?: string;
  /** The UTF-8 length of a tool's arguments as canonical JSON. */
  args_size?: number;
  url?: string;
  network?: boolean;
  timeout_ms?: number;
  origin?: HushSpecOrigin;
  posture?: { current?: string; signal?: string };
  context?: HushSpecContext;
}

export interface HushSpecResult {
  decision: HushSpecDecision;
  matched_rule?: string;
  reason?: string;
  origin_profile?: string;
  posture?: { current: string; next: string };
}

export interface HushSpecTraceEntry {
  rule_block: string;
  outcome: HushSpecDecision | "skip";
  evaluated: boolean;
  rule_path?: string;
  reason?: string;
}

export interface HushSpecDetection {
  detector_id: string;
  category: string;
  score: number;
  level: "none" | "low" | "suspicious" | "high" | "critical";
  matched: boolean;
}

/** One document of an `extends` chain, hashed alone. */
export interface HushSpecLink {
  source: string;
  content_hash: Digest;
}

export interface HushSpecReceipt extends HushSpecResult {
  receipt_version: "0.2";
  receipt_id: string;
  timestamp: string;
  time_source: "system" | "monotonic_adjusted" | "trusted" | "unknown";
  actor?: { agent_id?: string; session_id?: string; principal?: string; runtime?: string };
  policy: {
    content_hash: Digest;
    spec_version: string;
    name?: string;
    version?: number;
    extends_chain?: HushSpecLink[];
    /** Present when the policy requires signatures. */
    signature?: { verified: boolean; key_id?: string; reason?: string };
  };
  action: Pick<HushSpecAction, "type" | "target" | "args_size" | "origin" | "context"> & {
    content_hash?: Digest;
    content_size?: number;
  };
  rule_trace: HushSpecTraceEntry[];
  detection_trace?: HushSpecDetection[];
  enforcement: { mode: HushSpecMode; outcome: "allowed" | "confirmed" | "blocked" | "would_block" };
}

/** The parameters of `shiin.hushspec.evaluate`. */
export interface HushSpecRequest {
  /** A version 4 UUID, new for each attempt. Absent, the daemon makes one. */
  id?: string;
  /** The workspace, or a folder inside it. Absolute. */
  workspace: string;
  agent: string;
  /** Posture and budgets are kept per session. */
  session: string;
  /** The daemon supplies the posture's state, and the context's time, counters, agent, session and request. */
  action: HushSpecAction;
  /** No approver can be reached, so pending is a deny. */
  unattended?: boolean;
  /** While an approver is attached, wait for the answer to a pending decision. */
  wait?: boolean;
}

/** The result of `shiin.hushspec.evaluate`. */
export interface HushSpecResponse {
  /** From the whole policy. A runtime acts only on its allow. */
  decision: Decision;
  /** What each trusted document made of the action as sent. Empty after a panic or a failure. */
  receipts: HushSpecReceipt[];
}
