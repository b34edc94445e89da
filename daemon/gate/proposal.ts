// What an entrance hands to the gate.

import type { Mode } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { Proxied } from "../../proto/mcp.ts";
import type { McpOperation, Operation } from "../classify/operation.ts";
import type { Launchable } from "../confine/terms.ts";
import type { ToolSpelling } from "../extensions/mcp/spelling.ts";
import type { CallTerms } from "../state/ledger.ts";
import type { Classified } from "./classify.ts";
import type { Context } from "./context.ts";

export interface Proposal extends CallTerms {
  /** The request's id, where the caller chose one. */
  id?: string;
  host: { name: string; tool?: string };
  actionType: string;
  operations: (Operation | McpOperation)[];
  /** Where the host was started. The workspace is found from here, never from `cwd`. */
  start: string;
  /** Resolves relative paths. Absent means the workspace's root. */
  cwd?: string;
  mode: Mode;
  /** The process that asked, from which the agent's executable is attested. */
  pid?: number;
  /** From a user-level hook: where no policy governs, only built-in protections object. */
  ambient?: boolean;
  /** The policy snapshot that the caller believes is current. */
  snapshot?: Digest;
  /** A digest of what the operations leave out, such as a tool's other arguments. An approved retry must repeat it. */
  context?: Digest;
  /** The arguments of a host's tool that `context` covers, for the approver to read. Never stored. */
  input?: Record<string, unknown>;
  /** The host does not wait for the command to end. */
  background?: boolean;
  /** How long the caller can wait for files to be saved. Absent means a few seconds. */
  patienceMs?: number;
  /** The gate's own note that it has saved the action's files, and is deciding it again. */
  isSaved?: boolean;
  /** The entrance can start this command through the launcher, and so have it confined. */
  launch?: Launchable;
  /** The id of the confined command from which this action comes. */
  parent?: string;
  /** For a call to a door: the classify step, which knows what that command was allowed. */
  door?(proposal: NumberedProposal, context: Context): Promise<Classified>;
  /** Has a host's search skip these, and gives what it then does. Undefined if the host cannot. */
  narrow?(skipped: SkippedPaths, harmlessHooks: readonly string[]): Proposal["operations"] | undefined;
  /** What the search has been narrowed to skip so far. */
  skipped?: SkippedPaths;
  /** How the host made `host.tool` of the names of an MCP server and its tool. */
  spelling?: ToolSpelling;
  /** The MCP proxy is asking, with the tool's definition as the server last listed it. */
  proxied?: Proxied;
  /** What the operations stand for in the language of the policy's documents, where a caller sent that. */
  native?: unknown;
}

/** What a search must leave out. */
export interface SkippedPaths {
  /** As ripgrep takes them. None is tied to the folder that it runs in. */
  globs: string[];
  hasFolders: boolean;
}

export type NumberedProposal = Proposal & { id: string };
