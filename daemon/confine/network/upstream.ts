// The proxy that the person's own tools would use, read from the usual variables.
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { BlockList, isIP, type Socket } from "node:net";
import type { Address } from "./gatekeeper.ts";

type Environment = Record<string, string | undefined>;

export function upstreamFor({ host, port }: Address, scheme: "http" | "https", env: Environment): URL | undefined {
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const named = variable(`${scheme}_proxy`) || variable("all_proxy");
  if (!named || (variable("no_proxy") ?? "").split(/[\s,]+/).some((entry) => exempts(entry, host, port)))
    return undefined;
  const proxy = new URL(named.includes("://") ? named : `http://${named}`);
  if (!/^https?:$/.test(proxy.protocol)) throw new Error("Only an HTTP or HTTPS proxy can be used from the sandbox.");
  return proxy;
}

/** An entry of NO_PROXY: everything, a range of addresses, or a name with its subdomains, at any port or one. */
function exempts(entry: string, host: string, port: number): boolean {
  if (entry === "*") return true;
  const [network = "", bits] = entry.split("/");
  if (bits !== undefined && isIP(network) && isIP(network) === isIP(host)) {
    const [range, family] = [new BlockList(), isIP(host) === 6 ? "ipv6" : "ipv4"] as const;
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const name = entry
    .toLowerCase()
    .replace(new RegExp(`(?<!:):${port}$`), "")
    .replace(/^\*?\.|[[\]]/g, "");
  return name !== "" && (host === name || host.endsWith(`.${name}`));
}

export function requestThrough(proxy: URL, { headers, ...options }: RequestOptions) {
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const authorization = proxy.username && { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` };
  const request = proxy.protocol === "https:" ? httpsRequest : httpRequest;
  return request(proxy.origin, { ...options, agent: false, headers: { ...headers, ...authorization } });
}

export async function tunnelThrough(proxy: URL, authority: string): Promise<Socket> {
  const request = requestThrough(proxy, { method: "CONNECT", path: authority, headers: { host: authority } }).end();
  const [response, socket, early] = (await once(request, "connect")) as [IncomingMessage, Socket, Buffer];
  if (response.statusCode !== 200) {
    socket.destroy();
    throw new Error(`The upstream proxy answered ${response.statusCode}.`);
  }
  socket.unshift(early);
  return socket;
}
