// Newline-delimited JSON-RPC 2.0 to the daemon, over its Unix socket.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Code, ShiinError } from "../proto/codes.ts";
import { LIMITS } from "../proto/limits.ts";
import { SocketLink, Undelivered } from "./link.ts";

const DEFAULT_SILENCE_MS = 3000;

export interface ConnectionOptions {
  /** How long the daemon may say nothing about a call. Each heartbeat starts the time again. Default 3000. */
  silenceMs?: number | undefined;
  /** Gets every notification but heartbeats. A connection with a listener keeps the process alive until it closes. */
  onNotification?: (method: string, params: unknown) => void;
  /** The socket closed, and not through `close()`. */
  onDrop?: (error: ShiinError) => void;
}

export interface CallOptions {
  /** Aborting rejects the call with the signal's reason, and hangs up on the daemon once no other call needs it. */
  signal?: AbortSignal | undefined;
  /** Overrides the connection's. `Infinity` waits for ever. */
  silenceMs?: number | undefined;
}

/** The daemon's socket: `SHIIN_SOCKET`, or its place in the user's Shiin folder. */
export function defaultSocket(env: Record<string, string | undefined> = process.env): string {
  return env.SHIIN_SOCKET || resolve(env.SHIIN_HOME || join(env.HOME || homedir(), ".shiin"), "runtime/shiind.sock");
}

/** Connects on the first call, and again on the next call after a drop. While idle it lets the process exit. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #links = new Set<SocketLink>();
  #current: SocketLink | undefined;

  constructor(
    readonly socket: string = defaultSocket(),
    options: ConnectionOptions = {},
  ) {
    this.#options = options;
  }

  /**
   * Resolves with the method's result, which is not checked. Rejects with a ShiinError: the daemon's own,
   * SHIIN-GEN-0005 when it is unreachable, or SHIIN-GEN-0002 when it is silent.
   */
  async call<Result = unknown>(method: string, params?: unknown, options: CallOptions = {}): Promise<Result> {
    options.signal?.throwIfAborted();
    const silenceMs = options.silenceMs ?? this.#options.silenceMs ?? DEFAULT_SILENCE_MS;
    const attempt = () => this.#link().call(method, params, silenceMs, options.signal) as Promise<Result>;
    try {
      return await attempt();
    } catch (error) {
      // A daemon that restarted may only be noticed by the next write. It never saw that call, so repeating is safe.
      if (error instanceof Undelivered) return attempt();
      throw error;
    }
  }

  /** Hangs up, which fails any call in flight. A later call connects again. */
  close(): void {
    for (const link of this.#links) link.close();
  }

  #link(): SocketLink {
    if (this.#current?.usable) return this.#current;
    if (Buffer.byteLength(this.socket) > LIMITS.socketPathBytes) {
      throw new ShiinError(
        Code.daemonUnavailable,
        `The socket path ${this.socket} is over ${LIMITS.socketPathBytes} bytes.`,
        {
          remedy: "Set SHIIN_HOME or SHIIN_SOCKET to a shorter path.",
        },
      );
    }
    const link: SocketLink = new SocketLink(this.socket, this.#options.onNotification, (drop) => {
      this.#links.delete(link);
      if (drop) this.#options.onDrop?.(drop);
    });
    this.#links.add(link);
    this.#current = link;
    return link;
  }
}
