// One caller's connection: framing, limits and heartbeats. A caller that floods or stalls delays no other.
import type { Socket } from "node:net";
import { createJSONRPCErrorResponse, createJSONRPCNotification, JSONRPCErrorCode } from "json-rpc-2.0";
import { LineSplitter } from "../../client/lines.ts";
import { Code, type ErrorCode } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { releaseMemorySoon } from "./memory.ts";

/** A payload inside a JSON string may have every byte escaped. */
const MAX_LINE_BYTES = 2 * LIMITS.payloadBytes + 64 * 1024;
/** For the unfinished lines of all connections together. */
const MAX_HELD_BYTES = 4 * MAX_LINE_BYTES;
const LARGE_LINE_BYTES = 1024 * 1024;
const MAX_CALLS_AT_ONCE = 256;
const UNFINISHED_LINE_MS = 10_000;
const HEARTBEAT_MS = 1000;

let heldByAll = 0;

export class ServerConnection {
  readonly #splitter = new LineSplitter({
    maxBytes: MAX_LINE_BYTES,
    onLine: (line) => this.#enqueue(line.toString()),
    onOverflow: () => (this.#hasOverflowed = true),
  });
  #hasOverflowed = false;
  readonly #hangUp = new AbortController();
  #queue: string[] = [];
  #running = 0;
  #heartbeatsUntil = 0;
  #heartbeat: NodeJS.Timeout | undefined;
  #stall: NodeJS.Timeout | undefined;

  constructor(
    readonly socket: Socket,
    readonly answer: (line: string) => PromiseLike<unknown>,
  ) {
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    socket.on("drain", () => this.#advance());
    socket.on("error", () => socket.destroy());
    socket.on("end", () => {
      this.#receive(Buffer.from("\n"));
      this.finish();
    });
    socket.on("close", () => {
      this.#queue = [];
      this.#dropUnfinished();
      this.finish();
    });
  }

  /** Aborts when the caller has gone, or the daemon is stopping. */
  get signal(): AbortSignal {
    return this.#hangUp.signal;
  }

  notify(method: string, params?: unknown): void {
    this.#send(createJSONRPCNotification(method, params));
  }

  /** Tells the caller each second that its calls are alive, until they end or `ms` have passed. */
  keepAlive(ms = Number.POSITIVE_INFINITY): void {
    this.#heartbeatsUntil = Math.max(this.#heartbeatsUntil, performance.now() + ms);
    this.#heartbeat ??= setInterval(() => {
      if (performance.now() < this.#heartbeatsUntil) this.notify("shiin.heartbeat");
    }, HEARTBEAT_MS);
  }

  /** Ends every wait, answers what was asked, then closes. */
  finish(): void {
    this.#hangUp.abort("gone");
    this.#advance();
  }

  #receive(chunk: Buffer): void {
    if (this.signal.aborted) return;
    heldByAll -= this.#splitter.unfinishedBytes;
    this.#splitter.push(chunk);
    const held = this.#splitter.unfinishedBytes;
    heldByAll += held;

    if (this.#hasOverflowed || (held > LARGE_LINE_BYTES && heldByAll > MAX_HELD_BYTES)) {
      this.#refuse(Code.tooLarge, `A message may hold a payload of at most ${LIMITS.payloadBytes / 2 ** 20} MiB.`);
    } else if (held > 0) {
      this.#stall ??= setTimeout(
        () => this.#refuse(Code.timedOut, "The message was never finished."),
        UNFINISHED_LINE_MS,
      );
    }
    this.#advance();
  }

  #enqueue(line: string): void {
    this.#stall = void clearTimeout(this.#stall);
    if (line.trim() !== "" && !this.#hasOverflowed) this.#queue.push(line);
  }

  /** Starts as many queued calls as the limit allows. Reading pauses while any is queued or answers are unread. */
  #advance(): void {
    const room = this.socket.writableNeedDrain ? 0 : MAX_CALLS_AT_ONCE - this.#running;
    for (const line of this.#queue.splice(0, room)) this.#run(line);
    if (this.#queue.length > 0) this.socket.pause();
    else this.socket.resume();
    if (this.#running > 0 || this.#queue.length > 0) return;
    this.#heartbeat = void clearInterval(this.#heartbeat);
    this.#heartbeatsUntil = 0;
    if (this.signal.aborted) this.socket.destroySoon();
  }

  #run(line: string): void {
    const large = line.length > LARGE_LINE_BYTES;
    this.#running++;
    const done = () => {
      this.#running--;
      if (large) releaseMemorySoon();
      this.#advance();
    };
    this.answer(line)
      .then((reply) => reply && this.#send(reply))
      .then(done, () => {
        this.socket.destroy();
        done();
      });
  }

  #send(message: unknown): void {
    if (this.socket.writable) this.socket.write(`${JSON.stringify(message)}\n`);
  }

  #refuse(code: ErrorCode, message: string): void {
    this.#dropUnfinished();
    this.#send(createJSONRPCErrorResponse(null, JSONRPCErrorCode.InvalidRequest, message, { code }));
    this.finish();
  }

  #dropUnfinished(): void {
    if (this.#splitter.unfinishedBytes > LARGE_LINE_BYTES) releaseMemorySoon();
    heldByAll -= this.#splitter.unfinishedBytes;
    this.#splitter.clear();
    this.#stall = void clearTimeout(this.#stall);
  }
}
