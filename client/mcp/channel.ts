// The way to a server on the web. Once the person has signed in to it, requests go through the daemon, which adds the
// token: this process never holds one. Otherwise they go directly, with the headers that the proxy was given.
import { exec } from "node:child_process";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { isRecord } from "../../proto/canonical.ts";
import type { ShiinError } from "../../proto/codes.ts";
import type { McpExchange, McpReplyHead } from "../../proto/mcp.ts";
import { Connection } from "../connection.ts";
import { Endpoint, type Exchange, type HttpReply } from "./endpoint.ts";
import type { Headers } from "./headers.ts";
import { checkHeaders, type HttpServer } from "./http-options.ts";
import { parseJson } from "./message.ts";
import { serverError } from "./upstream.ts";

const HELPER_MS = 10_000;

export class Channel {
  readonly #name: string;
  readonly #server: HttpServer;
  readonly #direct: Endpoint;
  readonly #daemon = new Connection();
  #helped: Promise<Headers> | undefined;

  constructor(name: string, server: HttpServer) {
    this.#name = name;
    this.#server = server;
    this.#direct = new Endpoint(server);
  }

  /** Resolves once the response's headers have come. */
  async exchange(given: Exchange): Promise<HttpReply> {
    const headers = { ...this.#server.headers, ...(await this.#helperHeaders()), ...given.headers };
    const exchange = { ...given, headers };
    const isSignedIn = headers.authorization === undefined && (await this.#isSignedIn());
    const reply = await (isSignedIn ? throughDaemon(this.#server.url, exchange) : this.#direct.exchange(exchange));
    // What the helper printed may have expired.
    if (reply.statusCode === 401) this.#helped = undefined;
    return reply;
  }

  /** What to say of a response that is neither a success nor the server's own JSON-RPC error. */
  statusError({ statusCode = 0, headers }: HttpReply): ShiinError {
    const message = `The MCP server answered HTTP ${statusCode}.`;
    if (statusCode >= 300 && statusCode < 400)
      return serverError(message, "Redirects are not followed. Give the proxy the final URL.");
    if (statusCode !== 401 && statusCode !== 403) return serverError(message);
    if (this.#server.headers.authorization || this.#server.headersHelper)
      return serverError(message, "Check the token or headers that the proxy is given.");
    const scope = /insufficient_scope/.test(headers["www-authenticate"] ?? "")
      ? /\bscope="([\w :./-]{1,200})"/.exec(headers["www-authenticate"] ?? "")?.[1]
      : undefined;
    const login = `shiin mcp login ${this.#name}${scope ? ` --scope '${scope}'` : ""}`;
    return serverError(message, `Ask the person to run \`${login}\`, or to give the proxy a token with --bearer-env.`);
  }

  explain(error: unknown): ShiinError {
    return this.#direct.explain(error);
  }

  close(): void {
    this.#direct.close();
    this.#daemon.close();
  }

  /** Asked each time, so that signing in or out needs no restart. With the daemon down, every call is refused anyway. */
  #isSignedIn(): Promise<boolean> {
    return this.#daemon.call<boolean>("shiin.mcp.signedIn", { url: this.#server.url.href }).catch(() => false);
  }

  #helperHeaders(): Promise<Headers> | undefined {
    const { headersHelper, url } = this.#server;
    if (headersHelper === undefined) return undefined;
    this.#helped ??= runHeadersHelper(headersHelper, this.#name, url).catch((error) => {
      this.#helped = undefined;
      throw error;
    });
    return this.#helped;
  }
}

/** It gets the variables that Claude Code gives it. Its output is never repeated. */
async function runHeadersHelper(line: string, name: string, url: URL): Promise<Headers> {
  const env = { ...process.env, CLAUDE_CODE_MCP_SERVER_NAME: name, CLAUDE_CODE_MCP_SERVER_URL: url.href };
  const { stdout } = await promisify(exec)(line, { env, timeout: HELPER_MS }).catch(({ killed, code }) => {
    throw serverError(`The headers helper ${killed ? `took over ${HELPER_MS / 1000} s` : `exited with ${code}`}.`);
  });
  const printed = parseJson(stdout);
  if (!isRecord(printed)) throw serverError("The headers helper did not print a JSON object.");
  return checkHeaders(Object.entries(printed));
}

/** Each exchange has a connection of its own, and hanging up ends it. The daemon keeps the time. */
async function throughDaemon(url: URL, { target, body, signal, timeoutMs, ...rest }: Exchange): Promise<HttpReply> {
  const daemon = new Connection(undefined, { silenceMs: Number.POSITIVE_INFINITY });
  const request: McpExchange = {
    ...rest,
    url: url.href,
    target: target?.href,
    body: body?.toString(),
    timeout_ms: timeoutMs,
  };
  try {
    const { status, headers } = await daemon.call<McpReplyHead>("shiin.mcp.exchange", request, { signal });
    const stream = Readable.from(chunksOf(daemon, signal), { objectMode: false }).on("close", () => daemon.close());
    // As with a response of Node's own, an error that nobody awaits is dropped.
    stream.on("error", () => {});
    return Object.assign(stream, { statusCode: status, headers });
  } catch (error) {
    daemon.close();
    throw error;
  }
}

async function* chunksOf(daemon: Connection, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
  for (;;) {
    const chunk = await daemon.call<string | null>("shiin.mcp.read", {}, { signal });
    if (chunk === null) return;
    yield Buffer.from(chunk, "base64");
  }
}
