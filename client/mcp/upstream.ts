import { Code, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import type { ToolDefinition } from "../../proto/mcp.ts";
import type { Id, Message } from "./message.ts";

export const MAX_SERVER_MESSAGE_BYTES = 8 * LIMITS.payloadBytes;

/** Requests that stay open for as long as the client listens. */
export const LISTENING_METHODS = ["subscriptions/listen", "events/stream"];

/** The server's side of the relay. */
export interface Upstream {
  /** `tool` is the definition of the tool that the message calls, when it is known. */
  send(message: Message, tool?: ToolDefinition): void;
  /** Resolves when nothing of the server's is left running. */
  close(): Promise<void>;
}

export interface UpstreamListener {
  /** Returns the messages that it found there. */
  receive(json: Buffer): Record<string, unknown>[];
  /** One message failed. Without an id there is nobody to answer. */
  fail(id: Id | undefined, error: ShiinError): void;
  /** Nothing more will come. */
  end(error: ShiinError): void;
}

export function serverError(message: string, remedy?: string): ShiinError {
  return new ShiinError(Code.mcpServer, message, remedy ? { remedy } : {});
}

export function tooLarge(maxBytes = MAX_SERVER_MESSAGE_BYTES): ShiinError {
  return new ShiinError(Code.tooLarge, `The MCP server sent a message of over ${maxBytes >> 20} MiB.`);
}

/** Waits for `work`, but for no longer than `ms`. */
export async function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([work, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]);
  clearTimeout(timer);
}

/** Stdout is the client's, so everything for the person goes to stderr. */
export function log(text: string): void {
  process.stderr.write(`shiin-mcp-proxy: ${text.replace(/[^\P{Cc}\n]/gu, "?")}\n`);
}
