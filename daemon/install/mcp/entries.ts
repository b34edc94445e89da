// One server's entry in `.mcp.json`, with the proxy and without. Nothing here names a path of this machine.
import { checkEndpoint, splitArguments } from "../../../client/mcp/options.ts";
import { isRecord } from "../../../proto/canonical.ts";

export type ServerEntry = Record<string, unknown>;

const PROXY = "shiin-mcp-proxy";
/** A host expands `${NAME}` in `env` as it does in `headers`, so the token's text moves as it is. */
const TOKEN_VARIABLE = "SHIIN_MCP_TOKEN";

export function usesProxy({ command }: ServerEntry): boolean {
  return typeof command === "string" && command.split("/").at(-1) === PROXY;
}

/** The name that policy knows a proxied server by, if the entry gives one. */
export function policyName(entry: ServerEntry): string | undefined {
  return splitArguments(argumentsOf(entry)).flags.name;
}

/** Throws the reason when the proxy cannot reach the server as the host would. */
export function wrapped(name: string, entry: ServerEntry): ServerEntry {
  const { type = "command" in entry ? "stdio" : "http", command, url, headers = {}, ...rest } = entry;
  const naming = name.startsWith("-") ? [`--name=${name}`] : ["--name", name];
  if (type === "stdio" && typeof command === "string") {
    return { ...entry, command: PROXY, args: [...naming, "--", command, ...argumentsOf(entry)] };
  }
  if (type === "stdio" || typeof url !== "string") throw new Error("It has neither a `command` nor a `url`.");
  if (type !== "http" && type !== "streamable-http") throw new Error(`The proxy has no \`${type}\` transport.`);
  if (rest.oauth || rest.headersHelper) throw new Error("The proxy does not sign in; it can only send a bearer token.");
  const token = bearerToken(headers);
  if (!url.includes("${")) checkEndpoint(url, token !== undefined);
  return {
    type: "stdio",
    command: PROXY,
    ...rest,
    args: [...naming, "--http", url, ...(token ? ["--bearer-env", TOKEN_VARIABLE] : [])],
    ...(token && { env: { ...recordOf(rest.env), [TOKEN_VARIABLE]: token } }),
  };
}

/** Works from the entry alone, so it also undoes what someone else wrapped. */
export function unwrapped(entry: ServerEntry): ServerEntry {
  const { flags, command: words } = splitArguments(argumentsOf(entry));
  const [command, ...args] = words;
  if (command !== undefined) return { ...entry, command, args };
  if (flags.http === undefined) throw new Error("Its arguments name no server.");
  if (flags["ca-file"]) throw new Error("A host has no setting for --ca-file.");
  const { type: _type, command: _command, args: _args, env, ...rest } = entry;
  const variable = flags["bearer-env"];
  const token = variable && (recordOf(env)[variable] ?? `\${${variable}}`);
  return {
    type: "http",
    url: flags.http,
    ...(token ? { headers: { Authorization: `Bearer ${token}` } } : {}),
    ...rest,
  };
}

function argumentsOf({ args = [] }: ServerEntry): string[] {
  if (Array.isArray(args) && args.every((word) => typeof word === "string")) return args;
  throw new Error("Its `args` is not a list of strings.");
}

function bearerToken(headers: unknown): string | undefined {
  const tokens = Object.entries(recordOf(headers)).map(([name, value]) => {
    const token = /^authorization$/i.test(name) && /^Bearer +(.+)$/i.exec(String(value))?.[1];
    if (!token) throw new Error(`The proxy sends a bearer token and no other header, but it needs \`${name}\`.`);
    return token;
  });
  return tokens.at(-1);
}

function recordOf(value: unknown): ServerEntry {
  return isRecord(value) ? value : {};
}
