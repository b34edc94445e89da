// `shiin mcp list` and `shiin mcp accept`.
import { diffLines } from "diff";
import { toolActionType } from "../../../proto/mcp.ts";
import { attempt } from "../../base/disk.ts";
import { printable } from "../../base/text.ts";
import { MCP_FILE } from "../../extensions/mcp/one-gate.ts";
import {
  changedTools,
  findWebServer,
  listServers,
  type ServerState,
  unreadableLists,
} from "../../install/mcp/servers.ts";
import { findLogin } from "../../oauth/logins.ts";
import { acceptTool } from "../../operator/extensions.ts";
import { askToConfirm } from "../ask.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { colour, print, printJson, warn } from "../output.ts";

const STATES: Record<ServerState, string> = {
  wrapped: "wrapped",
  unconfirmed: `wrapped, and ${MCP_FILE} has changed since \`shiin mcp wrap\``,
  direct: "not wrapped",
  elsewhere: "in no host's settings",
};

export function listCommand({ json = false }): void {
  const { home, store, workspace } = openHere({ create: false });
  const isSignedIn = (name: string) => {
    const url = attempt(() => findWebServer(workspace.root, name).url);
    return url !== undefined && findLogin(home, url.href) !== undefined;
  };
  const servers = listServers(store, workspace).map((server) => ({ ...server, signed_in: isSignedIn(server.name) }));
  for (const { message } of unreadableLists(workspace.root))
    warn(printable(`${message} Its servers are not listed.`, 1000));
  if (json) {
    printJson(servers);
    return;
  }
  if (servers.length === 0) print("No host has an MCP server here, and the proxy has seen none.");
  for (const { name, state, signed_in, tools } of servers) {
    print(`${colour.bold(printable(name))}: ${STATES[state]}${signed_in ? ", signed in" : ""}`);
    for (const { action_type, changed } of tools) {
      print(`  ${action_type}${changed ? colour.yellow("  changed: review it with `shiin mcp accept`") : ""}`);
    }
  }
}

export async function acceptCommand(
  server: string | undefined,
  tool: string | undefined,
  { yes = false },
): Promise<void> {
  const { store, workspace } = openHere();
  const changed = changedTools(store, workspace.project.root, server, tool);
  if (changed.length === 0) print("No tool has changed.");
  for (const pin of changed) {
    const name = toolActionType(pin.server, pin.tool);
    const hasReverted = pin.latest === pin.accepted;
    print(colour.bold(name) + (hasReverted ? " was changed like this, and has been changed back:" : ""));
    printChange(pin.accepted, pin.changed ?? "");
    const isAgreed = yes || (await askToConfirm(`Accept ${name} as it is now?`));
    if (isAgreed) await makeChange(store, acceptTool(pin));
    else process.exitCode = 1;
    print(isAgreed ? "Accepted." : "Still held.");
  }
}

/** Whole, however long: an instruction to the model may be hidden at its end. */
function printChange(before: string, after: string): void {
  const [old, now] = [before, after].map((json) => `${JSON.stringify(JSON.parse(json), null, 2)}\n`) as [
    string,
    string,
  ];
  const parts = diffLines(old, now, { maxEditLength: 2000 }) ?? [{ value: now, added: true, removed: false }];
  for (const { value, added, removed } of parts) {
    const [mark, paint] = added ? ["+", colour.green] : removed ? ["-", colour.red] : [" ", colour.dim];
    for (const line of value.trimEnd().split("\n")) print(paint(mark + printable(line)));
  }
}
