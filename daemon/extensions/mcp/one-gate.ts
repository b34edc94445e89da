// Whether a call that a hook sees is certain to pass through the proxy. In doubt the hook decides it.
import { join } from "node:path";
import { stampOf } from "../../base/files.ts";
import type { McpOperation } from "../../classify/operation.ts";
import { inspectProcess } from "../../identity/processes.ts";
import { findProxy, listProxies, listWraps, type ProxyProcess, removeProxy, saveProxy } from "../../store/mcp-wraps.ts";
import type { Store } from "../../store/store.ts";
import { starterOf } from "./proxies.ts";

export const MCP_FILE = ".mcp.json";

export interface HookCaller {
  host: { name: string };
  agent: string;
  session: string;
  start: string;
  pid?: number | undefined;
}

/**
 * True if the proxy will decide the call, which it then does as the hook's agent and session.
 * The agent can edit `.mcp.json`, and another server can have the same name, so the file alone proves nothing.
 * It must be untouched since `shiin mcp wrap`, and the very process that ran the hook must have started the proxy.
 */
export function leaveToProxy(store: Store, root: string, { server, scope }: McpOperation, caller: HookCaller): boolean {
  const { agent, session } = caller;
  if (caller.host.name !== "claude-code" || caller.start !== root || caller.pid === undefined) return false;
  if ((scope ?? "project") !== "project" || !isWrapped(store, root, server)) return false;
  const host = starterOf(caller.pid);
  const proxies = listProxies(store, root, server).filter((proxy) => proxy.parent === host && isRunning(proxy));
  for (const proxy of proxies) if (proxy.session !== session) saveProxy(store, { ...proxy, agent, session });
  return proxies.length > 0;
}

/** Whose calls a hook has left to this proxy, so that rules for that agent still hold. */
export function callerBehind(
  store: Store,
  server: string,
  pid: number,
): { agent: string; session: string } | undefined {
  const proxy = findProxy(store, server, pid);
  return proxy?.agent && proxy.session && isRunning(proxy) ? { agent: proxy.agent, session: proxy.session } : undefined;
}

export function isWrapped(store: Store, root: string, server: string): boolean {
  const wrap = listWraps(store, root).find((each) => each.server === server);
  return wrap !== undefined && wrap.stamp === stampOf(join(root, MCP_FILE));
}

/** Records a running proxy of a wrapped server, and forgets those that have ended. */
export function noteProxy(store: Store, root: string, server: string, pid: number): void {
  if (!isWrapped(store, root, server)) return;
  for (const proxy of listProxies(store, root, server)) if (!isRunning(proxy)) removeProxy(store, proxy);
  const parent = inspectProcess(pid)?.parent;
  if (parent === undefined || findProxy(store, server, pid)?.parent === parent) return;
  saveProxy(store, { root, server, pid, parent, agent: null, session: null });
}

function isRunning({ pid, parent }: ProxyProcess): boolean {
  return inspectProcess(pid)?.parent === parent;
}
