// Passes messages both ways as they were written. Only tool calls and resource reads stop here, for a decision.
import { isRecord } from "../../proto/canonical.ts";
import type { ShiinError } from "../../proto/codes.ts";
import { Catalog } from "./catalog.ts";
import { Folders } from "./folders.ts";
import { type AllowedCall, Gatekeeper } from "./gatekeeper.ts";
import { onOneLine } from "./json.ts";
import { errorLine, type Id, isId, type Message, parseJson, RPC_ERRORS, readMessage, refusalLine } from "./message.ts";
import type { ProxyOptions } from "./options.ts";
import { atMost, LISTENING_METHODS, log, serverError, type Upstream, type UpstreamListener } from "./upstream.ts";

/** How long a client that has stopped sending, as a script does, may still be sent its answers. */
const DRAIN_MS = 3000;

/** A client's request that has no answer yet. */
interface Request {
  message: Message;
  /** Present until the daemon has decided. */
  held?: AbortController | undefined;
  /** Present once it has gone to the server. */
  allowed?: AllowedCall;
}

export interface Downstream {
  write(line: Buffer | string): void;
  /** The server has gone. */
  onEnd(error: ShiinError): void;
}

export class Relay implements UpstreamListener {
  readonly #client: Downstream;
  readonly #server: Upstream;
  readonly #gatekeeper: Gatekeeper;
  readonly #catalog: Catalog;
  readonly #folders: Folders;
  /** A call without an id is decided all the same, and is kept under its own message. */
  readonly #requests = new Map<Id | Message, Request>();
  #ended: ShiinError | undefined;
  #onSettled: (() => void) | undefined;

  constructor(options: ProxyOptions, client: Downstream, connect: (listener: UpstreamListener) => Upstream) {
    this.#client = client;
    this.#gatekeeper = new Gatekeeper(options);
    this.#folders = new Folders(Array.isArray(options.server) ? options.server.slice(1) : []);
    this.#server = connect(this);
    this.#catalog = new Catalog(
      (message) => this.#server.send(message),
      (tools) => this.#gatekeeper.report(tools, this.#folders.all()),
    );
  }

  fromClient(line: Buffer): void {
    if (isBlank(line)) return;
    const message = readMessage(line);
    if (!("bytes" in message)) {
      this.#client.write(errorLine(message));
    } else if (message.method === undefined) {
      if (this.#folders.learn(message.result)) this.#gatekeeper.report([], this.#folders.all());
      this.#server.send(message);
    } else if (message.id === undefined && !message.call) {
      this.#notify(message);
    } else {
      this.#request(message);
    }
  }

  receive(json: Buffer): Record<string, unknown>[] {
    const value = parseJson(json.toString());
    if (isRecord(value)) {
      this.#fromServer(value, onOneLine(json));
      return [value];
    }
    // Revision 2025-03-26 let a server batch its messages.
    const batch = Array.isArray(value) ? value.filter(isRecord) : [];
    for (const message of batch) this.#fromServer(message, JSON.stringify(message));
    if (batch.length === 0 && !isBlank(json))
      log(`The server wrote something that is not MCP: ${json.subarray(0, 200)}`);
    return batch;
  }

  fail(id: Id | undefined, error: ShiinError): void {
    if (this.#catalog.takeResponse(id, undefined)) return;
    log(error.describe());
    if (id !== undefined) this.#answerWithError(id, error);
  }

  end(error: ShiinError): void {
    if (this.#ended) return;
    this.#abandon(error);
    this.#client.onEnd(error);
  }

  /** The client has sent its last message. Nothing waits for an approver any more, but answers on their way get through. */
  async drain(): Promise<void> {
    const settled = new Promise<void>((resolve) => (this.#onSettled = resolve));
    for (const { held } of this.#requests.values()) held?.abort();
    this.#checkSettled();
    await atMost(DRAIN_MS, settled);
  }

  async close(): Promise<void> {
    if (!this.#ended) this.#abandon(serverError("The proxy was stopped before the MCP server answered."));
    await Promise.all([this.#server.close(), this.#gatekeeper.close()]);
  }

  #notify(message: Message): void {
    const { requestId } = message.params;
    // The server never heard of a call that is still held.
    const wasHeld = message.method === "notifications/cancelled" && isId(requestId) && this.#settle(requestId)?.held;
    if (!wasHeld) this.#server.send(message);
  }

  #request(message: Message): void {
    const key = message.id ?? message;
    if (this.#requests.has(key)) {
      this.#client.write(errorLine({ idJson: "null", code: RPC_ERRORS.invalidRequest, message: "That id is in use." }));
      return;
    }
    const request: Request = { message };
    this.#requests.set(key, request);
    if (this.#ended) this.#answerWithError(key, this.#ended);
    else if (message.call) void this.#gate(key, request, message.call);
    else this.#server.send(message);
  }

  async #gate(key: Id | Message, request: Request, call: NonNullable<Message["call"]>): Promise<void> {
    const { message } = request;
    const isWanted = () => this.#requests.get(key) === request;
    const held = new AbortController();
    request.held = held;
    const definition = "tool" in call ? await this.#catalog.find(call.tool, message) : undefined;
    if (!isWanted()) return;
    const question = { call, definition, folders: this.#folders.all(), requestState: message.params.requestState };
    const answer = await this.#gatekeeper.decide(question, held.signal);
    // A root that came while the call was held could give its relative paths another meaning.
    const moved = question.folders?.length !== this.#folders.all()?.length;
    if (answer.allowed && (moved || !isWanted())) this.#gatekeeper.finish(answer, call);
    if (!isWanted()) return;

    request.held = undefined;
    if (answer.allowed && moved) return this.#gate(key, request, call);
    if (answer.allowed) {
      request.allowed = answer;
      this.#server.send(message, definition);
    } else if (message.id !== undefined) {
      this.#client.write(refusalLine(message, answer.text));
    }
    if (!answer.allowed || message.id === undefined) this.#settle(key);
  }

  #fromServer(value: Record<string, unknown>, json: Buffer | string): void {
    const { id, method, result } = value;
    if (method === "notifications/tools/list_changed") this.#catalog.forget();
    if (method !== undefined) {
      this.#client.write(json);
      return;
    }
    if (this.#catalog.takeResponse(id, result)) return;
    const request = isId(id) ? this.#requests.get(id) : undefined;
    // The server cannot answer what it was never sent.
    if (request?.held) return;
    // A lenient client may match a response that we cannot, so that one is read as a list too.
    if (!request || request.message.method === "tools/list") this.#catalog.learn(result);
    // A read that the client cached would not come through the gate again.
    const isCacheable = request?.message.method === "resources/read" && isRecord(result) && Number(result.ttlMs) > 0;
    this.#client.write(
      isCacheable ? JSON.stringify({ ...value, result: { ...result, ttlMs: 0, cacheScope: "private" } }) : json,
    );
    if (request) this.#settle(id as Id, result);
  }

  #abandon(error: ShiinError): void {
    this.#ended = error;
    for (const key of this.#requests.keys()) this.#answerWithError(key, error);
  }

  #answerWithError(key: Id | Message, { message, remedy }: ShiinError): void {
    const request = this.#settle(key);
    if (request?.message.id === undefined) return;
    const text = remedy ? `${message} ${remedy}` : message;
    this.#client.write(errorLine({ idJson: request.message.idJson, code: RPC_ERRORS.server, message: text }));
  }

  #settle(key: Id | Message, result?: unknown): Request | undefined {
    const request = this.#requests.get(key);
    this.#requests.delete(key);
    request?.held?.abort();
    if (request?.allowed) this.#gatekeeper.finish(request.allowed, request.message.call, result);
    this.#checkSettled();
    return request;
  }

  #checkSettled(): void {
    if (!this.#onSettled) return;
    for (const { message } of this.#requests.values()) if (!LISTENING_METHODS.includes(message.method ?? "")) return;
    this.#onSettled();
  }
}

function isBlank(line: Buffer): boolean {
  return line.every((byte) => byte === 0x20 || byte === 0x09 || byte === 0x0d || byte === 0x0a);
}
