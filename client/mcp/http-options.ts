// The proxy's options for a server on the web. No error repeats a URL, a header's value or a variable's name, since
// each may be a secret.
import { X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { Headers } from "./headers.ts";

const CA_FILE_BYTES = 64 * 1024;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~\x80-\xff]*$/;
/** These say where a request goes and where it ends. */
const FRAMING_HEADERS = /^(host|connection|content-length|transfer-encoding|upgrade)$/i;

export const HTTP_FLAGS = {
  http: { type: "string" },
  sse: { type: "string" },
  "query-env": { type: "string" },
  "bearer-env": { type: "string" },
  "header-env": { type: "string", multiple: true },
  "headers-helper": { type: "string" },
  "trust-loopback": { type: "boolean" },
  "ca-file": { type: "string" },
  timeout: { type: "string" },
} as const;

export type HttpFlags = { [Name in Exclude<keyof typeof HTTP_FLAGS, "header-env" | "trust-loopback">]?: string } & {
  "header-env"?: string[];
  "trust-loopback"?: boolean;
};

/** Where a server is, and which roots beside the usual ones may vouch for it. */
export interface WebAddress {
  url: URL;
  ca: string | undefined;
}

export interface HttpServer extends WebAddress {
  /** `sse` is the transport of revision 2024-11-05. */
  transport: "http" | "sse";
  /** Sent with every request. */
  headers: Headers;
  /** A shell line that prints further headers as a JSON object. */
  headersHelper: string | undefined;
  timeoutMs: number;
}

export function httpServer(flags: HttpFlags, env: NodeJS.ProcessEnv, timeoutMs: number): HttpServer {
  const { "bearer-env": bearer, "header-env": named = [] } = flags;
  const address = webAddressOf(flags, env);
  const headers = named.map((pair): [string, string] => {
    const [name = "", variable] = pair.split(/=(.*)/s);
    if (!variable) throw proxyUsage("--header-env takes HEADER=VARIABLE.");
    return [name, variableOf("header-env", env[variable])];
  });
  if (bearer) headers.push(["authorization", `Bearer ${bearerToken(env[bearer])}`]);
  const transport = flags.sse ? "sse" : "http";
  return { ...address, transport, headers: checkHeaders(headers), headersHelper: flags["headers-helper"], timeoutMs };
}

export function webAddressOf(flags: HttpFlags, env: NodeJS.ProcessEnv): WebAddress {
  const { "query-env": query, "ca-file": caFile } = flags;
  const url = checkEndpoint(flags);
  if (query) url.search = variableOf("query-env", env[query]);
  if (caFile && url.protocol !== "https:") throw proxyUsage("--ca-file needs HTTPS.");
  return { url, ca: caFile && trustRoots(caFile) };
}

export function checkEndpoint(flags: HttpFlags): URL {
  const text = flags.http ?? flags.sse ?? "";
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) throw proxyUsage("The URL must start with https://.");
  if (url.username || url.password || /[?#]/.test(text)) {
    throw proxyUsage("The URL must have no credentials, query or fragment. Use --bearer-env or --query-env.");
  }
  if (url.protocol === "https:" || (flags["trust-loopback"] && isLoopbackUrl(url))) return url;
  if (flags["bearer-env"] || flags["header-env"] || flags["headers-helper"] || flags["query-env"]) {
    throw proxyUsage("A token or header needs HTTPS, even on loopback, unless you pass --trust-loopback.");
  }
  if (!isLoopbackUrl(url) || url.hostname === "localhost") {
    throw proxyUsage("Plain HTTP is only for a literal loopback address, such as 127.0.0.1. Use HTTPS.");
  }
  return url;
}

export function isLoopbackUrl({ hostname }: URL): boolean {
  return /^(127(\.\d+){3}|\[::1\]|localhost)$/.test(hostname);
}

/** The headers under lowercase names, if each can be sent as it is. */
export function checkHeaders(headers: [name: string, value: unknown][]): Headers {
  return Object.fromEntries(
    headers.map(([name, value]) => {
      if (!HEADER_NAME.test(name)) throw proxyUsage("A header's name is not valid.");
      if (FRAMING_HEADERS.test(name)) throw proxyUsage(`The header ${name} cannot be set.`);
      if (typeof value === "string" && HEADER_VALUE.test(value)) return [name.toLowerCase(), value];
      throw proxyUsage(`The header ${name} must be one line of text.`);
    }),
  );
}

function variableOf(flag: string, value: string | undefined): string {
  if (value === undefined) throw proxyUsage(`The environment variable that --${flag} names is not set.`);
  return value;
}

function bearerToken(value: string | undefined): string {
  const token = variableOf("bearer-env", value || undefined);
  if (/^[\w.~+/-]+=*$/.test(token)) return token;
  throw proxyUsage("The variable that --bearer-env names does not hold a bearer token.");
}

function trustRoots(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > CA_FILE_BYTES) throw new Error("it must be a file of at most 64 KiB");
    const blocks = readFileSync(path, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
    if (!blocks) throw new Error("it holds no PEM certificate");
    return blocks.map((block) => new X509Certificate(block).toString()).join("");
  } catch (cause) {
    throw proxyUsage(`--ca-file ${path} cannot be used: ${messageOf(cause)}.`);
  }
}

export function proxyUsage(message: string): ShiinError {
  return new ShiinError(Code.invalidInput, message, { remedy: "See `shiin-mcp-proxy --help`." });
}
