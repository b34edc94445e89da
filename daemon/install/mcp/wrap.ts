// Puts the servers of a project's `.mcp.json` behind the proxy, and takes them out again.
import { stringify } from "smol-toml";
import { splitArguments } from "../../../client/mcp/options.ts";
import { canonicalJson } from "../../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { stampOf } from "../../base/files.ts";
import { shellQuote } from "../../base/text.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import { listWraps, replaceWraps, type Wrap } from "../../store/mcp-wraps.ts";
import type { Store } from "../../store/store.ts";
import { policyName, unwrapped, usesProxy, wrapped } from "./entries.ts";
import { McpFile } from "./file.ts";

/** Changes one server's entry, and returns what to say of it. `originals` holds entries' texts from before wrapping. */
type EntryChange = (file: McpFile, name: string, originals: Map<string, string | null>) => string;

export interface Rewritten {
  file: McpFile;
  wasChanged: boolean;
  done: { server: string; outcome: string }[];
  /** These servers were left as they are. The others were still changed. */
  failed: { server: string; why: string }[];
}

/** With no names, every server. */
export function wrapServers(store: Store, root: string, names: string[]): Rewritten {
  return rewrite(store, root, names, (file, name, originals) => {
    if (usesProxy(file.entry(name))) return "already wrapped";
    const entry = wrapped(name, file.entry(name));
    originals.set(name, file.textOf(name));
    file.set(name, entry);
    const { flags } = splitArguments(entry.args as string[]);
    const maySignIn = entry.oauth || (/^https:/.test(flags.http ?? flags.sse ?? "") && !flags["bearer-env"]);
    return maySignIn
      ? `wrapped. If it signs you in through a browser, run \`shiin mcp login ${shellQuote(name)}\``
      : "wrapped";
  });
}

export function unwrapServers(store: Store, root: string, names: string[]): Rewritten {
  return rewrite(store, root, names, (file, name, originals) => {
    if (!usesProxy(file.entry(name))) return "not wrapped";
    const original = originals.get(name);
    if (original) file.setText(name, original);
    else file.set(name, unwrapped(file.entry(name)));
    return "unwrapped";
  });
}

/** The TOML that the policy lacks for its rules on files to govern each wrapped filesystem server. */
export function missingMappings(file: McpFile, policy = ""): string[] {
  return file
    .names()
    .filter((name) => usesProxy(file.entry(name)) && file.textOf(name).includes("server-filesystem"))
    .map((name) => stringify({ mcp: { [name]: { mapping: "filesystem" } } }).trim())
    .filter((mapping) => !policy.includes(mapping.split("\n", 1).join()));
}

function rewrite(store: Store, root: string, names: string[], change: EntryChange): Rewritten {
  const file = new McpFile(root);
  const all = file.names();
  checkNames(file, names, all);
  const before = listWraps(store, root);
  const isIntact = ({ server, wrapped }: Wrap) => all.includes(server) && canonicalJson(file.entry(server)) === wrapped;
  const originals = new Map(before.filter(isIntact).map(({ server, original }) => [server, original]));

  const { done, failed }: Pick<Rewritten, "done" | "failed"> = { done: [], failed: [] };
  for (const server of names.length > 0 ? names : all) {
    try {
      done.push({ server, outcome: change(file, server, originals) });
    } catch (thrown) {
      failed.push({ server, why: messageOf(thrown) });
    }
  }
  const wasChanged = file.save();

  const stamp = stampOf(file.path) ?? "";
  const wraps = all
    .filter((server) => isKnownAs(file, server))
    .map((server) => {
      const wrapped = canonicalJson(file.entry(server));
      return { root, server, stamp, original: originals.get(server) ?? null, wrapped };
    });
  const summary = (list: Wrap[]) =>
    list
      .map((each) => canonicalJson(each))
      .sort()
      .join();
  if (summary(wraps) !== summary(before)) replaceWraps(store, root, wraps);
  return { file, wasChanged, done, failed };
}

/** Whether the proxy uses the entry's own name. If not, it would miss the rules for the name that a hook sees. */
function isKnownAs(file: McpFile, name: string): boolean {
  try {
    return usesProxy(file.entry(name)) && policyName(file.entry(name)) === name;
  } catch {
    return false;
  }
}

function checkNames(file: McpFile, names: string[], all: string[]): void {
  if (all.length === 0) {
    const problem = file.exists ? "has no server under `mcpServers`" : "does not exist";
    throw new ShiinError(Code.invalidInput, `${file.path} ${problem}.`, {
      remedy: "For a server that is set up elsewhere, see `shiin-mcp-proxy --help`.",
    });
  }
  const missing = names.find((name) => !all.includes(name));
  if (missing === undefined) return;
  throw new ShiinError(Code.invalidInput, `${MCP_FILE} has no server ${missing}.`, {
    remedy: `It has: ${all.join(", ")}.`,
  });
}
