// A project's MCP servers, and the tools that the proxy has seen on them.
import { webAddressOf } from "../../../client/mcp/http-options.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { toolActionType } from "../../../proto/mcp.ts";
import { isWrapped } from "../../extensions/mcp/one-gate.ts";
import { listPins, type Pin } from "../../store/mcp-tools.ts";
import type { Store } from "../../store/store.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { usesProxy, type WebServer, webServerOf } from "./entries.ts";
import { McpFile } from "./file.ts";

/** unconfirmed: the file changed since `shiin mcp wrap` ran. elsewhere: the proxy has seen it, but the file lacks it. */
export type ServerState = "wrapped" | "unconfirmed" | "direct" | "elsewhere";

export interface ListedServer {
  name: string;
  state: ServerState;
  tools: { name: string; action_type: string; changed: boolean }[];
}

export function listServers(store: Store, workspace: Workspace): ListedServer[] {
  const file = new McpFile(workspace.root);
  const [named, pins] = [file.names(), listPins(store, workspace.project.root)];
  const stateOf = (name: string): ServerState => {
    if (!named.includes(name)) return "elsewhere";
    if (!usesProxy(file.entry(name))) return "direct";
    return isWrapped(store, workspace.root, name) ? "wrapped" : "unconfirmed";
  };
  return [...new Set([...named, ...pins.map(({ server }) => server)])].map((name) => ({
    name,
    state: stateOf(name),
    tools: pins
      .filter(({ server }) => server === name)
      .map(({ tool, changed }) => ({ name: tool, action_type: toolActionType(name, tool), changed: changed !== null })),
  }));
}

/** A server that can be signed in to, by its name in the project's file or by its URL. */
export function findWebServer(root: string, server: string, caFile?: string): WebServer {
  const at = (url: string) => {
    const [http, query] = url.split(/\?(.*)/s);
    const flags = { http, "trust-loopback": true, "ca-file": caFile, "query-env": query && "query" };
    return webAddressOf(flags, { query });
  };
  if (/^https?:\/\//i.test(server)) return { ...at(server), hasToken: false, oauth: {} };
  const file = new McpFile(root);
  if (!file.names().includes(server)) {
    throw new ShiinError(Code.invalidInput, `${file.path} has no server ${server}.`, {
      remedy: "Give a name that `shiin mcp list` shows, or the server's URL.",
    });
  }
  const found = webServerOf(server, file.entry(server), process.env);
  if (found) return caFile ? { ...found, ...at(found.url.href) } : found;
  throw new ShiinError(Code.invalidInput, `${server} is a program, and only a server with a URL is signed in to.`);
}

/** The tools whose definitions have changed since they were accepted. Throws if the named one was never seen. */
export function changedTools(store: Store, project: string, server?: string, tool?: string): Pin[] {
  const isNamed = (pin: Pin) => (server ?? pin.server) === pin.server && (tool ?? pin.tool) === pin.tool;
  const pins = listPins(store, project).filter(isNamed);
  if (server !== undefined && pins.length === 0) {
    const what = tool === undefined ? `server ${server}` : `tool ${tool} of ${server}`;
    throw new ShiinError(Code.invalidInput, `The proxy has seen no ${what} in this project.`, {
      remedy: "`shiin mcp list` shows what it has seen.",
    });
  }
  return pins.filter((pin) => pin.changed !== null);
}
