// A policy snapshot: the merged layers as plain data. Its digest is `digestOf(snapshot)`.
import type { ActionRequest, Assurance, DecisionValue, Mode, Task, Usage } from "./action.ts";
import type { Digest } from "./canonical.ts";
import type { ErrorCode, ReasonCode } from "./codes.ts";
import type { HushSpecContext, HushSpecLink, HushSpecOrigin } from "./hushspec.ts";

export const POLICY_SCHEMA = "shiin.policy/v1-draft.2";

export const RISK_SIGNALS = [
  "secret_path",
  "outside_workspace",
  "bulk_delete",
  "destructive_vcs",
  "uncommitted_work",
  "remote_write",
  "privilege_escalation",
  "destructive_tool",
  "host_commands",
  "opaque_command",
] as const;
export type RiskSignal = (typeof RISK_SIGNALS)[number];

/** A secret is never accepted in passing, and what is opaque is accepted by vouching. */
export const ACCEPTABLE_SIGNALS = RISK_SIGNALS.filter((name) => name !== "secret_path" && name !== "opaque_command");

/** `allow` means that the risk stage passes; it authorizes nothing. */
export type RiskSetting = DecisionValue | { decision: DecisionValue; threshold?: number };

/** `personal` is the person's own layer for one project. */
export type LayerName = "built-in" | "team" | "user" | "workspace" | "personal";

export interface Rule {
  id: string;
  effect: DecisionValue;
  action_types?: string[];
  resources?: string[];
  except?: string[];
  commands?: string[];
  hosts?: string[];
  /** What a push updates, or a pull request is opened from. */
  branches?: string[];
  agents?: string[];
  sessions?: string[];
  tasks?: string[];
  /** Allow rules only: signals that do not hold the effects which this rule covers. One set to deny still denies. */
  accepts?: RiskSignal[];
  /** Allow rules only: ids of a preset's pending rules that do not hold the effects which this rule covers. */
  overrides?: string[];
  /** Allow rules only: where commands are confined, those that `commands` names run outside the sandbox. */
  outside?: true;
  reason?: string;
  /** Deny and pending rules only: what the agent is told to do instead. */
  advice?: string;
  /** Where the rule starts in its layer's file. */
  line?: number;
  /** In place of `line`: the preset that the layer has the rule from. */
  preset?: string;
  /** Built-in rules only: match a path that the action names, or a folder that it changes as a whole. */
  reach?: "named" | "tree";
}

/** Which rule a finding comes from. */
export interface RuleRef extends Pick<Rule, "id" | "line" | "preset"> {
  layer: LayerName;
}

export interface Layer {
  name: LayerName;
  digest: Digest;
  rules: Rule[];
}

export interface Capability {
  id: string;
  allow?: true;
  deny?: true;
  action_types: string[];
  agents?: string[];
}

export interface IdentityPolicy {
  /** The known agents. When any is listed, the rest are denied. One that runs from `executables` is attested. */
  agents?: Record<string, { executables?: string[] }>;
  /** Action type pattern to the least assurance that it needs. */
  require?: Record<string, Assurance>;
}

export const ARGUMENT_ROLES = [
  "read",
  "list",
  "search",
  "write",
  "mkdir",
  "delete",
  "move-from",
  "move-to",
  "url",
  "command",
  "sql",
  "content",
] as const;
export type ArgumentRole = (typeof ARGUMENT_ROLES)[number];

/** What one MCP server's tools do with their arguments. */
export interface McpMapping {
  /** The name of a ready mapping, which `tools` adds to. */
  mapping?: "filesystem";
  /** Tool name, then argument name. */
  tools?: Record<string, Record<string, ArgumentRole>>;
  /** Only in a snapshot: the mapped effects are judged, and the call stays as opaque as it is without a mapping. */
  restricts_only?: true;
}

/** The keys of a policy file that name documents, and say how they are enforced. A snapshot keeps them under the first. */
export const DOCUMENTS_KEY = "hushspec";
export const ENFORCEMENT_KEY = "hushspec_enforcement";

/** A HushSpec document that a layer names, with its `extends` chain resolved. */
export interface PolicyDocument {
  layer: LayerName;
  /** As the policy spells it. */
  reference: string;
  /** Every file that the resolution read; they are protected like the policy. */
  files: string[];
  document: unknown;
  /** From root to leaf. Absent without `extends`. */
  chain?: HushSpecLink[];
  /** Present when its layer has a keyring, and the document needed a signature. */
  signature?: DocumentSignature;
  /** Its layer's settings. Only a snapshot has them. */
  enforcement?: DocumentEnforcement;
}

/** A signature that was verified when the document was loaded. */
export interface DocumentSignature {
  key_id: string;
  /** From then on the document denies every action. */
  expires_at?: string;
}

export interface DocumentEnforcement {
  /** The file of public keys, one of which must have signed each document. */
  keyring?: string;
  mode?: "enforce" | "monitor";
  /** Rule path, such as `rules.egress`, to its own mode. */
  overrides?: Record<string, "enforce" | "monitor">;
  /** What `when` conditions and origin profiles see. It wins over whatever a caller sends. */
  context?: HushSpecContext;
  origin?: HushSpecOrigin;
}

/** What the policy says of commands that run inside the sandbox. */
export interface ConfinePolicy {
  /** `allow`: what cannot be read needs no rule there. `rules`: it needs one, as it does outside. */
  opaque?: "allow" | "rules";
  /** Variables that are let in although they look like secrets. A trailing `*` matches any ending. */
  variables?: string[];
}

/** How a team is named to a person whom its policy has stopped. */
export interface TeamRef {
  name?: string;
  contact?: string;
}

export interface PolicySnapshot {
  schema: typeof POLICY_SCHEMA;
  layers: Layer[];
  default: "deny" | "pending";
  capabilities?: Record<string, Capability>;
  risk?: Partial<Record<RiskSignal, RiskSetting>>;
  identity?: IdentityPolicy;
  confine?: ConfinePolicy;
  /** Files of the workspace that the `no-secrets` rule and the `secret_path` signal spare. */
  not_secret?: string[];
  mcp?: Record<string, McpMapping>;
  hushspec?: PolicyDocument[];
  /** No layer grants a capability, so what no restriction objects to passes. The gate never answers that with allow. */
  restricts_only?: true;
  /** The root of a project other than the agent's. Only effects inside it are decided, and `./` means it. */
  within?: string;
  /** The team's layer alone, which is decided beside the merged layers so that none of them can lift its objections. */
  ceiling?: TeamRef & { require_confinement?: true };
}

export interface Diagnostic {
  severity: "error" | "warning";
  code: ErrorCode;
  message: string;
  file: string;
  line: number;
  /** The offending line, as written. */
  text: string;
  fix?: string;
}

export interface PolicyValidation {
  valid: boolean;
  diagnostics: Diagnostic[];
  rules: number;
  risk_signals: number;
  default: "deny" | "pending";
}

/** A policy case. Without `policy` it is decided by the workspace's own. */
export interface TestVector {
  schema: "shiin.test-vector/v1-draft.1";
  id: string;
  name?: string;
  action_request: ActionRequest;
  expected: { decision: DecisionValue; reason: ReasonCode };
  policy?: PolicySnapshot;
  task?: Task | null;
  usage?: Partial<Usage>;
  mode?: Mode;
  now?: string;
}
