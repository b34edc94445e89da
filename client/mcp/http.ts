// A Streamable HTTP server, of either era: with a handshake and a session, or with neither.
import { finished } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import { isRecord } from "../../proto/canonical.ts";
import type { ToolDefinition } from "../../proto/mcp.ts";
import { Channel } from "./channel.ts";
import { type HttpReply, isEventStream, isSuccess, readBody } from "./endpoint.ts";
import { type Headers, mirroredHeaders, revisionOf } from "./headers.ts";
import type { HttpServer } from "./http-options.ts";
import { type Id, isId, type Message, parseJson } from "./message.ts";
import { readServerEvents, type StreamPosition } from "./sse.ts";
import { atMost, serverError, tooLarge, type Upstream, type UpstreamListener } from "./upstream.ts";

const SETUP_MS = 10_000;
const FAREWELL_MS = 1000;
const RESUME_MS = 1000;
const HANDSHAKE = ["initialize", "notifications/initialized"];

interface OpenRequest {
  message: Message;
  stop: AbortController;
  /** Called when its response has come. */
  answered(): void;
}

export class HttpUpstream implements Upstream {
  readonly #channel: Channel;
  readonly #timeoutMs: number;
  readonly #listener: UpstreamListener;
  readonly #open = new Map<Id, OpenRequest>();
  readonly #posts = new Set<Promise<void>>();
  /** What a handshake settled: the session and the revision. */
  #session: Headers = {};
  #handshake: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(name: string, server: HttpServer, listener: UpstreamListener) {
    this.#channel = new Channel(name, server);
    this.#timeoutMs = server.timeoutMs;
    this.#listener = listener;
  }

  send(message: Message, tool?: ToolDefinition): void {
    if (this.#cancelledByHangingUp(message)) return;
    const id = message.method === undefined ? undefined : message.id;
    const stop = new AbortController();
    const done = new Promise<void>((answered) => {
      if (id !== undefined) this.#open.set(id, { message, stop, answered });
      // The server may ask something, such as a ping, before it finishes the handshake, so responses do not queue.
      (message.method === undefined ? Promise.resolve() : this.#handshake)
        .then(() => this.#post(message, tool, stop.signal))
        .catch((error) => {
          const isAwaited = id === undefined || this.#open.get(id)?.stop === stop;
          if (isAwaited && id !== undefined) this.#open.delete(id);
          if (isAwaited && !this.#closed) this.#listener.fail(id, this.#channel.explain(error));
        })
        .finally(answered);
    });
    // Posts may overtake one another, which a handshake cannot bear.
    if (HANDSHAKE.includes(message.method ?? "")) this.#handshake = done;
    if (id !== undefined) return;
    this.#posts.add(done);
    void done.then(() => this.#posts.delete(done));
  }

  async close(): Promise<void> {
    await atMost(FAREWELL_MS, Promise.all(this.#posts));
    this.#closed = true;
    if (this.#session["mcp-session-id"]) {
      const farewell = this.#channel.exchange({ method: "DELETE", headers: this.#session, timeoutMs: FAREWELL_MS });
      await atMost(FAREWELL_MS, Promise.allSettled([farewell]));
    }
    this.#channel.close();
  }

  /** A cancelled request's stream is closed. Without a handshake that is the whole signal, and no notice is sent. */
  #cancelledByHangingUp({ method, params }: Message): boolean {
    if (method !== "notifications/cancelled" || !isId(params.requestId)) return false;
    const request = this.#open.get(params.requestId);
    this.#open.delete(params.requestId);
    request?.stop.abort();
    return request !== undefined && revisionOf(request.message) !== undefined;
  }

  async #post(message: Message, tool: ToolDefinition | undefined, signal: AbortSignal): Promise<void> {
    const { method, id } = message;
    if (method === "initialize") this.#session = {};
    const isSetup = method === "initialize" || method === "server/discover";
    const response = await this.#channel.exchange({
      method: "POST",
      headers: {
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
        ...this.#session,
        ...mirroredHeaders(message, tool),
      },
      body: message.bytes,
      timeoutMs: isSetup ? Math.min(SETUP_MS, this.#timeoutMs) : this.#timeoutMs,
      signal,
    });
    if (!isSuccess(response)) return this.#refused(message, response);
    const session = response.headers["mcp-session-id"];
    if (method === "initialize" && typeof session === "string") this.#session["mcp-session-id"] = session;
    if (method === "notifications/initialized") await this.#listen();
    if (method === undefined || id === undefined) return void response.resume();

    const isOpen = () => this.#open.get(id)?.message === message;
    if (isEventStream(response)) await this.#follow(response, (at) => isOpen() && Boolean(at.lastEventId), signal);
    else this.#deliver(await readBody(response));
    if (isOpen()) throw serverError("The MCP server ended its response without answering.");
  }

  /** The server's own JSON-RPC error is relayed: a client tells the two eras apart by it. */
  async #refused({ id, method }: Message, response: HttpReply): Promise<void> {
    const status = response.statusCode ?? 0;
    const body = parseJson((await readBody(response)).toString());
    if (status === 404 && this.#session["mcp-session-id"]) {
      this.#session = {};
      return this.#listener.end(serverError("The MCP server has ended the session.", "Reconnect to start a new one."));
    }
    const error =
      isRecord(body) && isRecord(body.error) && typeof body.error.code === "number" ? body.error : undefined;
    const isChallenge = status === 401 || (status === 403 && "www-authenticate" in response.headers);
    if (!error || method === undefined || id === undefined || status < 400 || isChallenge)
      throw this.#channel.statusError(response);
    this.#deliver(Buffer.from(JSON.stringify({ jsonrpc: "2.0", id, error })));
  }

  /** Opens the stream on which the server speaks unasked. It need not offer one. */
  async #listen(): Promise<void> {
    const opening = this.#get({});
    const following = opening.then((stream) => stream && this.#follow(stream, () => true));
    following.catch((error) => this.#closed || this.#listener.fail(undefined, this.#channel.explain(error)));
    // What the server says before the stream is open is lost, so give it a moment.
    await atMost(100, Promise.allSettled([opening]));
  }

  async #get({ lastEventId }: StreamPosition, signal?: AbortSignal): Promise<HttpReply | undefined> {
    const headers = {
      accept: "text/event-stream",
      ...this.#session,
      ...(lastEventId && { "last-event-id": lastEventId }),
    };
    const response = await this.#channel.exchange({ method: "GET", headers, timeoutMs: this.#timeoutMs, signal });
    if (isSuccess(response) && isEventStream(response)) return response;
    response.resume();
    return undefined;
  }

  /** Relays a stream's events. A server may close it early, and it is then resumed: no request is sent twice. */
  async #follow(first: HttpReply, wantsMore: (at: StreamPosition) => boolean, signal?: AbortSignal): Promise<void> {
    const position: StreamPosition = {};
    for (let next: HttpReply | undefined = first; next; next = await this.#get(position, signal)) {
      const stream = next;
      const overflow = () => stream.destroy(tooLarge());
      stream.on(
        "data",
        readServerEvents(position, (data) => this.#deliver(data), overflow),
      );
      await finished(stream).catch((error) => {
        if (error.code !== "ECONNRESET" || !wantsMore(position)) throw error;
      });
      if (!wantsMore(position) || this.#closed) return;
      await setTimeout(Math.max(position.retryMs ?? RESUME_MS, 10), undefined, { signal, ref: false });
    }
  }

  #deliver(json: Buffer): void {
    for (const { id, method, result } of this.#listener.receive(json)) {
      const request = method === undefined && isId(id) ? this.#open.get(id) : undefined;
      if (!request) continue;
      if (
        request.message.method === "initialize" &&
        isRecord(result) &&
        /^[\w.-]+$/.test(`${result.protocolVersion}`)
      ) {
        this.#session["mcp-protocol-version"] = `${result.protocolVersion}`;
      }
      this.#open.delete(id as Id);
      request.answered();
    }
  }
}
