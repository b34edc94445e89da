// Shiin's own connections to other machines: through the person's proxy, and trusting their certificates.
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { isIP } from "node:net";
import { join } from "node:path";
import { connect, createSecureContext, type SecureContext, type TLSSocket } from "node:tls";
import { isLoopbackHost } from "../../proto/urls.ts";
import { attempt } from "./disk.ts";
import { readJson, replaceFile } from "./files.ts";
import { type Home, locateHome } from "./home.ts";
import { VERSION } from "./install.ts";
import { authoritiesOf, tunnelThrough, upstreamFor } from "./upstream.ts";

/** How this machine reaches others. */
export interface Outbound {
  variables: NodeJS.ProcessEnv;
  /** In place of the authorities that the variables name. */
  secureContext?: SecureContext | undefined;
}

export interface WebRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

const PROXY_VARIABLE = /^(?:https|all|no)_proxy$/i;
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
const TUNNEL_MS = 10_000;
const WITHOUT_BODY = [204, 205, 304];

/** Parsing the authorities takes tens of milliseconds. */
let trusted: { text: string; context: SecureContext } | undefined;

/** The daemon does not inherit the shell's variables, and a service's file is no place for a proxy's password. */
export function saveOutbound(home: Home, env: NodeJS.ProcessEnv): void {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  replaceFile(fileOf(home), `${JSON.stringify(outboundVariablesIn(env), null, 2)}\n`, 0o600);
}

export function hasSavedOutbound(home: Home): boolean {
  return existsSync(fileOf(home));
}

/** The saved variables, and over them those of each environment in turn. */
export function outboundOf(home: Home = locateHome(), envs: NodeJS.ProcessEnv[] = [process.env]): Outbound {
  const saved = attempt(() => readJson(fileOf(home)) as NodeJS.ProcessEnv) ?? {};
  return { variables: Object.assign({}, ...[saved, ...envs].map(outboundVariablesIn)) };
}

/** The socket may still be connecting, or shaking hands. */
export async function connectSecurely({ hostname }: URL, port: number, outbound: Outbound): Promise<TLSSocket> {
  const { variables, secureContext = secureContextFor(variables) } = outbound;
  const host = hostname.replace(/[[\]]/g, "");
  const proxy = isLoopbackHost(hostname) ? undefined : upstreamFor({ host, port }, "https", variables);
  const socket = proxy && (await tunnelThrough(proxy, `${hostname}:${port}`, TUNNEL_MS));
  return connect({ host, port, socket, servername: isIP(host) ? undefined : host, secureContext });
}

/** For requests to one server. Plain HTTP is allowed only on loopback, so it needs no proxy. */
export function agentFor(url: URL, outbound: () => Outbound, options: http.AgentOptions = {}): http.Agent {
  if (url.protocol === "http:") return new http.Agent(options);
  const createConnection = (_: unknown, done: (error: Error | null, socket?: TLSSocket) => void) =>
    void connectSecurely(url, Number(url.port || 443), outbound()).then((socket) => done(null, socket), done);
  return Object.assign(new https.Agent(options), { createConnection });
}

/** Like `fetch`, which takes no proxy on Node 20. It follows no redirect. */
export async function webFetch(address: string | URL, init: WebRequest, outbound = outboundOf): Promise<Response> {
  const { method, body, signal } = init;
  const url = new URL(address);
  const headers = { "user-agent": `shiin/${VERSION}`, ...init.headers };
  const options = { method, headers, signal, agent: agentFor(url, outbound) };
  // After the answer has begun, a failure also ends its stream.
  const request = (url.protocol === "http:" ? http : https).request(url, options).on("error", () => {});
  try {
    const [answer] = (await once(request.end(body), "response", { signal })) as [http.IncomingMessage];
    const status = answer.statusCode ?? 0;
    const fields = Object.entries(answer.headers).map(([name, value]): [string, string] => [name, `${value}`]);
    if (WITHOUT_BODY.includes(status)) request.destroy();
    return new Response(WITHOUT_BODY.includes(status) ? null : streamOf(answer), { status, headers: fields });
  } catch (error) {
    request.destroy();
    throw error;
  }
}

function streamOf(answer: http.IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = answer[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(stream) {
      const { done, value } = await chunks.next();
      if (done) stream.close();
      else stream.enqueue(value);
    },
    cancel: () => void answer.destroy(),
  });
}

function secureContextFor(variables: NodeJS.ProcessEnv): SecureContext {
  const ca = authoritiesOf(variables);
  const text = ca.join("\n");
  if (trusted?.text !== text) trusted = { text, context: createSecureContext({ ca }) };
  return trusted.context;
}

/** A proxy's variable gets its name in lowercase, which is the spelling that wins. */
function outboundVariablesIn(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const proxies = Object.keys(env).filter((name) => PROXY_VARIABLE.test(name));
  const named = [
    ...proxies.map((name) => [name.toLowerCase(), env[name.toLowerCase()] || env[name]]),
    ...CERTIFICATE_VARIABLES.map((name) => [name, env[name]]),
  ];
  return Object.fromEntries(named.filter(([, value]) => value));
}

function fileOf({ dir }: Home): string {
  return join(dir, "outbound.json");
}
