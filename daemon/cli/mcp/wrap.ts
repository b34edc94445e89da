import { relative } from "node:path";
import { printable } from "../../base/text.ts";
import { usesProxy } from "../../install/mcp/entries.ts";
import { type McpFile, personalLists, projectLists } from "../../install/mcp/file.ts";
import { openLists } from "../../install/mcp/servers.ts";
import { missingMappings, rewriteLists, unwrapServer, wrapServer } from "../../install/mcp/wrap.ts";
import { trustedPolicy } from "../../store/trust.ts";
import { forTerminal } from "../findings.ts";
import { openHere } from "../here.ts";
import { print, warn } from "../output.ts";

interface WrapFlags {
  user?: boolean;
}

export function wrapCommand(names: string[], flags: WrapFlags): void {
  const here = openHere();
  if (!flags.user) mentionOwnServers("wrap");
  const files = rewrite(here, names, flags, wrapServer);
  const policy = trustedPolicy(here.store, here.workspace.project.root)?.text;
  if (policy === undefined) print("", "This project has no trusted policy of its own. `shiin setup` gives it one.");
  for (const mapping of missingMappings(files, policy)) {
    const lines = mapping.split("\n").map((line) => `  ${printable(line)}`);
    print("", "For your rules on files to govern its tools, add this to the policy and run `shiin trust`:", ...lines);
  }
}

export function unwrapCommand(names: string[], flags: WrapFlags): void {
  if (!flags.user) mentionOwnServers("unwrap");
  rewrite(openHere(), names, flags, unwrapServer);
}

function mentionOwnServers(verb: "wrap" | "unwrap"): void {
  const own = openLists(personalLists()).files.flatMap((file) =>
    file.names().filter((name) => usesProxy(file.entry(name)) === (verb === "unwrap")),
  );
  const hint = `Add --user to ${verb} the servers that you set up for every project too: ${own.join(", ")}.`;
  if (own.length > 0) print(printable(hint, 1000));
}

function rewrite(
  { store, workspace: { root } }: ReturnType<typeof openHere>,
  names: string[],
  { user }: WrapFlags,
  change: typeof wrapServer,
): McpFile[] {
  const lists = [...projectLists(root), ...(user ? personalLists() : [])];
  const { rewritten, faults } = rewriteLists(store, lists, names, change);
  const nameOf = ({ list }: McpFile) => (list.file.startsWith(`${root}/`) ? relative(root, list.file) : list.file);
  for (const fault of faults) warn(printable(`${fault.message} It was not changed.`, 1000));
  for (const { file, done, failed } of rewritten) {
    const label = (server: string) => (file.isShared ? server : `${server} in ${nameOf(file)}`);
    for (const { server, why } of failed) warn(printable(`${label(server)} was left as it is. ${why}`, 1000));
    for (const { server, outcome } of done) print(forTerminal(printable(`${label(server)}: ${outcome}`)));
  }
  if (faults.length > 0 || rewritten.some(({ failed }) => failed.length > 0)) process.exitCode = 1;
  const changed = new Set(rewritten.flatMap(({ file, wasChanged }) => (wasChanged ? nameOf(file) : [])));
  if (changed.size > 0) print(forTerminal(`Changed ${[...changed].join(", ")}. Restart any agent that is running.`));
  return rewritten.map(({ file }) => file);
}
