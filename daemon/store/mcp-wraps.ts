// The servers that `shiin mcp wrap` put behind the proxy, and the proxies that have run for them.
import { decryptColumn, encryptColumn } from "./encryption.ts";
import type { Store } from "./store.ts";

export interface Wrap {
  /** The workspace whose `.mcp.json` names the server. For any other list of servers, its file and key. */
  root: string;
  server: string;
  /** The file's stamp as `wrap` left it. */
  stamp: string;
  /** The entry's text before it was wrapped; null if it arrived wrapped. */
  original: string | null;
  /** The wrapped entry, as canonical JSON. */
  wrapped: string;
}

export interface ProxyProcess {
  root: string;
  server: string;
  pid: number;
  parent: number;
  /** Whose calls a hook last left to it. */
  agent: string | null;
  session: string | null;
}

/** An entry may hold the server's tokens, so it is encrypted. One whose key has been lost is left out. */
export function listWraps(store: Store, root: string): Wrap[] {
  type Row = Pick<Wrap, "root" | "server" | "stamp"> & { entries: Buffer };
  return store.all<Row>("SELECT * FROM mcp_wraps WHERE root = ?", root).flatMap(({ entries, ...wrap }) => {
    const json = decryptColumn(store.home, wrap.server, entries);
    return json === undefined ? [] : { ...wrap, ...(JSON.parse(json) as Pick<Wrap, "original" | "wrapped">) };
  });
}

/** Proxies that are already running were started from some earlier file, so they are forgotten. */
export function replaceWraps(store: Store, root: string, wraps: Wrap[]): void {
  store.durably(() => {
    store.run("DELETE FROM mcp_wraps WHERE root = ?", root);
    store.run("DELETE FROM mcp_proxies WHERE root = ?", root);
    for (const { server, stamp, original, wrapped } of wraps) {
      const entries = encryptColumn(store.home, server, JSON.stringify({ original, wrapped }));
      store.run("INSERT INTO mcp_wraps VALUES (?, ?, ?, ?)", root, server, stamp, entries);
    }
  });
}

export function listProxies(store: Store, root: string, server: string): ProxyProcess[] {
  return store.all<ProxyProcess>("SELECT * FROM mcp_proxies WHERE root = ? AND server = ?", root, server);
}

export function findProxy(store: Store, server: string, pid: number): ProxyProcess | undefined {
  return store.get<ProxyProcess>("SELECT * FROM mcp_proxies WHERE server = ? AND pid = ?", server, pid);
}

export function saveProxy(store: Store, proxy: ProxyProcess): void {
  store.run("INSERT OR REPLACE INTO mcp_proxies VALUES (@root, @server, @pid, @parent, @agent, @session)", proxy);
}

export function removeProxy(store: Store, proxy: ProxyProcess): void {
  store.run("DELETE FROM mcp_proxies WHERE root = @root AND server = @server AND pid = @pid", proxy);
}
