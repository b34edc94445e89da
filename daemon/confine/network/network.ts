// A space's ties to the outside: its proxy, and the loopback in both directions.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import type { NetworkGatekeeper } from "./gatekeeper.ts";
import type { InnerNetwork } from "./inner.ts";
import { HttpProxy } from "./proxy.ts";
import { connectTo, relay } from "./relay.ts";
import { type Listener, loopbackListeners } from "./tcp-table.ts";

const LOOPBACKS = ["127.0.0.1", "::1"];

/** Finds the command whose process holds a socket. `inodeOf` is called only if more than one could. */
export type FindOwner = (inodeOf: () => Promise<number | undefined>) => Promise<NetworkGatekeeper | undefined>;

export class Network {
  readonly #proxy = new HttpProxy();
  /** By port: the daemon's servers inside that stand for outer ones, and those outside that stand for inner ones. */
  readonly #mirrored = new Map<number, Server[]>();
  readonly #published = new Map<number, Server[]>();
  #proxyServer: Server | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #isClosed = false;
  proxyPort = 0;

  constructor(
    readonly inner: InnerNetwork,
    readonly findOwner: FindOwner,
  ) {}

  async start(): Promise<void> {
    this.#proxyServer = await this.inner.listen("127.0.0.1", 0);
    if (!this.#proxyServer) throw new Error("The sandbox's network helper did not start.");
    this.proxyPort = (this.#proxyServer.address() as AddressInfo).port;
    this.#accept(this.#proxyServer, async (socket, gatekeeper) => this.#proxy.serve(socket, { gatekeeper }));
  }

  /** Listens inside on every port of the outer loopback, so that a connection to one can be decided. */
  mirror(): Promise<void> {
    return this.#keepUp(
      this.#mirrored,
      async () => loopbackListeners(),
      this.#published,
      async (address, port) => {
        const server = await this.inner.listen(address, port);
        return server && this.#accept(server, (socket, gatekeeper) => this.#letOut(socket, port, gatekeeper));
      },
    );
  }

  /** Listens on the outer loopback on every port that a confined server has opened. */
  publish(): Promise<void> {
    const servers = async () => ((await this.inner.listeners()) ?? []).filter(({ port }) => port !== this.proxyPort);
    return this.#keepUp(this.#published, servers, this.#mirrored, async (address, port) => {
      const server = createServer({ allowHalfOpen: true }, (socket) => this.#letIn(socket, port));
      return once(server.listen(port, address), "listening").then(
        () => server.on("error", () => {}),
        () => undefined,
      );
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const server of [this.#proxyServer, ...this.#mirrored.values(), ...this.#published.values()].flat())
      server?.close();
    this.inner.close();
  }

  /** Makes `standIns` match the real servers. One at a time, so that neither side takes the other's stand-in for real. */
  #keepUp(
    standIns: Map<number, Server[]>,
    listed: () => Promise<Listener[]>,
    others: Map<number, Server[]>,
    listen: (address: string, port: number) => Promise<Server | undefined>,
  ): Promise<void> {
    const work = async () => {
      const ports = new Set((await listed()).map(({ port }) => port).filter((port) => !others.has(port)));
      for (const [port, servers] of standIns) {
        if (!ports.has(port) && standIns.delete(port)) for (const server of servers) server.close();
      }
      const opening = [...ports]
        .filter((port) => !standIns.has(port))
        .map(async (port) => {
          // The first address is the test of whether the port is free. A machine may have no IPv6.
          const [first = "", second = ""] = LOOPBACKS;
          const main = await listen(first, port);
          const servers = [main, main && (await listen(second, port))].filter((server) => server !== undefined);
          if (this.#isClosed) for (const server of servers) server.close();
          else if (main) standIns.set(port, servers);
        });
      await Promise.all(opening);
    };
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  #accept(server: Server, serve: (socket: Socket, gatekeeper: NetworkGatekeeper) => Promise<void>): Server {
    return server
      .on("error", () => {})
      .on("connection", async (socket: Socket) => {
        socket.allowHalfOpen = true;
        socket.on("error", () => socket.destroy());
        const { remoteAddress = "", remotePort = 0, localAddress = "", localPort = 0 } = socket;
        const connection = {
          clientAddress: remoteAddress,
          clientPort: remotePort,
          serverAddress: localAddress,
          serverPort: localPort,
        };
        try {
          const gatekeeper = await this.findOwner(() => this.inner.clientInodeOf(connection));
          if (gatekeeper) await serve(socket, gatekeeper);
          else socket.resetAndDestroy();
        } catch {
          socket.destroy();
        }
      });
  }

  async #letOut(socket: Socket, port: number, gatekeeper: NetworkGatekeeper): Promise<void> {
    const server = listenerFor(loopbackListeners(), socket, port);
    const address = { host: "localhost", port };
    const permit = server ? await gatekeeper.permit(address, server.inode) : "blocked";
    if (!server || permit === "blocked" || permit === "denied") socket.resetAndDestroy();
    else if (permit === "fetch")
      this.#proxy.serve(socket, { gatekeeper, only: { ...address, address: server.address } });
    else relay(socket, await connectTo([server.address], port));
  }

  async #letIn(socket: Socket, port: number): Promise<void> {
    socket.on("error", () => socket.destroy());
    const server = listenerFor((await this.inner.listeners()) ?? [], socket, port);
    const far = server && (await this.inner.connect(server.address, port));
    if (far) relay(socket, far);
    else socket.destroy();
  }
}

/** The real server for a connection to its stand-in: at the same address if there is one. */
function listenerFor(listeners: Listener[], socket: Socket, port: number): Listener | undefined {
  const atPort = listeners.filter((listener) => listener.port === port);
  return atPort.find(({ address }) => address === socket.localAddress) ?? atPort[0];
}
