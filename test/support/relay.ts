// A stand-in for an ntfy server or a webhook, on loopback, that a test can make misbehave.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export class StandInRelay {
  /** Everything that was published: `{topic, message, query, headers}`. */
  cache = [];
  /** Every request's method and URL. */
  requests = [];
  /** Answers a request in the server's place, if it returns true. */
  intercept = (_request, _response) => false;
  #streams = new Set();
  #server = createServer((request, response) => this.#serve(request, response));

  static async start() {
    const relay = new StandInRelay();
    await once(relay.#server.listen(0, "127.0.0.1"), "listening");
    relay.url = `http://127.0.0.1:${relay.#server.address().port}`;
    onTestFinished(() => relay.#server.close().closeAllConnections());
    return relay;
  }

  on(topic) {
    return this.cache.filter((each) => each.topic === topic);
  }

  /** Writes raw text to a topic's subscribers. */
  send(topic, raw) {
    for (const stream of this.#streams) if (stream.topic === topic) stream.response.write(raw);
  }

  publish(topic, message, rest = {}) {
    this.cache.push({ topic, message, ...rest });
    this.send(topic, lineOf({ event: "message", message }));
  }

  /** Every subscriber has to connect again. */
  drop() {
    this.#server.closeAllConnections();
  }

  async #serve(request, response) {
    this.requests.push(`${request.method} ${request.url}`);
    if (this.intercept(request, response)) return;
    const { pathname, searchParams } = new URL(request.url, this.url);
    const [, topic] = pathname.split("/");
    if (request.method === "POST") {
      this.publish(topic, await text(request), { query: Object.fromEntries(searchParams), headers: request.headers });
      return response.end();
    }
    const stream = { topic, response };
    this.#streams.add(stream);
    response.on("close", () => this.#streams.delete(stream)).write(lineOf({ event: "open" }));
    for (const { message } of this.on(topic)) response.write(lineOf({ event: "message", message }));
  }
}

const lineOf = (fields) => `${JSON.stringify({ time: Math.floor(Date.now() / 1000), ...fields })}\n`;
