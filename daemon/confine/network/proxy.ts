// The HTTP proxy through which confined commands reach other machines. It sees hosts and ports, never inside TLS.
import { lookup } from "node:dns/promises";
import { Agent, createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { BlockList, isIP, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { requestThrough, tunnelThrough, type UpstreamProxy, upstreamFor } from "../../base/upstream.ts";
import { type Address, authorityOf, type NetworkGatekeeper } from "./gatekeeper.ts";
import { connectTo, relay, resolvedAs } from "./relay.ts";

const READING_METHODS = ["GET", "HEAD", "OPTIONS"];
const BLOCKED = "Blocked by Shiin";
const FOR_ONE_HOP = ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade"];

const PRIVATE = new BlockList();
for (const range of "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::/127 fc00::/7 fe80::/10".split(
  " ",
)) {
  const [network = "", bits] = range.split("/");
  PRIVATE.addSubnet(network, Number(bits), isIP(network) === 6 ? "ipv6" : "ipv4");
}

class Blocked extends Error {}

interface Client {
  gatekeeper: NetworkGatekeeper;
  /** Set for a connection that was made to a port of this machine, and may only fetch from it. */
  only?: Address & { address: string };
}

/** An upstream proxy, or the addresses to connect to. */
type Route = UpstreamProxy | string[];

export class HttpProxy {
  readonly #clients = new WeakMap<Socket, Client & { agent: Agent }>();
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });

  constructor() {
    this.#server.on("request", (request, response) => {
      this.#forward(request, response).catch((error) => response.writeHead(...statusOf(error)).end());
    });
    this.#server.on("connect", (request, socket: Socket, early) => {
      socket.on("error", () => socket.destroy());
      this.#tunnel(request, socket, early).catch((error) =>
        socket.end(`HTTP/1.1 ${statusOf(error).join(" ")}\r\n\r\n`),
      );
    });
  }

  serve(socket: Socket, client: Client): void {
    // The connections that serve a client's plain requests last as long as its own.
    const agent = new Agent({ keepAlive: true });
    this.#clients.set(socket.setNoDelay(), { ...client, agent });
    socket.on("close", () => agent.destroy());
    this.#server.emit("connection", socket);
  }

  async #tunnel(request: IncomingMessage, socket: Socket, early: Buffer): Promise<void> {
    const { gatekeeper, only } = this.#clients.get(socket) as Client;
    if (only) throw new Blocked();
    const address = addressOf(new URL(`tcp://${request.url}`));
    const route = await routeTo(address, "https", gatekeeper);
    const far = await (Array.isArray(route)
      ? connectTo(route, address.port)
      : tunnelThrough(route, authorityOf(address)));
    socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
    socket.unshift(early);
    relay(socket, far);
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { gatekeeper, only, agent } = this.#clients.get(request.socket) as Client & { agent: Agent };
    const { method = "", url = "" } = request;
    if (only && !READING_METHODS.includes(method)) {
      gatekeeper.block(only);
      throw new Blocked();
    }
    const target = only ? undefined : new URL(url);
    if (target && target.protocol !== "http:") throw new Error("A proxy is asked for HTTPS with CONNECT.");
    const address = only ?? addressOf(target as URL);
    const route = only ? [only.address] : await routeTo(address, "http", gatekeeper, READING_METHODS.includes(method));
    const kept = Object.entries(request.headers).filter(([name]) => !FOR_ONE_HOP.includes(name));
    // The name that was allowed is the one that the server is asked for.
    const headers = { ...Object.fromEntries(kept), ...(target && { host: target.host }) };
    const path = target ? target.pathname + target.search : url;
    const onward = Array.isArray(route)
      ? httpRequest({ method, path, headers, agent, setHost: false, ...resolvedAs(route, address.port) })
      : requestThrough(route, { method, path: target?.href, headers });
    onward.on("error", (error) =>
      response.headersSent ? response.destroy() : response.writeHead(...statusOf(error)).end(),
    );
    response.on("close", () => response.writableFinished || onward.destroy());
    onward.on("response", (answer) => {
      for (const name of FOR_ONE_HOP) delete answer.headers[name];
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => {});
    });
    request.pipe(onward);
  }
}

/** Throws Blocked unless the command may go there. A name is looked up only once it is allowed, since that leaks too. */
async function routeTo(
  address: Address,
  scheme: "http" | "https",
  gatekeeper: NetworkGatekeeper,
  reads = false,
): Promise<Route> {
  const permit = await gatekeeper.permit(address);
  if (permit === "fetch" && !reads) gatekeeper.block(address);
  if (permit === "blocked" || permit === "denied" || (permit === "fetch" && !reads)) throw new Blocked();
  const upstream = upstreamFor(address, scheme, gatekeeper.proxyVariables);
  if (upstream && permit === "named") return upstream;
  // Behind an upstream proxy, this machine may be unable to look up other networks' names.
  const found = await lookup(address.host, { all: true }).catch((error) => (upstream ? [] : Promise.reject(error)));
  for (const { address: host, family } of permit === "matched" ? found : []) {
    const isPrivate = host !== address.host && PRIVATE.check(host, family === 6 ? "ipv6" : "ipv4");
    if (isPrivate && !["named", "matched"].includes(await gatekeeper.permit({ host, port: address.port })))
      throw new Blocked();
  }
  return upstream ?? found.map((each) => each.address);
}

/** In the one spelling that rules match. An IPv4 address inside an IPv6 one is taken out. */
function addressOf(url: URL): Address {
  const host = new URL(`http://${url.hostname}`).hostname.replace(/^\[|\]$|\.$/g, "");
  const mapped = /^::ffff:(\w{1,4}):(\w{1,4})$/
    .exec(host)
    ?.slice(1)
    .map((half) => half.padStart(4, "0"))
    .join("");
  return { host: mapped ? Buffer.from(mapped, "hex").join(".") : host, port: Number(url.port || 80) };
}

function statusOf(error: unknown): [number, string] {
  return error instanceof Blocked ? [403, BLOCKED] : [502, "Bad Gateway"];
}
