// What an entrance hands to the gate, and what it gets back.
import type { ActionRequest, Decision, Mode } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { ShiinError } from "../../proto/codes.ts";
import type { Proxied } from "../../proto/mcp.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import type { McpOperation, Operation } from "../classify/operation.ts";
import type { Action } from "../engine/action.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";

export interface Proposal {
  /** The request's id, where the caller chose one. */
  id?: string;
  agent: string;
  session: string;
  host: { name: string; tool?: string };
  actionType: string;
  operations: (Operation | McpOperation)[];
  /** Where the host was started. The workspace is found from here, never from `cwd`. */
  start: string;
  /** Resolves relative paths. Absent means the workspace's root. */
  cwd?: string;
  mode: Mode;
  /** How a pending decision reaches a person: as a ticket, through the host's own prompt, or not at all. */
  hold: "ticket" | "host-prompt" | "none";
  /** The host's id for the call, which ties a `host-prompt` hold to its after-tool event. */
  callId?: string;
  /** The process that asked, from which the agent's executable is attested. */
  pid?: number;
  /** From a user-level hook: where no policy governs, only built-in protections object. */
  ambient?: boolean;
  /** The policy snapshot that the caller believes is current. */
  snapshot?: Digest;
  /** A digest of the caller's own context, which a retry must repeat. */
  context?: Digest;
  /** The arguments of a host's tool that `context` covers, for the approver to read. Never stored. */
  input?: Record<string, unknown>;
  /** The MCP proxy is asking, with the tool's definition as the server last listed it. */
  proxied?: Proxied;
  /** What the operations stand for in the language of the policy's documents, where a caller sent that. */
  native?: unknown;
  /** The host will send this action again at a later event. It is decided and recorded, but spends nothing. */
  rehearsal?: boolean;
  /** The operator denied it while the caller waited, which stands even if its effects have changed since. */
  refused?: boolean;
}

export interface Outcome {
  decision: Decision;
  /**
   * The entrance must raise no objection and grant nothing, whatever the decision: monitor mode,
   * a folder that was never set up, or a call that another gate decides.
   */
  standAside: boolean;
  /** For the person only: why it was refused or held, or that the policy file is not the trusted one. */
  notice?: string;
  /** The cause of `deny.failure`. */
  failure?: ShiinError;
  /** Absent when the action was not evaluated. */
  judged?: { action: Action; request: ActionRequest; verdict: Verdict; situation: Situation; snapshot: PolicySnapshot };
}
