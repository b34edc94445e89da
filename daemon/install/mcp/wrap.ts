// Puts the servers of the hosts' lists behind the proxy, and takes them out again.
import { stringify } from "smol-toml";
import { splitArguments } from "../../../client/mcp/options.ts";
import { canonicalJson } from "../../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { stampOf } from "../../base/files.ts";
import { shellQuote } from "../../base/text.ts";
import { listWraps, replaceWraps, type Wrap } from "../../store/mcp-wraps.ts";
import type { Store } from "../../store/store.ts";
import { policyName, type ServerEntry, unwrapped, usesProxy, wrapped } from "./entries.ts";
import { type FoundList, McpFile } from "./file.ts";
import { openLists } from "./servers.ts";

/** Changes one server's entry, and returns what to say of it. `originals` holds entries' texts from before wrapping. */
type EntryChange = (file: McpFile, name: string, originals: Map<string, string | null>) => string;

export interface Rewritten {
  file: McpFile;
  wasChanged: boolean;
  done: { server: string; outcome: string }[];
  /** These servers were left as they are. The others were still changed. */
  failed: { server: string; why: string }[];
}

export const wrapServer: EntryChange = (file, name, originals) => {
  if (usesProxy(file.entry(name))) return "already wrapped";
  const [entry, original] = [wrappedFor(file.list, name, file.entry(name)), file.textOf(name)];
  file.set(name, entry);
  originals.set(name, original ?? null);
  const { flags } = splitArguments(entry.args as string[]);
  const maySignIn = entry.oauth || (/^https:/.test(flags.http ?? flags.sse ?? "") && !flags["bearer-env"]);
  return maySignIn
    ? `wrapped. If it signs you in through a browser, run \`shiin mcp login ${shellQuote(name)}\``
    : "wrapped";
};

export const unwrapServer: EntryChange = (file, name, originals) => {
  if (!usesProxy(file.entry(name))) return "not wrapped";
  const original = originals.get(name);
  if (!original || !file.setText(name, original)) file.set(name, unwrapped(file.entry(name)));
  return "unwrapped";
};

/** The proxy finds the project from the folder that it is started in, so it takes over the server's own `cwd`. */
function wrappedFor({ mcp, root }: FoundList, name: string, entry: ServerEntry): ServerEntry {
  const own = mcp.hostOnly?.find((key) => key in entry);
  if (own) throw new Error(`The proxy has nothing in place of its \`${own}\`.`);
  const { cwd, ...rest } = entry;
  const movesCwd = typeof cwd === "string" && !mcp.ignoresCwd;
  return wrapped(name, movesCwd ? rest : entry, [
    ...(root === undefined ? ["--ambient"] : []),
    ...(mcp.projectVariable ? ["--workspace", mcp.projectVariable] : []),
    ...(movesCwd ? ["--cwd", cwd] : []),
  ]);
}

/** The TOML that the policy lacks for its rules on files to govern each wrapped filesystem server. */
export function missingMappings(files: McpFile[], policy = ""): string[] {
  const servesFiles = (entry: ServerEntry) => usesProxy(entry) && `${entry.args}`.includes("server-filesystem");
  return [...new Set(files.flatMap((file) => file.names().filter((name) => servesFiles(file.entry(name)))))]
    .map((name) => stringify({ mcp: { [name]: { mapping: "filesystem" } } }).trim())
    .filter((mapping) => !policy.includes(mapping.split("\n", 1).join()));
}

/** With no names, every server. A file that cannot be read or saved is a fault, and the others are still changed. */
export function rewriteLists(store: Store, lists: FoundList[], names: string[], change: EntryChange) {
  const { files, faults } = openLists(lists);
  if (faults.length === 0) checkNames(names, [...new Set(files.flatMap((file) => file.names()))]);
  const rewritten: Rewritten[] = [];
  for (const { list } of files) {
    try {
      // Read afresh, since one file can hold two lists.
      rewritten.push(rewriteList(store, new McpFile(list), names, change));
    } catch (thrown) {
      faults.push(ShiinError.from(thrown));
    }
  }
  return { rewritten, faults };
}

/** Without the database, an entry is unwrapped from what it says, and not to its earlier text. */
export function rewriteList(store: Store | undefined, file: McpFile, names: string[], change: EntryChange): Rewritten {
  const all = file.names();
  const before = store ? listWraps(store, file.id) : [];
  const isIntact = ({ server, wrapped }: Wrap) => all.includes(server) && canonicalJson(file.entry(server)) === wrapped;
  const originals = new Map(before.filter(isIntact).map(({ server, original }) => [server, original]));

  const { done, failed }: Pick<Rewritten, "done" | "failed"> = { done: [], failed: [] };
  for (const server of all.filter((name) => names.length === 0 || names.includes(name))) {
    try {
      done.push({ server, outcome: change(file, server, originals) });
    } catch (thrown) {
      failed.push({ server, why: messageOf(thrown) });
    }
  }
  const wasChanged = file.save();

  const stamp = stampOf(file.list.file) ?? "";
  const wraps = all
    .filter((server) => isKnownAs(file, server))
    .map((server) => {
      const wrapped = canonicalJson(file.entry(server));
      return { root: file.id, server, stamp, original: originals.get(server) ?? null, wrapped };
    });
  const summary = (list: Wrap[]) =>
    list
      .map((each) => canonicalJson(each))
      .sort()
      .join();
  if (store && summary(wraps) !== summary(before)) replaceWraps(store, file.id, wraps);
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

function checkNames(names: string[], all: string[]): void {
  if (all.length === 0) {
    throw new ShiinError(
      Code.invalidInput,
      "No MCP server was found in `.mcp.json` or in a host's settings for this project.",
      {
        remedy: "For a server that is set up elsewhere, see `shiin-mcp-proxy --help`.",
      },
    );
  }
  const missing = names.find((name) => !all.includes(name));
  if (missing === undefined) return;
  throw new ShiinError(Code.invalidInput, `There is no server ${missing}.`, {
    remedy: `There are: ${all.join(", ")}.`,
  });
}
