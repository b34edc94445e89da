// The proxies that have spoken to this daemon, and the host that started each.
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

/** The folders of a server whose proxy was started by the host that ran this hook. */
export function foldersBehind(hook: number | undefined, root: string, server: string): string[] | undefined {
  const named = [...proxies.values()].filter((proxy) => proxy.server === server && proxy.root === root);
  const hosts = hook === undefined || named.length === 0 ? [] : hostsOfHook(hook);
  const own = named.filter(({ pid, host }) => hosts.includes(host) && starterOf(pid) === host);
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

/** A tool's name as the strictest host spells it for its model, and so for its hook. */
export function plainToolName(tool: string): string {
  return tool.replace(/\W/g, "_");
}
