// The proxies that have spoken to this daemon, and the host that started each.
import type { McpOperation, Operation } from "../../classify/operation.ts";
import { inspectProcess } from "../../identity/processes.ts";

export interface RunningProxy {
  pid: number;
  server: string;
  root: string;
  /** The folders that its server was given, if they are all known. */
  folders: string[] | undefined;
}

const proxies = new Map<number, RunningProxy & { host: number }>();

export function seeProxy(proxy: RunningProxy): void {
  if (!proxies.has(proxy.pid)) {
    for (const { pid, host } of proxies.values()) if (starterOf(pid) !== host) proxies.delete(pid);
  }
  const host = starterOf(proxy.pid);
  if (host !== undefined) proxies.set(proxy.pid, { ...proxy, host });
}

/** A server's proxies that were started by the host that ran this hook. */
export function proxiesBehind(hook: number | undefined, root: string, server: string): RunningProxy[] {
  const named = [...proxies.values()].filter((proxy) => proxy.server === server && proxy.root === root);
  const hosts = hook === undefined || named.length === 0 ? [] : hostsOfHook(hook);
  return named.filter(({ pid, host }) => hosts.includes(host) && starterOf(pid) === host);
}

/** The folders that those were given, if they are all known. */
export function foldersBehind(hook: number | undefined, root: string, server: string): string[] | undefined {
  const own = proxiesBehind(hook, root, server);
  return own.every(({ folders }) => folders) ? [...new Set(own.flatMap(({ folders = [] }) => folders))] : undefined;
}

/** A plugin speaks from the host's own process. */
export function hostsOfHook(hook: number): (number | undefined)[] {
  return [hook, starterOf(hook)];
}

/** A host starts a hook or a server directly or through one shell. Any further ancestor may be another host. */
export function starterOf(child: number): number | undefined {
  const parent = inspectProcess(child)?.parent;
  const between = parent === undefined ? undefined : inspectProcess(parent);
  return between && /\/(ba|da|z)?sh$/.test(between.files[0] ?? "") ? between.parent : parent;
}

/** A call as both Claude Code's hook and the proxy know it: with no scope, and with the host's signs in the tool's name. */
export function withoutHostDetail(operation: Operation | McpOperation): object {
  const tool = operation.op === "mcp-call" ? operation.tool.replace(/[^\w-]/g, "_") : undefined;
  return { ...operation, scope: undefined, tool };
}
