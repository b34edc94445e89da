import { stringify } from "smol-toml";
import { canonicalJson } from "../../../proto/canonical.ts";
import { messageOf, ShiinError } from "../../../proto/codes.ts";
import { stampOf } from "../../base/files.ts";
import { printable } from "../../base/text.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import { listWraps, replaceWraps, type Wrap } from "../../store/mcp-wraps.ts";
import { trustedPolicy } from "../../store/trust.ts";
import { type Here, openHere } from "../here.ts";
import { print, warn } from "../output.ts";
import { policyName, unwrapped, usesProxy, wrapped } from "./entries.ts";
import { McpFile } from "./file.ts";

/** Changes one server's entry, and returns what to say of it. `originals` holds entries' texts from before wrapping. */
type Change = (file: McpFile, name: string, originals: Map<string, string | null>) => string;

export function wrap(names: string[]): void {
  const here = openHere();
  const file = rewrite(here, names, (file, name, originals) => {
    if (usesProxy(file.entry(name))) return "already wrapped";
    const entry = wrapped(name, file.entry(name));
    originals.set(name, file.textOf(name));
    file.set(name, entry);
    const needsToken = JSON.stringify(entry.args).includes('"--http","https:') && entry.env === undefined;
    return needsToken ? "wrapped, with no token: if it signs you in through a browser, unwrap it" : "wrapped";
  });
  const policy = trustedPolicy(here.store, here.workspace.project.root)?.text;
  if (policy === undefined) print("", "This project has no trusted policy of its own. `shiin setup` gives it one.");
  for (const name of file.names()) {
    const isFilesystem = usesProxy(file.entry(name)) && file.textOf(name).includes("server-filesystem");
    const mapping = stringify({ mcp: { [name]: { mapping: "filesystem" } } }).trim();
    if (!isFilesystem || policy?.includes(mapping.split("\n", 1).join())) continue;
    const lines = mapping.split("\n").map((line) => `  ${printable(line)}`);
    print("", "For your rules on files to govern its tools, add this to the policy and run `shiin trust`:", ...lines);
  }
}

export function unwrap(names: string[]): void {
  rewrite(openHere(), names, (file, name, originals) => {
    if (!usesProxy(file.entry(name))) return "not wrapped";
    const original = originals.get(name);
    if (original) file.setText(name, original);
    else file.set(name, unwrapped(file.entry(name)));
    return "unwrapped";
  });
}

/** A server that cannot be changed is left as it is and reported, and the others are still done. */
function rewrite({ store, workspace: { root } }: Here, names: string[], change: Change): McpFile {
  const file = new McpFile(root);
  const all = file.names();
  checkNames(file, names, all);
  const before = listWraps(store, root);
  const isIntact = ({ server, wrapped }: Wrap) => all.includes(server) && canonicalJson(file.entry(server)) === wrapped;
  const originals = new Map(before.filter(isIntact).map(({ server, original }) => [server, original]));

  const report = (names.length > 0 ? names : all).flatMap((name) => {
    try {
      return printable(`${name}: ${change(file, name, originals)}`);
    } catch (thrown) {
      warn(printable(`${name} was left as it is. ${messageOf(thrown)}`));
      process.exitCode = 1;
      return [];
    }
  });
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
  if (report.length > 0) print(...report);
  if (wasChanged) print(`Changed ${MCP_FILE}. Restart any agent that is running.`);
  return file;
}

/** Under another name in policy, rules for the name that a hook sees would not hold at the proxy. */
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
    throw new ShiinError("SHIIN-GEN-0003", `${file.path} ${problem}.`, {
      remedy: "For a server that is set up elsewhere, see `shiin-mcp-proxy --help`.",
    });
  }
  const missing = names.find((name) => !all.includes(name));
  if (missing === undefined) return;
  throw new ShiinError("SHIIN-GEN-0003", `${MCP_FILE} has no server ${missing}.`, {
    remedy: `It has: ${all.join(", ")}.`,
  });
}
