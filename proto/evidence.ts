// The audit log's events, and the signed documents beside it. schemas/ holds the same shapes as JSON Schema.
import type { AgentIdentity, Confidence, DecisionValue, Stage } from "./action.ts";
import type { Digest } from "./canonical.ts";
import type { ErrorCode, ReasonCode } from "./codes.ts";
import type { LayerName, RiskSignal, TeamRef } from "./policy.ts";

export const AUDIT_EVENT_SCHEMA = "shiin.audit-event/v1-draft.2";
export const RECEIPT_SCHEMA = "shiin.receipt/v1-draft.3";
export const CHECKPOINT_SCHEMA = "shiin.checkpoint/v1-draft.1";
export const ENCRYPTED_REPLAY_SCHEMA = "shiin.replay-encrypted/v1-draft.1";
export const PUBLIC_KEY_SCHEMA = "shiin.public-key/v1-draft.1";

/** An effect with everything that could be a secret left out. */
export interface LoggedEffect {
  kind: string;
  action_type: string;
  confidence: Confidence;
  /** Only paths, counts, and the number of `swept` files. A part of a path that looks like a credential is replaced by `…`. */
  value?: string;
  /** Of the whole value, whenever `value` does not show all of it. */
  value_digest?: Digest;
  host?: string;
  /** Of a connection. */
  port?: number;
  /** The command's own, or those of the command that has this effect. */
  program?: string;
  subcommand?: string;
  signals?: RiskSignal[];
}

export interface LoggedFinding {
  stage: Stage;
  result: DecisionValue | "uncovered";
  cause: string;
  detail: string;
  rule?: { id: string; layer: LayerName; line?: number; preset?: string };
  team?: TeamRef;
  effects: LoggedEffect[];
  effects_omitted?: number;
}

export interface RequestPayload {
  /** Of the whole action request. A receipt's `request_digest` is the same. */
  digest: Digest;
  action_type: string;
  agent: AgentIdentity;
  session: string;
  task: string | null;
  host: { name: string; tool?: string };
  workspace: string;
  policy_snapshot: Digest;
  effects: LoggedEffect[];
  effects_omitted?: number;
  /** What its pushes update, and its pull requests are opened from. `?` is a branch that could not be told. */
  branches?: string[];
  /** The request id of the confined command from which this action came. */
  parent?: string;
}

export interface DecisionPayload {
  /** Of the whole decision. */
  digest: Digest;
  policy_snapshot: Digest;
  stage?: Stage;
  /** Those that decided come first. */
  findings?: LoggedFinding[];
  findings_omitted?: number;
  grant?: string;
  ticket?: string;
  failure?: { code: ErrorCode; message: string; remedy?: string };
  panic?: true;
  /** Monitor mode: recorded, but not enforced. */
  monitored?: true;
  /** Where a shell line runs if it is allowed. Absent when the call cannot be confined. */
  sandbox?: "inside" | "outside";
  outside_because?: string;
  /** Of the team's bundle that was in force. */
  team_version?: number;
}

/** Identifiers only. */
export type DetailsPayload = { digest: Digest } & Record<string, string | number | boolean | null>;

/** Shiin's own act: it dropped a torn last line, set a broken log aside, or deleted old segments. Logs of 0.1.0 also note tasks this way. */
export type MaintenancePayload = DetailsPayload & {
  action_type:
    | "shiin.audit.recover"
    | "shiin.audit.repair"
    | "shiin.audit.prune"
    | "shiin.task.start"
    | "shiin.task.end";
};

/** The events that say what changed. One that an operator caused has an `actor`. */
export const TRANSITION_KINDS = [
  "approval.requested",
  "approval.resolved",
  "grant.created",
  "grant.used",
  "grant.revoked",
  "task.started",
  "task.widened",
  "task.ended",
  "pause.started",
  "pause.ended",
  "panic.started",
  "panic.lifted",
  "policy.trusted",
  "policy.amended",
  "policy.untrusted",
  "tool.accepted",
  "mcp.login",
  "mcp.logout",
  "posture.changed",
  "passphrase.set",
  "database.reset",
  "change.failed",
  "files.changed",
  "files.undone",
  "file.set_aside",
  "team.joined",
  "team.updated",
  "team.left",
  "registry.added",
  "device.paired",
  "device.removed",
  "device.away",
] as const;

export type TransitionKind = (typeof TRANSITION_KINDS)[number];

export interface RequestBody {
  kind: "request.received";
  request_id: string;
  payload: RequestPayload;
}

export interface DecisionBody {
  kind: "decision.made";
  request_id: string;
  decision: DecisionValue;
  reason: ReasonCode;
  payload: DecisionPayload;
}

/** What an event says, before it has a place in a chain. */
export type EventBody =
  | RequestBody
  | DecisionBody
  | { kind: TransitionKind; request_id?: string; payload: DetailsPayload }
  | { kind: "request.received"; request_id?: undefined; payload: MaintenancePayload };

export type AuditEvent<Body extends EventBody = EventBody> = Body & {
  schema: typeof AUDIT_EVENT_SCHEMA;
  id: string;
  timestamp: string;
  /** From 1. */
  seq: number;
  prev: Digest;
  /** The digest of the event's canonical JSON, without this member. */
  self: Digest;
};

/** A DSSE envelope with one Ed25519 signature. `payload` and `sig` are base64. */
export interface Envelope {
  payloadType: string;
  payload: string;
  signatures: [{ keyid: Digest; sig: string }];
}

export const PAYLOAD_TYPES = {
  receipt: "application/vnd.shiin.receipt+json",
  checkpoint: "application/vnd.shiin.checkpoint+json",
  "encrypted-replay": "application/vnd.shiin.encrypted-replay+json",
} as const;

export interface Receipt {
  schema: typeof RECEIPT_SCHEMA;
  key_id: Digest;
  request_id: string;
  decision: DecisionValue;
  reason: ReasonCode;
  policy_snapshot: Digest;
  request_digest: Digest;
  signed_at: string;
}

export interface Checkpoint {
  schema: typeof CHECKPOINT_SCHEMA;
  key_id: Digest;
  /** Zero is the empty log. */
  seq: number;
  head: Digest;
  signed_at: string;
}

export interface EncryptedReplay {
  schema: typeof ENCRYPTED_REPLAY_SCHEMA;
  /** Of the replay key, not of the key that signs the envelope. */
  key_id: Digest;
  request_id: string;
  nonce: string;
  ciphertext: string;
}

export interface PublicKey {
  schema: typeof PUBLIC_KEY_SCHEMA;
  /** The digest of the key's 32 bytes. */
  key_id: Digest;
  algorithm: "ed25519";
  /** The 32 bytes, in base64. */
  public_key: string;
  created_at: string;
}

/** What an envelope can hold, by the name of its schema. */
export interface SignedPayloads {
  receipt: Receipt;
  checkpoint: Checkpoint;
  "encrypted-replay": EncryptedReplay;
}
