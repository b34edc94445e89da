// What the MCP proxy and the daemon say to each other. schemas/mcp-*.schema.json hold the same shapes.
import type { Mode } from "./action.ts";

/** The agent of a proxy that was not told which one it serves. */
export const DEFAULT_MCP_AGENT = "mcp-client";

/** Who is asking: all from the proxy's configuration, none of it from the MCP client or server. */
export interface McpCaller {
  /** The operator's name for the server. */
  server: string;
  /** The absolute folder from which the workspace is found. */
  workspace: string;
  agent: string;
}

/** Params of `shiin.mcp.observe`: tool definitions as the server listed them. */
export interface McpObservation extends McpCaller, Pick<Proxied, "folders"> {
  tools: ToolDefinition[];
}

/** Params of `shiin.mcp.exchange`: an HTTP request that the daemon sends, with its token, to a server signed in to. */
export interface McpExchange {
  url: string;
  /** The address for messages that an HTTP+SSE server has named. */
  target?: string | undefined;
  method: "GET" | "POST" | "DELETE";
  headers: Record<string, string>;
  /** One JSON-RPC message. */
  body?: string | undefined;
  timeout_ms: number;
}

/** The result of `shiin.mcp.exchange`. On the same connection, `shiin.mcp.read` then gives the body piece by piece. */
export interface McpReplyHead {
  status: number;
  headers: Record<string, string>;
}

/** Params of `shiin.mcp.evaluate`, whose result is an Enforcement. */
export interface McpRequest extends McpCaller, Proxied {
  id: string;
  session: string;
  mode: Mode;
  /** Where the server was started. */
  cwd: string;
  call: { tool: string; arguments?: unknown } | { uri: string };
  /** The server is set up for every project. Where no policy governs, only restrictions object. */
  ambient?: boolean;
  /** How long a pending call may wait for an attached approver. */
  wait_ms?: number;
  /** The id of an approved call that the server answered with a question. This round then needs no new approval. */
  continues?: string;
}

/** What only the proxy can know about a call. */
export interface Proxied {
  /** The tool as the server last listed it. */
  definition?: unknown;
  /** Every folder that the server was given, on its command line or as a root. Absent when they are not all known. */
  folders?: string[];
}

export interface ToolDefinition {
  name: string;
  [field: string]: unknown;
}

/** A server's segment holds no dot, so no two pairs of server and tool share an action type. */
export function toolActionType(server: string, tool: string): string {
  return `mcp.tool.${escaped(server, /[^\w-]/g)}.${escaped(tool, /[^\w.-]/g)}`;
}

export function resourceActionType(server: string): string {
  return `mcp.resource.${escaped(server, /[^\w-]/g)}`;
}

function escaped(name: string, unsafe: RegExp): string {
  return name.replace(unsafe, (char) => {
    const hex = char.charCodeAt(0).toString(16).toUpperCase();
    return hex.length <= 2 ? `%${hex.padStart(2, "0")}` : `%u${hex.padStart(4, "0")}`;
  });
}

/** The form in which two keys are the same to a JSON decoder that ignores case, as Go's does. */
export function foldKey(key: string): string {
  return key.toUpperCase().toLowerCase();
}
