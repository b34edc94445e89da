// Preloaded into every Node.js process in the sandbox. Node's `fetch` and `https` ignore the proxy variables, and no
// other machine's name can be looked up there. So a connection to such a name is taken through the proxy instead.
// This is a convenience and no boundary: the proxy decides as it does for any other client.
import net from "node:net";

const LOOPBACK = "127.0.0.1";
const proxyPort = Number(process.env.SHIIN_PROXY_PORT);
const connect = net.Socket.prototype.connect as (this: net.Socket, ...args: unknown[]) => net.Socket;

net.Socket.prototype.connect = function (this: net.Socket, ...args: unknown[]) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const options: net.TcpNetConnectOpts = typeof first === "object" ? first : { port: first, host: second };
  const { host, port, lookup } = options || {};
  const isFar = typeof host === "string" && host.includes(".") && !net.isIP(host) && port > 0 && port < 65536;
  if (!isFar || lookup || !proxyPort) return connect.apply(this, args);

  const onConnect = args.flat().find((each) => typeof each === "function");
  // While this is set, writes wait.
  Object.assign(this, { connecting: true });
  const go = (changes: object) => this.destroyed || connect.call(this, { ...options, ...changes }, onConnect);
  (require("node:dns") as typeof import("node:dns")).lookup(host, (error) => {
    if (!error) return go({});
    return tunnel(`${host}:${port}`, this, (relayPort) =>
      relayPort ? go({ host: LOOPBACK, port: relayPort, family: 4 }) : this.destroy(error),
    );
  });
  return this;
} as typeof net.Socket.prototype.connect;

// pnpm keeps its connections open, except through a proxy: there each request would cost a new tunnel and handshake.
// Other programs are spared the loading of `http`.
if (/(?:^|\/)(?:pnp[mx]|corepack)(?:\.[cm]?js)?$/.test(process.argv[1] ?? "")) {
  type Agent = { keepAlive: boolean; proxy?: URL; addRequest(this: Agent, ...args: unknown[]): void };
  const agents = (require("node:http") as typeof import("node:http")).Agent.prototype as unknown as Agent;
  const { addRequest } = agents;
  agents.addRequest = function (...args) {
    if (this.proxy?.host === `${LOOPBACK}:${proxyPort}`) this.keepAlive = true;
    addRequest.apply(this, args);
  };
}

/** A TLS socket cannot take over a connection that has begun, so it gets a port that leads into the tunnel. */
function tunnel(authority: string, client: net.Socket, done: (relayPort?: number) => void): void {
  const far = net.connect({ host: LOOPBACK, port: proxyPort, allowHalfOpen: true });
  const relay = net.createServer({ allowHalfOpen: true }, (near) => {
    relay.close();
    near.on("error", () => far.destroy()).on("close", () => far.destroy());
    far.on("error", () => near.destroy());
    near.unref().pipe(far.unref()).pipe(near);
  });
  const fail = () => {
    far.destroy();
    done();
  };
  client.once("close", () => relay.listening && relay.close(() => far.destroy()));
  far.on("error", fail).once("end", fail).write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n\r\n`);
  far.once("data", (answer: Buffer) => {
    if (!/^\S+ 200 /.test(answer.toString("latin1")) || client.destroyed) return fail();
    far
      .off("end", fail)
      .pause()
      .unshift(answer.subarray(answer.indexOf("\r\n\r\n") + 4));
    relay.listen({ host: LOOPBACK, port: 0, exclusive: true }, () => done((relay.address() as net.AddressInfo).port));
  });
}
