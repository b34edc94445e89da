// An action request and its decision. schemas/ holds the same shapes as JSON Schema.
import type { Digest } from "./canonical.ts";
import type { ReasonCode } from "./codes.ts";

export const ACTION_REQUEST_SCHEMA = "shiin.action-request/v1-draft.1";
export const DECISION_SCHEMA = "shiin.decision/v1-draft.1";

/** The fixed action types. `mcp.tool.<server>.<tool>`, `mcp.resource.<server>` and `x-<host>.<tool>` are open-ended. */
export const ACTION_TYPES = [
  "fs.read",
  "fs.list",
  "fs.write",
  "fs.create",
  "fs.delete",
  "fs.move",
  "fs.chmod",
  "shell.exec",
  "net.connect",
  "net.fetch",
  "db.query",
  "db.mutate",
  "db.schema_change",
  "agent.internal",
] as const;

/** Weakest first. */
export const ASSURANCE_LEVELS = ["asserted", "attested-local", "attested-os-user", "attested-crypto"] as const;
export type Assurance = (typeof ASSURANCE_LEVELS)[number];

export type Confidence = "exact" | "inferred" | "opaque";
export type DecisionValue = "allow" | "deny" | "pending";
export type Mode = "attended" | "unattended";
export type Stage = "identity" | "capability" | "policy" | "intent" | "risk";

export interface AgentIdentity {
  id: string;
  assurance: Assurance;
}

export interface RequestEffect {
  /** `path`, `command`, `url`, `host`, `sql` and `count` are understood; any other label is carried as it is. */
  kind: string;
  value: string;
  confidence: Confidence;
  /** Absent means the request's own. */
  action_type?: string;
}

export interface ActionRequest {
  schema: typeof ACTION_REQUEST_SCHEMA;
  id: string;
  session: string;
  agent: AgentIdentity;
  action_type: string;
  effects: RequestEffect[];
  task?: string | null;
  workspace: { root: string; vcs?: string };
  policy_snapshot: Digest;
  host: { name: string; tool?: string; payload?: Record<string, unknown> | null };
}

export interface TraceEntry {
  stage: Stage;
  result: DecisionValue | "pass";
  reason: string;
}

export type Resolution = "allow_once" | "allow_always" | "deny";

export interface ApprovalRequest {
  schema: "shiin.approval-protocol/v1-draft.1";
  request_id: string;
  decision: "pending";
  reason: ReasonCode;
  message: string;
  ticket: string;
  created_at: string;
  expires_at: string;
  resolution: Resolution | null;
}

export interface Decision {
  schema: typeof DECISION_SCHEMA;
  request_id: string;
  decision: DecisionValue;
  reason: ReasonCode;
  /** For the agent: a fixed sentence that names no rule, path or code. */
  message: string;
  trace?: TraceEntry[] | null;
  approval?: ApprovalRequest | null;
}

export interface Usage {
  files_written: number;
  files_deleted: number;
  commands: number;
}

export interface Task {
  id: string;
  description?: string;
  scope?: { paths?: string[] };
  forbid?: { action_types?: string[] };
  allow?: { hosts?: string[] };
  limits?: Partial<Usage>;
  require_pending_for?: string[];
  expires_at?: string;
}

export interface GrantScope {
  agent: string;
  /** Exact action types. */
  action_types: string[];
  /** A glob for every path effect. Only `*` also covers effects that are not paths, unless `commands` or `hosts` do. */
  resource: string;
  workspace: string;
  /** Narrows the grant to effects of these commands. */
  commands?: string[];
  /** Narrows the grant's network effects to these hosts. */
  hosts?: string[];
  /** Narrows the grant's pushes and pull requests to these branches. */
  branches?: string[];
  /** Narrows the grant to actions that raise no risk signal but these. */
  signals?: string[];
}

/** Bound to the session, task and policy snapshot of the request that it answered. */
export type Grant = {
  id: string;
  ticket: string;
  session: string;
  task: string | null;
  policy_snapshot: Digest;
  created_at: string;
  expires_at: string;
} & (
  | {
      kind: "single-use";
      binding: Digest;
      /** The snapshot that `binding` was made under, where `shiin allow` has since carried the grant to another. */
      bound_under?: Digest;
    }
  | { kind: "scoped"; scope: GrantScope }
);
