// One server's entry in the form of `.mcp.json`, with the proxy and without. Nothing here names a path of this machine.
import {
  checkEndpoint,
  checkHeaders,
  type HttpFlags,
  type WebAddress,
  webAddressOf,
} from "../../../client/mcp/http-options.ts";
import { splitArguments } from "../../../client/mcp/options.ts";
import { isRecord } from "../../../proto/canonical.ts";

export type ServerEntry = Record<string, unknown>;

const PROXY = "shiin-mcp-proxy";
/** A host expands `${NAME}` in `env` as it does in `headers`, so a value's text moves as it is. */
const VARIABLE_PREFIX = "SHIIN_MCP_";
const TRANSPORTS = new Map<unknown, "http" | "sse">([
  ["http", "http"],
  ["streamable-http", "http"],
  ["sse", "sse"],
]);

export interface WebServer extends WebAddress {
  /** The entry gives it an `Authorization` header, which a sign-in does not replace. */
  hasToken: boolean;
  /** The entry's own settings for signing in. */
  oauth: ServerEntry;
}

export function usesProxy({ command }: ServerEntry): boolean {
  return typeof command === "string" && command.split("/").at(-1) === PROXY;
}

/** The name that policy knows a proxied server by, if the entry gives one. */
export function policyName(entry: ServerEntry): string | undefined {
  return splitArguments(argumentsOf(entry)).flags.name;
}

/** Throws the reason when the proxy cannot reach the server as the host would. */
export function wrapped(name: string, entry: ServerEntry, options: string[] = []): ServerEntry {
  const { type = likelyType(entry), command, url, headers, headersHelper, ...rest } = entry;
  const naming = [...(name.startsWith("-") ? [`--name=${name}`] : ["--name", name]), ...options];
  const isProgram = type === "stdio" || type === "local";
  if (isProgram && typeof command === "string") {
    return { ...entry, command: PROXY, args: [...naming, "--", command, ...argumentsOf(entry)] };
  }
  if (isProgram || typeof url !== "string") throw new Error("It has neither a `command` nor a `url`.");
  const transport = TRANSPORTS.get(type);
  if (!transport) throw new Error(`The proxy has no \`${type}\` transport.`);
  const { flags, env } = webFlags(transport, url, recordOf(headers), headersHelper);
  return {
    type: "stdio",
    command: PROXY,
    ...rest,
    args: [...naming, ...wordsOf(flags)],
    ...(Object.keys(env).length > 0 && { env: { ...recordOf(rest.env), ...env } }),
  };
}

/** Some hosts try both transports for a URL. The proxy needs one, and the older one's URL usually says so. */
function likelyType({ command, url }: ServerEntry): string {
  if (command !== undefined) return "stdio";
  return /\/sse\/?(\?|$)/.test(`${url}`) ? "sse" : "http";
}

/** Whatever may be a secret goes in a variable, since other users can read a process's arguments. */
function webFlags(transport: "http" | "sse", url: string, headers: ServerEntry, helper: unknown) {
  const [address = "", query] = url.split(/\?(?![^{]*\})(.*)/s);
  const flags: HttpFlags = { [transport]: address };
  const env: Record<string, string> = {};
  const variable = (suffix: string, value: string) => {
    env[`${VARIABLE_PREFIX}${suffix}`] = value;
    return `${VARIABLE_PREFIX}${suffix}`;
  };
  if (query) flags["query-env"] = variable("QUERY", query);
  checkHeaders(Object.entries(headers));
  for (const [index, [name, value]] of Object.entries(headers).entries()) {
    const token = /^authorization$/i.test(name) && /^Bearer +((?:[\w.~+/-]|\$\{[^}]*\})+=*)$/i.exec(`${value}`)?.[1];
    if (token) flags["bearer-env"] = variable("TOKEN", token);
    else
      flags["header-env"] = [...(flags["header-env"] ?? []), `${name}=${variable(`HEADER_${index + 1}`, `${value}`)}`];
  }
  if (typeof helper === "string") flags["headers-helper"] = helper;
  // The host reached it so, and wrapping must not cut it off.
  const [, plainHost] = /^http:\/\/(localhost|127\.[\d.]+|\[::1\])(?:[:/]|$)/i.exec(address) ?? [];
  if (plainHost && (/localhost/i.test(plainHost) || Object.keys(flags).length > 1)) flags["trust-loopback"] = true;
  if (!/\$|\{(env|file):/.test(address)) checkEndpoint(flags);
  return { flags, env };
}

function wordsOf(flags: HttpFlags): string[] {
  return Object.entries(flags).flatMap(([flag, values]) =>
    [values].flat().flatMap((value) => (value === true ? [`--${flag}`] : [`--${flag}`, `${value}`])),
  );
}

/** Works from the entry alone, so it also undoes what someone else wrapped. */
export function unwrapped(entry: ServerEntry): ServerEntry {
  const { flags, command: words } = splitArguments(argumentsOf(entry));
  const [command, ...args] = words;
  if (command !== undefined) return { ...entry, command, args, ...(flags.cwd && { cwd: flags.cwd }) };
  const address = flags.http ?? flags.sse;
  if (address === undefined) throw new Error("Its arguments name no server.");
  if (flags["ca-file"]) throw new Error("A host has no setting for --ca-file.");
  const { type: _type, command: _command, args: _args, env, ...rest } = entry;
  const textOf = (variable = "") => recordOf(env)[variable] ?? `\${${variable}}`;
  const headers = (flags["header-env"] ?? [])
    .map((pair) => pair.split(/=(.*)/s))
    .map(([name, variable]) => [name, textOf(variable)]);
  if (flags["bearer-env"]) headers.unshift(["Authorization", `Bearer ${textOf(flags["bearer-env"])}`]);
  return {
    type: flags.sse ? "sse" : "http",
    url: flags["query-env"] ? `${address}?${textOf(flags["query-env"])}` : address,
    ...(headers.length > 0 && { headers: Object.fromEntries(headers) }),
    ...(flags["headers-helper"] && { headersHelper: flags["headers-helper"] }),
    ...rest,
  };
}

/** A server on the web as its proxy would reach it, were a host to start that with these variables. */
export function webServerOf(name: string, given: ServerEntry, env: NodeJS.ProcessEnv): WebServer | undefined {
  const entry = usesProxy(given) ? given : wrapped(name, given);
  const expand = (text: unknown) =>
    `${text}`.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (whole, variable, fallback) => env[variable] ?? fallback ?? whole);
  const { flags } = splitArguments(argumentsOf(entry).map(expand));
  if (!flags.http && !flags.sse) return undefined;
  const own = Object.entries(recordOf(entry.env)).map(([variable, value]) => [variable, expand(value)]);
  const authorizes = flags["header-env"]?.some((pair) => /^authorization=/i.test(pair));
  return {
    ...webAddressOf(flags, { ...env, ...Object.fromEntries(own) }),
    hasToken: Boolean(flags["bearer-env"] || authorizes),
    oauth: recordOf(entry.oauth),
  };
}

function argumentsOf({ args = [] }: ServerEntry): string[] {
  if (Array.isArray(args) && args.every((word) => typeof word === "string")) return args;
  throw new Error("Its `args` is not a list of strings.");
}

function recordOf(value: unknown): ServerEntry {
  return isRecord(value) ? value : {};
}
