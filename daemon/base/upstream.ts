// The proxy that the person's own tools would use, read from the usual variables or else from their settings.
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { BlockList, isIP, type Socket } from "node:net";
import { rootCertificates } from "node:tls";
import { realDisk } from "./disk.ts";

type Environment = Record<string, string | undefined>;

/** Where administrators install a company's own authority. Node does not look there. */
const SYSTEM_CERTIFICATES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

export interface UpstreamProxy {
  url: URL;
  /** The certificates to trust for a proxy that speaks TLS itself. */
  ca?: string[];
}

/** Its message holds no password, so it also serves where only an error's code is shown. */
class ProxyFault extends Error {
  readonly code = this.message;
}

/** `env` with the proxy that the tools' settings name, unless it names one itself. */
export function withProxyOf(settings: Environment, env: Environment): Environment {
  const has = (name: string) => variableOf(env, name) !== undefined;
  if (["http_proxy", "https_proxy", "all_proxy"].some(has)) return env;
  const proxy = variableOf(env, "npm_config_https_proxy") ?? variableOf(env, "npm_config_proxy") ?? settings.all_proxy;
  const exempt = [variableOf(env, "no_proxy"), variableOf(env, "npm_config_noproxy"), settings.no_proxy];
  return { ...env, all_proxy: proxy, no_proxy: exempt.join() };
}

function variableOf(env: Environment, name: string): string | undefined {
  return env[name] || env[name.toUpperCase()] || undefined;
}

export function upstreamFor(
  { host, port }: { host: string; port: number },
  scheme: "http" | "https",
  env: Environment,
): UpstreamProxy | undefined {
  const named = variableOf(env, `${scheme}_proxy`) ?? variableOf(env, "all_proxy");
  const exempt = (variableOf(env, "no_proxy") ?? "").split(/[\s,]+/);
  if (!named || exempt.some((entry) => exempts(entry, host, port))) return undefined;
  const url = URL.parse(named.includes("://") ? named : `http://${named}`);
  if (url?.protocol === "http:") return { url };
  if (url?.protocol !== "https:") throw new ProxyFault("only an HTTP or HTTPS proxy can be used");
  return { url, ca: authoritiesOf(env) };
}

/** The certificates to trust: Node's, the system's, and those that the usual variables name. */
export function authoritiesOf(env: Environment): string[] {
  const files = [
    env.NODE_EXTRA_CA_CERTS,
    env.SSL_CERT_FILE,
    env.CURL_CA_BUNDLE,
    env.REQUESTS_CA_BUNDLE,
    ...SYSTEM_CERTIFICATES,
  ];
  return [...rootCertificates, ...files.flatMap((file) => (file && realDisk.text(file)) || [])];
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

export function requestThrough({ url: proxy, ca }: UpstreamProxy, { headers, ...options }: RequestOptions) {
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const authorization = proxy.username && { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` };
  const request = proxy.protocol === "https:" ? httpsRequest : httpRequest;
  // Node would check the proxy's certificate against the Host header, which names the far server.
  const servername = isIP(proxy.hostname.replace(/[[\]]/g, "")) ? "" : proxy.hostname;
  return request(proxy.origin, { ...options, ca, servername, agent: false, headers: { ...headers, ...authorization } });
}

export async function tunnelThrough(proxy: UpstreamProxy, authority: string, timeout?: number): Promise<Socket> {
  const request = requestThrough(proxy, { method: "CONNECT", path: authority, headers: { host: authority }, timeout });
  request.on("timeout", () => request.destroy(new Error("no answer"))).end();
  const fault = (what: string) => new ProxyFault(`the proxy ${proxy.url.host} ${what}`);
  const [response, socket, early] = (await once(request, "connect").catch((error) => {
    throw fault(`failed: ${error.code ?? error.message}`);
  })) as [IncomingMessage, Socket, Buffer];
  if (response.statusCode !== 200) {
    socket.destroy();
    throw fault(`answered ${response.statusCode}`);
  }
  socket.setTimeout(0).unshift(early);
  return socket;
}
