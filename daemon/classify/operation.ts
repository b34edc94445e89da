import type { RequestEffect } from "../../proto/action.ts";
import type { RiskSignal } from "../../proto/policy.ts";

/**
 * What an entrance says an action would do, in no host's terms. Paths are as the agent spelt them:
 * relative ones resolve against the call's directory, and a leading `~` is the home folder.
 */
export type Operation =
  | { op: "shell"; command: string; cwd?: string }
  /** A program started with these arguments and no shell. */
  | { op: "exec"; argv: string[] }
  | { op: "read"; path: string }
  /** Names only. With `pattern`, a glob below `path` (which may itself be absolute or climb out). */
  | { op: "list"; path: string; pattern?: string }
  /** Reads a file, or every file under a folder that passes the filters, as ripgrep applies them. */
  | { op: "search"; path: string; globs?: string[]; type?: string; hidden?: boolean; ignored?: boolean }
  /**
   * `fs.write`, or `fs.create` where nothing exists yet. `edit` changes part of a file, and so reads it too.
   * With the text that it `replaced`, it is a patch.
   */
  | { op: "write"; path: string; content?: string; edit?: boolean; replaced?: string }
  | { op: "mkdir"; path: string }
  /** A file, or a folder with all under it. */
  | { op: "delete"; path: string }
  | { op: "move"; from: string; to: string }
  /** The `*** Begin Patch` format of `apply_patch`. */
  | { op: "patch"; text: string }
  | { op: "fetch"; url: string; method?: string }
  /** `host` may name a port. The two facts are the daemon's own, about a connection from the sandbox. */
  | { op: "connect"; host: string; registry?: boolean; ownServer?: boolean }
  | { op: "sql"; text: string }
  /** A host's to-do lists, questions and subagents: `agent.internal`. */
  | { op: "internal"; name: string }
  /** A tool known only by name, opaque unless `described` by the operations beside it. `digest` covers its arguments. */
  | { op: "tool"; actionType: string; digest: string; described?: boolean; signals?: RiskSignal[] }
  /** Something whose effects cannot be known. No rule covers it. */
  | { op: "unknown"; actionType: string; why: string }
  /** Effects that an outside caller listed. They are completed, and may only get stricter. */
  | { op: "given"; actionType: string; effects: RequestEffect[] };

/** A call to an MCP server, which policy may map to operations. `scope` is where the host found the server. */
export type McpOperation =
  | { op: "mcp-call"; server: string; tool: string; arguments: unknown; scope?: string }
  | { op: "mcp-read"; server: string; uri: string; scope?: string };
