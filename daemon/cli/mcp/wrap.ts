import { printable } from "../../base/text.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import { missingMappings, type Rewritten, unwrapServers, wrapServers } from "../../install/mcp/wrap.ts";
import { trustedPolicy } from "../../store/trust.ts";
import { openHere } from "../here.ts";
import { print, warn } from "../output.ts";

export function wrapCommand(names: string[]): void {
  const { store, workspace } = openHere();
  const rewritten = wrapServers(store, workspace.root, names);
  report(rewritten);
  const policy = trustedPolicy(store, workspace.project.root)?.text;
  if (policy === undefined) print("", "This project has no trusted policy of its own. `shiin setup` gives it one.");
  for (const mapping of missingMappings(rewritten.file, policy)) {
    const lines = mapping.split("\n").map((line) => `  ${printable(line)}`);
    print("", "For your rules on files to govern its tools, add this to the policy and run `shiin trust`:", ...lines);
  }
}

export function unwrapCommand(names: string[]): void {
  const { store, workspace } = openHere();
  report(unwrapServers(store, workspace.root, names));
}

function report({ wasChanged, done, failed }: Rewritten): void {
  for (const { server, why } of failed) warn(printable(`${server} was left as it is. ${why}`));
  if (failed.length > 0) process.exitCode = 1;
  for (const { server, outcome } of done) print(printable(`${server}: ${outcome}`));
  if (wasChanged) print(`Changed ${MCP_FILE}. Restart any agent that is running.`);
}
