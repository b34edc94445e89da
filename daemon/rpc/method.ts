import type { Approvals, GateAccess } from "../approvals/approvals.ts";
import type { Gate } from "../gate/gate.ts";
import type { Authenticator } from "../operator/authenticator.ts";
import type { Remote } from "../remote/remote.ts";
import type { Store } from "../store/store.ts";

/** What a method gets besides its parameters. There is one for each connection. */
export interface RpcCaller {
  /** A wait ends when the caller hangs up. Meanwhile the caller gets a `shiin.heartbeat` notification each second. */
  access: GateAccess;
  approvals: Approvals;
  authenticator: Authenticator;
  /** Absent in a daemon that serves only the conformance cases. */
  remote?: Remote;
  /** For its database and log. Actions go through `access`. */
  gate: Gate;
  /** Throws when the database is missing or damaged. */
  store(): Store;
  /** The process at the other end, which has the daemon's own user. */
  pid: number;
  /** Aborts when the connection closes. */
  signal: AbortSignal;
  /** Sends heartbeats until the connection has no call left. */
  keepAlive(): void;
  notify(method: string, params?: unknown): void;
}

/** `params` is unchecked. A ShiinError that is thrown becomes a JSON-RPC error whose `data` holds code and remedy. */
export type Method = (params: unknown, call: RpcCaller) => unknown;
export type Methods = Record<string, Method>;
