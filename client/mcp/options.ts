import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { digestOf } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";

export const HELP = `Usage: shiin-mcp-proxy [options] -- SERVER [ARG...]
       shiin-mcp-proxy [options] --http URL

Speaks MCP on stdio and relays it to one server. Tool calls and resource reads reach the server
only if the Shiin daemon allows them. \`shiin mcp wrap\` sets this up in a project's .mcp.json.

Options:
  --name NAME        the server's name in policy: mcp.tool.NAME.<tool> (default: made from its command or URL)
  --workspace DIR    the project whose policy decides (default: SHIIN_WORKSPACE, else the current directory)
  --agent ID         the agent's name in policy (default: mcp-client)
  --session ID       the session that approvals are bound to (default: a new one)
  --wait SECONDS     how long a pending call waits for an attached approver (default: 50)
  --http URL         a Streamable HTTP server: HTTPS, or HTTP to a literal loopback address
  --bearer-env NAME  the environment variable that holds the bearer token; needs HTTPS
  --ca-file FILE     a PEM root to trust as well as the usual ones
  --timeout SECONDS  how long the HTTP server may take to start answering (default: 60)
  -V, --version      show the version
  -h, --help         show this help
`;

const CA_FILE_BYTES = 64 * 1024;
const MAX_SECONDS = 86_400;

const FLAGS = {
  name: { type: "string" },
  workspace: { type: "string" },
  agent: { type: "string" },
  session: { type: "string" },
  wait: { type: "string" },
  http: { type: "string" },
  "bearer-env": { type: "string" },
  "ca-file": { type: "string" },
  timeout: { type: "string" },
  version: { type: "boolean", short: "V" },
  help: { type: "boolean", short: "h" },
} as const;

export type Flags = { [Name in keyof typeof FLAGS]?: Name extends "help" | "version" ? boolean : string };

export interface HttpServer {
  url: URL;
  token: string | undefined;
  ca: string | undefined;
  timeoutMs: number;
}

export interface ProxyOptions {
  name: string;
  workspace: string;
  agent: string;
  session: string | undefined;
  waitMs: number;
  /** A command line, or an endpoint. */
  server: string[] | HttpServer;
}

/** The proxy's own flags, and the server's command after `--`. */
export function splitArguments(argv: string[]): { flags: Flags; command: string[] } {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  try {
    const { values, positionals } = parseArgs({ args: argv.slice(0, end), options: FLAGS, allowPositionals: true });
    if (positionals.length > 0) throw new Error("Put `--` before the server's command.");
    return { flags: values, command: argv.slice(end + 1) };
  } catch (cause) {
    throw usage(messageOf(cause).replace(/ To specify a positional.*/s, ""));
  }
}

export function resolveOptions(flags: Flags, command: string[], env: NodeJS.ProcessEnv): ProxyOptions {
  for (const [flag, value] of Object.entries(flags)) if (value === "") throw usage(`--${flag} is empty.`);
  if ((flags.http === undefined) === !command[0])
    throw usage("Give either a server's command after `--`, or --http URL.");
  for (const flag of ["bearer-env", "ca-file", "timeout"] as const) {
    if (flags[flag] !== undefined && !flags.http) throw usage(`--${flag} applies only with --http.`);
  }
  const server = flags.http ? httpServer(flags.http, flags, env) : command;
  return {
    name: flags.name ?? defaultName(server),
    workspace: folder(flags.workspace ?? (env.SHIIN_WORKSPACE || ".")),
    agent: flags.agent ?? "mcp-client",
    session: flags.session,
    // Under the minute after which most clients give up.
    waitMs: milliseconds("wait", flags.wait ?? "50", 0),
    server,
  };
}

/** Errors never repeat the URL, which may hold a secret. */
export function checkEndpoint(text: string, hasToken: boolean): URL {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) throw usage("The URL must start with https://.");
  if (url.username || url.password || /[?#]/.test(text)) {
    throw usage("The URL must have no credentials, query or fragment. Pass a token with --bearer-env.");
  }
  if (url.protocol === "https:") return url;
  if (hasToken) throw usage("A bearer token needs HTTPS, even on loopback.");
  if (!/^(127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw usage("Plain HTTP is only for a literal loopback address, such as 127.0.0.1. Use HTTPS.");
  }
  return url;
}

function httpServer(endpoint: string, flags: Flags, env: NodeJS.ProcessEnv): HttpServer {
  const { "bearer-env": variable, "ca-file": caFile } = flags;
  const url = checkEndpoint(endpoint, variable !== undefined);
  if (caFile && url.protocol !== "https:") throw usage("--ca-file needs HTTPS.");
  return {
    url,
    token: variable && bearerToken(env[variable]),
    ca: caFile && trustRoots(caFile),
    timeoutMs: milliseconds("timeout", flags.timeout ?? "60", 0.001),
  };
}

/** Errors do not name the variable either, in case the token was given in its place. */
function bearerToken(token: string | undefined): string {
  if (!token) throw usage("The environment variable that --bearer-env names is not set.");
  if (!/^[\w.~+/-]+=*$/.test(token)) throw usage("The variable that --bearer-env names does not hold a bearer token.");
  return token;
}

function trustRoots(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > CA_FILE_BYTES) throw new Error("it must be a file of at most 64 KiB");
    const blocks = readFileSync(path, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
    if (!blocks) throw new Error("it holds no PEM certificate");
    return blocks.map((block) => new X509Certificate(block).toString()).join("");
  } catch (cause) {
    throw usage(`--ca-file ${path} cannot be used: ${messageOf(cause)}.`);
  }
}

/** Many servers are started by `node` or `npx`, so the name also holds a digest of the whole command or URL. */
function defaultName(server: string[] | HttpServer): string {
  const [label, whole] = Array.isArray(server)
    ? [basename(server[0] ?? ""), server]
    : [server.url.hostname, server.url.href];
  return `${label.replace(/[^\w-]/g, "-")}-${digestOf(whole).slice(-12)}`;
}

function folder(path: string): string {
  if (!existsSync(path) || !statSync(path).isDirectory()) throw usage(`The workspace ${path} is not a folder.`);
  return realpathSync(path);
}

function milliseconds(flag: string, text: string, least: number): number {
  const seconds = Number(text);
  if (!(seconds >= least && seconds <= MAX_SECONDS)) throw usage(`--${flag} takes ${least} to ${MAX_SECONDS} seconds.`);
  return Math.round(seconds * 1000);
}

function usage(message: string): ShiinError {
  return new ShiinError(Code.invalidInput, message, { remedy: "See `shiin-mcp-proxy --help`." });
}
