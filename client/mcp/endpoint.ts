// One HTTP exchange with the server. It follows no redirect, retries nothing and uses no proxy from the environment.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createSecureContext, rootCertificates } from "node:tls";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Headers } from "./headers.ts";
import type { HttpServer } from "./options.ts";
import { serverError } from "./upstream.ts";

const CONNECT_MS = 5000;

export interface Exchange {
  method: "GET" | "POST" | "DELETE";
  headers: Headers;
  body?: Buffer;
  /** How long the server may be silent, until it opens a stream of events. */
  timeoutMs: number;
  signal?: AbortSignal | undefined;
}

export class Endpoint {
  readonly #server: HttpServer;
  readonly #agent: http.Agent;

  constructor(server: HttpServer) {
    this.#server = server;
    const trust = server.ca && { secureContext: createSecureContext({ ca: [...rootCertificates, server.ca] }) };
    // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
    const secure = { keepAlive: true, rejectUnauthorized: true, ...trust };
    this.#agent = server.url.protocol === "https:" ? new https.Agent(secure) : new http.Agent({ keepAlive: true });
  }

  /** Resolves once the response's headers have come. */
  exchange({ method, headers, body, timeoutMs, signal }: Exchange): Promise<IncomingMessage> {
    const { url, token } = this.#server;
    return new Promise((resolve, reject) => {
      const request = (url.protocol === "https:" ? https : http).request(url, {
        method,
        headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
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

export function isEventStream(response: IncomingMessage): boolean {
  return /^text\/event-stream\b/i.test(response.headers["content-type"] ?? "");
}

export function statusError(status: number): ShiinError {
  const message = `The MCP server answered HTTP ${status}.`;
  if (status >= 300 && status < 400)
    return serverError(message, "Redirects are not followed. Give --http the final URL.");
  if (status === 401 || status === 403) return serverError(message, "Give it a valid token with --bearer-env.");
  return serverError(message);
}
