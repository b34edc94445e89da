// A server on the HTTP+SSE transport of revision 2024-11-05. All that it says comes on one stream, whose first event
// names the address that takes the client's messages.
import { finished } from "node:stream/promises";
import { Channel } from "./channel.ts";
import { isEventStream, isSuccess } from "./endpoint.ts";
import type { HttpServer } from "./http-options.ts";
import type { Message } from "./message.ts";
import { readEndpointEvent, readServerEvents } from "./sse.ts";
import { atMost, serverError, tooLarge, type Upstream, type UpstreamListener } from "./upstream.ts";

const FAREWELL_MS = 1000;

export class LegacySseUpstream implements Upstream {
  readonly #channel: Channel;
  readonly #server: HttpServer;
  readonly #listener: UpstreamListener;
  readonly #stop = new AbortController();
  #target: Promise<URL> | undefined;
  /** Posts go one at a time, so that the server gets them in order. It accepts each before it works on it. */
  #posted: Promise<void> = Promise.resolve();

  constructor(name: string, server: HttpServer, listener: UpstreamListener) {
    this.#channel = new Channel(name, server);
    this.#server = server;
    this.#listener = listener;
  }

  send(message: Message): void {
    const id = message.method === undefined ? undefined : message.id;
    this.#posted = this.#posted
      .then(() => this.#post(message))
      .catch((error) => {
        if (!this.#stop.signal.aborted) this.#listener.fail(id, this.#channel.explain(error));
      });
  }

  async close(): Promise<void> {
    await atMost(FAREWELL_MS, this.#posted);
    this.#stop.abort();
    this.#channel.close();
  }

  async #post({ bytes }: Message): Promise<void> {
    // A stream that did not open, as before the person has signed in, is tried again for the next message.
    this.#target ??= this.#open().catch((error) => {
      this.#target = undefined;
      throw error;
    });
    const reply = await this.#channel.exchange({
      method: "POST",
      target: await this.#target,
      headers: { "content-type": "application/json" },
      body: bytes,
      timeoutMs: this.#server.timeoutMs,
    });
    reply.resume();
    if (!isSuccess(reply)) throw this.#channel.statusError(reply);
  }

  async #open(): Promise<URL> {
    const { url, timeoutMs } = this.#server;
    const headers = { accept: "text/event-stream" };
    const stream = await this.#channel.exchange({ method: "GET", headers, timeoutMs, signal: this.#stop.signal });
    if (!isSuccess(stream) || !isEventStream(stream)) {
      stream.destroy();
      throw isSuccess(stream) ? serverError("The MCP server opened no stream.") : this.#channel.statusError(stream);
    }
    let target: URL | undefined;
    const named = new Promise<void>((resolve) => {
      const onTarget = (announced: URL | undefined) => {
        target = announced;
        resolve();
      };
      stream.on("data", readEndpointEvent(url, onTarget));
    });
    const overflow = () => stream.destroy(tooLarge());
    stream.on(
      "data",
      readServerEvents({}, (data) => this.#listener.receive(data), overflow),
    );
    const ended = finished(stream).then(
      () => serverError("The MCP server has ended the session.", "Reconnect to start a new one."),
      (error) => this.#channel.explain(error),
    );
    await atMost(timeoutMs, Promise.race([named, ended]));
    if (!target) {
      stream.destroy();
      throw serverError("The MCP server named no address of its own for messages.");
    }
    void ended.then((error) => this.#stop.signal.aborted || this.#listener.end(error));
    return target;
  }
}
