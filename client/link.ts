// One socket to the daemon, and the calls in flight on it. A Connection opens a new one when this is unusable.
import { connect, type Socket } from "node:net";
import { createJSONRPCErrorResponse, JSONRPCClient, type JSONRPCRequest, type JSONRPCResponse } from "json-rpc-2.0";
import { isRecord } from "../proto/canonical.ts";
import { Code, ERROR_CODES, type ErrorCode, ShiinError } from "../proto/codes.ts";
import { LIMITS } from "../proto/limits.ts";
import { LineSplitter } from "./lines.ts";

const START = "Start it with `shiin daemon start`.";
const RESTART = "Run `shiin daemon stop`, then `shiin daemon start`.";
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The daemon had hung up before the call was written. */
export class Undelivered extends ShiinError {}

interface InFlight {
  deadline: NodeJS.Timeout;
  fail(reason: unknown): void;
}

export class SocketLink {
  /** False once it has closed, or will when its last call ends. */
  usable = true;
  readonly #socket: Socket;
  readonly #rpc = new JSONRPCClient((request) => this.#write(request));
  readonly #calls = new Map<number, InFlight>();
  readonly #onNotification: ((method: string, params: unknown) => void) | undefined;
  readonly #onEnd: (drop?: ShiinError) => void;
  #lastId = 0;
  #heartbeats = 0;
  #ended = false;

  constructor(
    path: string,
    onNotification: ((method: string, params: unknown) => void) | undefined,
    onEnd: (drop?: ShiinError) => void,
  ) {
    this.#onNotification = onNotification;
    this.#onEnd = onEnd;
    const lines = new LineSplitter({
      maxBytes: 4 * LIMITS.payloadBytes,
      onLine: (line) => this.#receive(line),
      onOverflow: () => this.#drop(malformed()),
    });
    this.#socket = connect({ path })
      .on("data", lines.push)
      .on("error", (cause: NodeJS.ErrnoException) => this.#drop(unreachable(path, cause), cause.code === "EPIPE"))
      .on("end", () =>
        this.#drop(new ShiinError(Code.daemonUnavailable, "The Shiin daemon hung up.", { remedy: START })),
      );
    // A call in flight keeps the process alive through its deadline.
    if (!onNotification) this.#socket.unref();
  }

  call(method: string, params: unknown, silenceMs: number, signal: AbortSignal | undefined): Promise<unknown> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const fail = (reason: unknown) => {
        reject(reason);
        // The daemon ends a wait only when its caller hangs up, so the socket closes after an abandoned call.
        this.usable = false;
        this.#rpc.receive(createJSONRPCErrorResponse(id, 0, "abandoned"));
      };
      const abort = () => fail(signal?.reason);
      const deadline = this.#deadline(silenceMs, () => this.#calls.has(id) && fail(silent(silenceMs)));
      this.#calls.set(id, { deadline, fail });
      signal?.addEventListener("abort", abort);
      this.#rpc.requestAdvanced({ jsonrpc: "2.0", id, method, params }).then((response) => {
        clearTimeout(deadline);
        signal?.removeEventListener("abort", abort);
        this.#calls.delete(id);
        if (response.error === undefined && response.result !== undefined) resolve(response.result);
        else reject(errorOf(response.error));
        if (!this.usable && this.#calls.size === 0) this.close();
      });
    });
  }

  close(): void {
    if (this.#end(() => new ShiinError(Code.daemonUnavailable, "The connection was closed."))) this.#onEnd();
  }

  /** If this process was busy, the answer may be waiting unread, so the socket is polled once before giving up. */
  #deadline(silenceMs: number, expire: () => void): NodeJS.Timeout {
    return setTimeout(
      () => {
        const heard = this.#heartbeats;
        setImmediate(() => heard === this.#heartbeats && expire());
      },
      Math.min(silenceMs, MAX_TIMER_MS),
    );
  }

  #write(request: JSONRPCRequest): void {
    this.#socket.write(`${JSON.stringify(request)}\n`);
  }

  #receive(line: Buffer): void {
    const message = parse(line);
    if (!message) {
      this.#drop(malformed());
    } else if (message.method === "shiin.heartbeat") {
      this.#heartbeats++;
      for (const call of this.#calls.values()) call.deadline.refresh();
    } else if (typeof message.method === "string") {
      this.#onNotification?.(message.method, message.params);
    } else if (message.id === null) {
      // The daemon could not tell which call it was refusing.
      this.#drop(errorOf(message.error));
    } else {
      this.#rpc.receive(message as unknown as JSONRPCResponse);
    }
  }

  #drop(error: ShiinError, lastWriteFailed = false): void {
    const undelivered = new Undelivered(error.code, error.message, { remedy: START, cause: error.cause });
    if (this.#end((id) => (lastWriteFailed && id === this.#lastId ? undelivered : error))) this.#onEnd(error);
  }

  /** False if it had ended already. */
  #end(errorFor: (id: number) => ShiinError): boolean {
    if (this.#ended) return false;
    this.#ended = true;
    this.usable = false;
    this.#socket.destroy();
    for (const [id, call] of this.#calls) call.fail(errorFor(id));
    return true;
  }
}

function parse(line: Buffer): Record<string, unknown> | undefined {
  try {
    const message: unknown = JSON.parse(line.toString());
    return isRecord(message) && message.jsonrpc === "2.0" ? message : undefined;
  } catch {
    return undefined;
  }
}

function errorOf(error: unknown): ShiinError {
  if (!isRecord(error) || typeof error.message !== "string") return malformed();
  const { code, remedy } = isRecord(error.data) ? error.data : { code: undefined, remedy: undefined };
  if (typeof code === "string" && Object.hasOwn(ERROR_CODES, code)) {
    return new ShiinError(code as ErrorCode, error.message, typeof remedy === "string" ? { remedy } : {});
  }
  return new ShiinError(Code.internal, `The Shiin daemon refused the call: ${error.message}`, {
    remedy: `It may be an older version. ${RESTART}`,
  });
}

function malformed(): ShiinError {
  return new ShiinError(Code.internal, "The Shiin daemon's answer is not JSON-RPC.", { remedy: RESTART });
}

function silent(silenceMs: number): ShiinError {
  return new ShiinError(Code.timedOut, `The Shiin daemon said nothing for ${silenceMs} ms.`, { remedy: RESTART });
}

function unreachable(path: string, cause: NodeJS.ErrnoException): ShiinError {
  const message = `The Shiin daemon is not reachable at ${path} (${cause.code}).`;
  return new ShiinError(Code.daemonUnavailable, message, { remedy: START, cause });
}
