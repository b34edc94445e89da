import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { createJSONRPCErrorResponse, JSONRPCErrorCode, JSONRPCServer } from "json-rpc-2.0";
import type { Logger } from "pino";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Authenticator } from "../operator/authenticator.ts";
import type { Remote } from "../remote/remote.ts";
import { explainStoreError } from "../store/store.ts";
import { ServerConnection } from "./connection.ts";
import type { RpcCaller } from "./method.ts";
import { approvalMethods } from "./methods/approvals.ts";
import { coreMethods } from "./methods/core.ts";
import { doorMethods } from "./methods/doors.ts";
import { execMethods } from "./methods/exec.ts";
import { hookMethods } from "./methods/hook.ts";
import { hushSpecMethods } from "./methods/hushspec.ts";
import { launchMethods } from "./methods/launch.ts";
import { mcpMethods } from "./methods/mcp.ts";
import { remoteMethods } from "./methods/remote.ts";
import { peerOf } from "./os.ts";

const METHODS = {
  ...coreMethods,
  ...hookMethods,
  ...launchMethods,
  ...doorMethods,
  ...approvalMethods,
  ...remoteMethods,
  ...execMethods,
  ...mcpMethods,
  ...hushSpecMethods,
};

/** These methods send no heartbeat, because their callers may take the first line for the answer. */
const WITHOUT_HEARTBEAT = ["shiin.evaluate", "shiin.evaluate.unattended", "shiin.policy.validate"];
/** How long a call gets heartbeats, unless it is waiting for a person. */
const WORK_MS = 30_000;
const APPLICATION_ERROR = -32000;
const GRACE_MS = 2000;

interface MethodContext {
  call: RpcCaller;
  connection: ServerConnection;
}

/** Serves JSON-RPC to processes of the daemon's own user. */
export class RpcServer {
  readonly listener: Server = createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket));
  readonly #rpc = new JSONRPCServer<MethodContext>({ errorListener: () => {} });
  readonly #connections = new Set<ServerConnection>();

  constructor(
    readonly approvals: Approvals,
    readonly authenticator: Authenticator,
    readonly log: Logger,
    onFailure: (error: ShiinError) => void,
    readonly remote?: Remote,
  ) {
    for (const [name, method] of Object.entries(METHODS)) {
      this.#rpc.addMethod(name, async (params: unknown, { call, connection }) => {
        if (!WITHOUT_HEARTBEAT.includes(name)) connection.keepAlive(WORK_MS);
        return method(params, call);
      });
    }
    this.#rpc.mapErrorToJSONRPCErrorResponse = (id, thrown: unknown) => {
      const error = ShiinError.from(explainStoreError(approvals.gate.home, thrown));
      onFailure(error);
      const { code, message, remedy } = error;
      const number = code === Code.invalidInput ? JSONRPCErrorCode.InvalidParams : APPLICATION_ERROR;
      return createJSONRPCErrorResponse(id, number, message, { code, remedy });
    };
  }

  /** Stops accepting, and gives calls in flight a moment to be answered. */
  async close(): Promise<void> {
    const closed = once(this.listener.close(), "close");
    for (const connection of this.#connections) connection.finish();
    const deadline = setTimeout(() => {
      for (const { socket } of this.#connections) socket.destroy();
    }, GRACE_MS);
    await closed;
    clearTimeout(deadline);
  }

  #accept(socket: Socket): void {
    const peer = peerOf(socket);
    if (!peer || peer.uid !== process.getuid?.()) {
      this.log.warn({ uid: peer?.uid }, "refused a connection from another user");
      socket.destroy();
      return;
    }
    const connection: ServerConnection = new ServerConnection(socket, (line) =>
      this.#rpc.receiveJSON(line, { call, connection }),
    );
    const { signal } = connection;
    const keepAlive = () => connection.keepAlive();
    const call: RpcCaller = {
      access: this.approvals.accessFor({ signal, keepAlive }),
      keepAlive,
      approvals: this.approvals,
      authenticator: this.authenticator,
      remote: this.remote,
      gate: this.approvals.gate,
      store: () => this.approvals.gate.store(),
      pid: peer.pid,
      signal,
      notify: (method, params) => connection.notify(method, params),
    };
    this.#connections.add(connection);
    socket.on("close", () => this.#connections.delete(connection));
  }
}
