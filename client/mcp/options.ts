import { existsSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { digestOf } from "../../proto/canonical.ts";
import { messageOf } from "../../proto/codes.ts";
import { DEFAULT_MCP_AGENT } from "../../proto/mcp.ts";
import { HTTP_FLAGS, type HttpFlags, type HttpServer, httpServer, proxyUsage } from "./http-options.ts";

export const HELP = `Usage: shiin-mcp-proxy [options] -- SERVER [ARG...]
       shiin-mcp-proxy [options] --http URL

Speaks MCP on stdio and relays it to one server. Tool calls and resource reads reach the server
only if the Shiin daemon allows them. \`shiin mcp wrap\` sets this up in each host's settings.

Options:
  --name NAME            the server's name in policy: mcp.tool.NAME.<tool> (default: made from its command or URL)
  --workspace DIR        the project whose policy decides (default: SHIIN_WORKSPACE, else the current directory)
  --ambient              in a folder that no policy governs, let calls pass as a user-level hook does
  --cwd DIR              the folder that the server runs in (default: the current directory)
  --agent ID             the agent's name in policy (default: mcp-client)
  --session ID           the session that approvals are bound to (default: a new one)
  --wait SECONDS         how long a pending call waits for an attached approver (default: 50)
  --http URL             a Streamable HTTP server: HTTPS, or HTTP to a literal loopback address
  --sse URL              the same, for a server on the older HTTP+SSE transport
  --bearer-env NAME      the environment variable that holds the bearer token; needs HTTPS
  --header-env H=NAME    send the header H, with the value of that variable; may be repeated
  --headers-helper LINE  a shell line that prints further headers as a JSON object
  --query-env NAME       the environment variable that holds the URL's query
  --trust-loopback       accept the name localhost, and send secrets over plain HTTP to loopback
  --ca-file FILE         a PEM root to trust as well as the usual ones
  --timeout SECONDS      how long the HTTP server may take to start answering (default: 60)
  -V, --version          show the version
  -h, --help             show this help

For a server that signs you in through a browser, run \`shiin mcp login\`.
`;

const MAX_SECONDS = 86_400;

const FLAGS = {
  name: { type: "string" },
  workspace: { type: "string" },
  ambient: { type: "boolean" },
  cwd: { type: "string" },
  agent: { type: "string" },
  session: { type: "string" },
  wait: { type: "string" },
  ...HTTP_FLAGS,
  version: { type: "boolean", short: "V" },
  help: { type: "boolean", short: "h" },
} as const;

export type Flags = HttpFlags & {
  [Name in Exclude<keyof typeof FLAGS, keyof HttpFlags>]?: Name extends "help" | "version" | "ambient"
    ? boolean
    : string;
};

export interface ProxyOptions {
  name: string;
  workspace: string;
  ambient: boolean;
  cwd: string;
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
    throw proxyUsage(messageOf(cause).replace(/ To specify a positional.*/s, ""));
  }
}

export function resolveOptions(flags: Flags, command: string[], env: NodeJS.ProcessEnv): ProxyOptions {
  for (const [flag, value] of Object.entries(flags)) if (value === "") throw proxyUsage(`--${flag} is empty.`);
  if ([flags.http, flags.sse, command[0]].filter(Boolean).length !== 1)
    throw proxyUsage("Give either a server's command after `--`, or --http URL, or --sse URL.");
  const webOnly = command[0] && Object.keys(flags).find((flag) => flag in HTTP_FLAGS);
  if (webOnly) throw proxyUsage(`--${webOnly} applies only with --http or --sse.`);
  const server = command[0] ? command : httpServer(flags, env, milliseconds("timeout", flags.timeout ?? "60", 0.001));
  return {
    name: flags.name ?? defaultName(server),
    workspace: folder("workspace", flags.workspace ?? (env.SHIIN_WORKSPACE || ".")),
    ambient: flags.ambient ?? false,
    cwd: folder("server's directory", flags.cwd ?? "."),
    agent: flags.agent ?? DEFAULT_MCP_AGENT,
    session: flags.session,
    // Under the minute after which most clients give up.
    waitMs: milliseconds("wait", flags.wait ?? "50", 0),
    server,
  };
}

/** Many servers are started by `node` or `npx`, so the name also holds a digest of the whole command or URL. */
function defaultName(server: string[] | HttpServer): string {
  const [label, whole] = Array.isArray(server)
    ? [basename(server[0] ?? ""), server]
    : [server.url.hostname, server.url.href];
  return `${label.replace(/[^\w-]/g, "-")}-${digestOf(whole).slice(-12)}`;
}

function folder(what: string, path: string): string {
  if (!existsSync(path) || !statSync(path).isDirectory()) throw proxyUsage(`The ${what} ${path} is not a folder.`);
  return realpathSync(path);
}

function milliseconds(flag: string, text: string, least: number): number {
  const seconds = Number(text);
  if (!(seconds >= least && seconds <= MAX_SECONDS))
    throw proxyUsage(`--${flag} takes ${least} to ${MAX_SECONDS} seconds.`);
  return Math.round(seconds * 1000);
}
