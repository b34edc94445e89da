// The proxy's way to a server that the person has signed in to. Whoever calls gets the server's answers and never the
// token, and a tool call or resource read is sent only if the gate has just allowed it.
import type { HttpReply } from "../../../client/mcp/endpoint.ts";
import { readMessage } from "../../../client/mcp/message.ts";
import { digestOf } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { McpExchange, McpReplyHead, McpRequest } from "../../../proto/mcp.ts";
import { validate } from "../../../proto/validate.ts";
import { errnoOf } from "../../base/files.ts";
import { Recent } from "../../base/recent.ts";
import { findLogin } from "../../oauth/logins.ts";
import type { Methods, RpcCaller } from "../method.ts";

/** What the proxy reads of a response. A cookie, for one, could stand in for the token. */
const RELAYED_HEADERS = ["content-type", "mcp-session-id", "www-authenticate"];

/** How many more times a process may send a call. */
const allowances = new Recent<{ left: number }>(4096);
/** The body that is being read on each connection. */
const bodies = new WeakMap<RpcCaller, AsyncIterator<Buffer>>();
/** The addresses for messages that HTTP+SSE servers have named, each for as long as its stream is read. */
const targets = new Set<string>();

export function allowSending(pid: number, call: McpRequest["call"]): void {
  const key = digestOf([pid, call]);
  allowances.set(key, { left: (allowances.get(key)?.left ?? 0) + 1 });
}

export const mcpExchangeMethods: Methods = {
  "shiin.mcp.signedIn"(params, { gate }) {
    return findLogin(gate.home, validate<{ url: string }>("mcp-address", params, "The call").url) !== undefined;
  },

  async "shiin.mcp.exchange"(params, caller): Promise<McpReplyHead> {
    const request = validate<McpExchange>("mcp-exchange", params, "The call");
    const { url, method, target } = request;
    const [{ bearerFor }, { checkHeaders }] = await Promise.all([
      import("../../oauth/bearer.ts"),
      import("../../../client/mcp/http-options.ts"),
    ]);
    const bearer = bearerFor(caller.gate.home, url);
    if (!bearer) throw refused("Nobody is signed in to that server.");
    if (target !== undefined && !(method === "POST" && targets.has(`${url} ${target}`))) {
      throw refused("The server has not named that address since the sign-in. Reconnect to it.");
    }
    const reply = await bearer.send({
      method,
      target: target === undefined ? undefined : new URL(target),
      headers: checkHeaders(Object.entries(request.headers)),
      body: method === "POST" ? allowedBody(request.body ?? "", caller.pid) : undefined,
      timeoutMs: request.timeout_ms,
      signal: caller.signal,
    });
    bodies.set(
      caller,
      chunksOf(reply, caller.signal, method === "GET" ? await noticingTarget(url, caller.signal) : undefined),
    );
    const headers = RELAYED_HEADERS.flatMap((name) => (reply.headers[name] ? [[name, `${reply.headers[name]}`]] : []));
    return { status: reply.statusCode ?? 0, headers: Object.fromEntries(headers) };
  },

  async "shiin.mcp.read"(_params, caller) {
    const next = await bodies.get(caller)?.next();
    return !next || next.done ? null : next.value.toString("base64");
  },
};

function allowedBody(text: string, pid: number): Buffer {
  const message = readMessage(Buffer.from(text));
  if (!("bytes" in message)) throw refused(message.message);
  if (!message.call) return message.bytes;
  const allowance = allowances.get(digestOf([pid, message.call]));
  if (!allowance?.left) throw refused("That call has not been allowed.");
  allowance.left--;
  return message.bytes;
}

async function noticingTarget(url: string, until: AbortSignal): Promise<(chunk: Buffer) => void> {
  const { readEndpointEvent } = await import("../../../client/mcp/sse.ts");
  return readEndpointEvent(new URL(url), (target) => {
    if (!target) return;
    targets.add(`${url} ${target}`);
    until.addEventListener("abort", () => targets.delete(`${url} ${target}`));
  });
}

/** A connection that breaks ends the body, and the proxy resumes it if it can. */
async function* chunksOf(
  reply: HttpReply,
  gone: AbortSignal,
  onChunk?: (chunk: Buffer) => void,
): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of reply as AsyncIterable<Buffer>) {
      onChunk?.(chunk);
      yield chunk;
    }
  } catch (error) {
    if (!gone.aborted && errnoOf(error) !== "ECONNRESET") throw error;
  }
}

function refused(message: string): ShiinError {
  return new ShiinError(Code.invalidInput, message);
}
