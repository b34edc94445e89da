// A message from the client. It is relayed only if the server cannot read it otherwise than we do.
import { isUtf8 } from "node:buffer";
import { isRecord } from "../../proto/canonical.ts";
import { foldKey, type McpRequest } from "../../proto/mcp.ts";
import { onOneLine, scanJson } from "./json.ts";

export type Id = string | number;

export interface Message {
  /** What the server is sent. */
  bytes: Buffer;
  id?: Id | undefined;
  /** The id as JSON, with every digit that the client wrote. */
  idJson: string;
  /** Absent in a response to the server. */
  method?: string | undefined;
  params: Record<string, unknown>;
  result?: unknown;
  /** What the daemon must decide first. */
  call?: McpRequest["call"] | undefined;
}

export interface Rejection {
  idJson: string;
  code: number;
  message: string;
}

export const RPC_ERRORS = {
  parse: -32700,
  invalidRequest: -32600,
  invalidParams: -32602,
  server: -32603,
  /** Outside the range that JSON-RPC and MCP reserve. */
  notAllowed: -31403,
} as const;

const ENVELOPE_KEYS = ["jsonrpc", "id", "method", "params", "result", "error"];
const CALL_KEYS = ["name", "arguments", "uri"];
const GATED_METHODS = ["tools/call", "resources/read"];

export function readMessage(line: Buffer): Message | Rejection {
  const text = line.toString();
  const value = isUtf8(line) ? parseJson(text) : undefined;
  if (value === undefined) return { idJson: "null", code: RPC_ERRORS.parse, message: "The line is not valid JSON." };
  if (!isRecord(value)) {
    return {
      idJson: "null",
      code: RPC_ERRORS.invalidRequest,
      message: "Send one object a line: batches are not relayed.",
    };
  }

  const { hasDuplicateKey, numericId, exact } = scanJson(text);
  const id = isId(value.id) ? value.id : undefined;
  const idJson = (typeof id === "number" && !hasDuplicateKey && numericId) || JSON.stringify(id ?? null);
  const fault = hasDuplicateKey ? "An object has the same key twice." : envelopeFault(value);
  // A response's id is one of the server's, and may equal that of a request in flight.
  if (fault) return { idJson: "method" in value ? idJson : "null", code: RPC_ERRORS.invalidRequest, message: fault };

  const method = value.method as string | undefined;
  const params = isRecord(value.params) ? value.params : {};
  const message = { bytes: onOneLine(line), id, idJson, method, params, result: value.result };
  if (!method || !GATED_METHODS.includes(method)) return message;
  // An approval is bound to the arguments, so numbers that differ must not round to the same one.
  const call = callOf(method, params, exact ? (JSON.parse(exact) as { params?: Message["params"] }).params : params);
  return call
    ? { ...message, call }
    : { idJson, code: RPC_ERRORS.invalidParams, message: `${method} has invalid params.` };
}

function envelopeFault(value: Record<string, unknown>): string | undefined {
  const { jsonrpc, id, method } = value;
  if (hasLookalike(Object.keys(value), ENVELOPE_KEYS)) return "A key of the message is in the wrong case.";
  if (jsonrpc !== "2.0") return "The message is not JSON-RPC 2.0.";
  if (method === undefined) return "result" in value || "error" in value ? undefined : "The message has no method.";
  if (typeof method !== "string" || hasLookalike([method], GATED_METHODS)) return "The method is not valid.";
  return id === undefined || isId(id) ? undefined : "A request's id must be a string or a number.";
}

function callOf(method: string, params: Message["params"], exact: Message["params"] | undefined): Message["call"] {
  if (hasLookalike(Object.keys(params), CALL_KEYS)) return undefined;
  if (method === "resources/read") return isName(params.uri) ? { uri: params.uri } : undefined;
  if (!isName(params.name) || !isRecord(params.arguments ?? {})) return undefined;
  return { tool: params.name, arguments: exact?.arguments ?? {} };
}

/** Some decoders ignore case, and some strings end at a NUL. */
function hasLookalike(words: string[], known: string[]): boolean {
  return words.some((word) => !known.includes(word) && known.includes(foldKey(word.split("\0", 1).join()).trim()));
}

function isName(value: unknown): value is string {
  return typeof value === "string" && value !== "" && !value.includes("\0") && value.isWellFormed();
}

export function isId(value: unknown): value is Id {
  return typeof value === "string" || typeof value === "number";
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The id of a line too long to parse, where it is the first or last thing said. */
export function idAtEdges(head: Buffer, tail: Buffer): string {
  const id = String.raw`"id"\s*:\s*(-?[1-9]\d*|0|"[\w.:-]*")`;
  const first = new RegExp(String.raw`^\s*\{[^{]*?${id}\s*,`).exec(head.toString());
  const last = new RegExp(String.raw`,\s*${id}[^{}]*\}\s*$`).exec(tail.toString());
  return first?.[1] ?? last?.[1] ?? "null";
}

export function errorLine({ idJson, code, message }: Rejection): string {
  return `{"jsonrpc":"2.0","id":${idJson},"error":${JSON.stringify({ code, message })}}`;
}

/**
 * A refused tool call is an ordinary result, which the model gets to read. A client that asked for a task accepts no
 * result but a task, and does not show why one failed, so it gets the text as an error.
 */
export function refusalLine({ idJson, method, params }: Message, text: string): string {
  if (method !== "tools/call" || isRecord(params.task))
    return errorLine({ idJson, code: RPC_ERRORS.notAllowed, message: text });
  const result = { content: [{ type: "text", text }], isError: true, resultType: "complete" };
  return `{"jsonrpc":"2.0","id":${idJson},"result":${JSON.stringify(result)}}`;
}
