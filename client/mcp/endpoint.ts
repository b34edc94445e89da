// One HTTP exchange with the server. It follows no redirect, retries nothing and uses no proxy from the environment.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { createSecureContext, rootCertificates } from "node:tls";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Headers } from "./headers.ts";
import type { WebAddress } from "./http-options.ts";
import { MAX_SERVER_MESSAGE_BYTES, serverError, tooLarge } from "./upstream.ts";

const CONNECT_MS = 5000;

/** `localhost` is never looked up, so no resolver can lead plain HTTP off this machine. */
const LOCALHOST: { lookup: LookupFunction; autoSelectFamily: true } = {
  autoSelectFamily: true,
  lookup: (_name, _options, done) =>
    process.nextTick(done, null, [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ]),
};

export type HttpReply = Readable & Pick<IncomingMessage, "statusCode" | "headers">;

export interface Exchange {
  method: "GET" | "POST" | "DELETE";
  /** Another address of the same server. */
  target?: URL | undefined;
  headers: Headers;
  body?: Buffer | undefined;
  /** How long the server may be silent, until it opens a stream of events. */
  timeoutMs: number;
  signal?: AbortSignal | undefined;
}

export class Endpoint {
  readonly #server: WebAddress;
  readonly #agent: http.Agent;

  constructor(server: WebAddress) {
    this.#server = server;
    const trust = server.ca && { secureContext: createSecureContext({ ca: [...rootCertificates, server.ca] }) };
    // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
    const secure = { keepAlive: true, rejectUnauthorized: true, ...trust };
    this.#agent = server.url.protocol === "https:" ? new https.Agent(secure) : new http.Agent({ keepAlive: true });
  }

  /** Resolves once the response's headers have come. */
  exchange({ method, target, headers, body, timeoutMs, signal }: Exchange): Promise<HttpReply> {
    const url = target ?? this.#server.url;
    return new Promise((resolve, reject) => {
      const request = (url.protocol === "https:" ? https : http).request(url, {
        method,
        headers,
        ...(url.hostname === "localhost" && LOCALHOST),
        agent: this.#agent,
        signal,
      });
      let response: IncomingMessage | undefined;
      const giveUp = (what: string, ms: number) => {
        const message = `The MCP server at ${url.host} did not ${what} within ${ms / 1000} s.`;
        (response ?? request).destroy(new ShiinError(Code.timedOut, message));
      };
      request.setTimeout(timeoutMs, () => giveUp("answer", timeoutMs));
      request.on("socket", (socket) => {
        if (!socket.connecting) return;
        const timer = setTimeout(() => giveUp("accept a connection", CONNECT_MS), CONNECT_MS).unref();
        socket.once(url.protocol === "https:" ? "secureConnect" : "connect", () => clearTimeout(timer));
      });
      request.on("response", (incoming) => {
        response = incoming;
        if (isEventStream(incoming)) request.setTimeout(0);
        resolve(incoming);
      });
      request.on("error", (error) => reject(this.explain(error))).end(body);
    });
  }

  explain(error: unknown): ShiinError {
    if (error instanceof ShiinError) return error;
    const { code = "", message } = error as NodeJS.ErrnoException;
    const remedy = /CERT|SIGNATURE/.test(code) ? "For a private root, pass --ca-file." : "Check that it is running.";
    return serverError(
      `The connection to the MCP server at ${this.#server.url.host} failed: ${message || code}.`,
      remedy,
    );
  }

  close(): void {
    this.#agent.destroy();
  }
}

export function isEventStream(response: HttpReply): boolean {
  return /^text\/event-stream\b/i.test(response.headers["content-type"] ?? "");
}

export function isSuccess({ statusCode = 0 }: HttpReply): boolean {
  return statusCode >= 200 && statusCode < 300;
}

export async function readBody(reply: HttpReply, maxBytes = MAX_SERVER_MESSAGE_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
