// The MCP servers that a project's agents get, and the tools that the proxy has seen on them.
import { webAddressOf } from "../../../client/mcp/http-options.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { toolActionType } from "../../../proto/mcp.ts";
import { isWrapped } from "../../extensions/mcp/one-gate.ts";
import { listPins, type Pin } from "../../store/mcp-tools.ts";
import type { Store } from "../../store/store.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { usesProxy, type WebServer, webServerOf } from "./entries.ts";
import { type FoundList, McpFile, personalLists, projectLists } from "./file.ts";

/** direct: some list has it unwrapped. unconfirmed: `.mcp.json` changed since `wrap`. elsewhere: only the proxy knows it. */
export type ServerState = "wrapped" | "unconfirmed" | "direct" | "elsewhere";

export interface ListedServer {
  name: string;
  state: ServerState;
  tools: { name: string; action_type: string; changed: boolean }[];
}

/** The lists that can be read, and why the others cannot. */
export function openLists(lists: FoundList[]): { files: McpFile[]; faults: ShiinError[] } {
  const faults: ShiinError[] = [];
  const files = lists.flatMap((list) => {
    try {
      return new McpFile(list);
    } catch (thrown) {
      faults.push(ShiinError.from(thrown));
      return [];
    }
  });
  return { files, faults };
}

/** The project's come first. One host's broken settings do not stand in the way of another's servers. */
function openAll(root: string): McpFile[] {
  const { files, faults } = openLists([...projectLists(root), ...personalLists()]);
  if (faults[0] && files.every((file) => file.names().length === 0)) throw faults[0];
  return files;
}

/** The hosts' settings that cannot be read, whose servers are therefore not listed. */
export function unreadableLists(root: string): ShiinError[] {
  return openLists([...projectLists(root), ...personalLists()]).faults;
}

export function listServers(store: Store, workspace: Workspace): ListedServer[] {
  const files = openAll(workspace.root);
  const [named, pins] = [files.flatMap((file) => file.names()), listPins(store, workspace.project.root)];
  const stateOf = (name: string): ServerState => {
    const holding = files.filter((file) => file.names().includes(name));
    if (holding.length === 0) return "elsewhere";
    if (!holding.every((file) => usesProxy(file.entry(name)))) return "direct";
    return holding.some((file) => file.isShared) && !isWrapped(store, workspace.root, name) ? "unconfirmed" : "wrapped";
  };
  return [...new Set([...named, ...pins.map(({ server }) => server)])].map((name) => ({
    name,
    state: stateOf(name),
    tools: pins
      .filter(({ server }) => server === name)
      .map(({ tool, changed }) => ({ name: tool, action_type: toolActionType(name, tool), changed: changed !== null })),
  }));
}

/** A server that can be signed in to, by its name in a host's list or by its URL. */
export function findWebServer(root: string, server: string, caFile?: string): WebServer {
  const at = (url: string) => {
    const [http, query] = url.split(/\?(.*)/s);
    const flags = { http, "trust-loopback": true, "ca-file": caFile, "query-env": query && "query" };
    return webAddressOf(flags, { query });
  };
  if (/^https?:\/\//i.test(server)) return { ...at(server), hasToken: false, oauth: {} };
  const entries = openAll(root).flatMap((file) => (file.names().includes(server) ? [file.entry(server)] : []));
  if (entries.length === 0) {
    throw new ShiinError(Code.invalidInput, `There is no server ${server}.`, {
      remedy: "Give a name that `shiin mcp list` shows, or the server's URL.",
    });
  }
  const [found, ...others] = entries.flatMap((entry) => webServerOf(server, entry, process.env) ?? []);
  if (others.some(({ url }) => url.href !== found?.url.href)) {
    throw new ShiinError(Code.invalidInput, `Several servers are named ${server}.`, { remedy: "Give the URL of one." });
  }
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
