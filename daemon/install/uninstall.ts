// Taking Shiin off a machine. Nothing here touches a policy file, an audit log or a key.

import { rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { messageOf } from "../../proto/codes.ts";
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { plural } from "../base/text.ts";
import type { Host } from "../hosts/host.ts";
import { settingsFile } from "../hosts/inspect.ts";
import { HOSTS } from "../hosts/registry.ts";
import { makeLocally } from "../operator/operator.ts";
import { untrustProjects } from "../operator/trust.ts";
import type { Store } from "../store/store.ts";
import { enrolledRoots, guardedFiles } from "../store/trust.ts";
import { type InstallFinding, ok, thrownProblem, warning } from "./findings.ts";
import { applyEdit, planRemoval } from "./hooks.ts";
import { usesProxy } from "./mcp/entries.ts";
import { type McpFile, personalLists, projectLists } from "./mcp/file.ts";
import { openLists } from "./mcp/servers.ts";
import { rewriteList, unwrapServer } from "./mcp/wrap.ts";
import { chooseManager } from "./service/choose.ts";
import { stopDaemon } from "./service/control.ts";

/** This is the way out when Shiin denies everything, so it needs neither the daemon nor a sound database. */
export function removeAllHooks(openStore: () => Store): InstallFinding[] {
  const moved = attempt(() => guardedFiles(openStore())) ?? [];
  return HOSTS.flatMap((host) => hookFiles(host, moved).flatMap((file) => removeHook(host, file)));
}

/** Only once the hooks are gone: without the daemon they deny everything. */
export async function removeDaemon(home: Home): Promise<InstallFinding> {
  const manager = chooseManager(home);
  await stopDaemon(home, manager);
  manager.remove();
  rmSync(home.shims, { recursive: true, force: true });
  return ok("daemon", "stopped, and will not start again");
}

/** Where the host's settings usually are, and wherever a variable puts them now or did at an earlier `setup`. */
function hookFiles(host: Host, moved: string[]): string[] {
  const usual = settingsFile(host, { HOME: process.env.HOME });
  const earlier = moved.filter((file) => basename(file) === basename(usual));
  return [...new Set([settingsFile(host, process.env), usual, ...earlier])];
}

function removeHook(host: Host, file: string): InstallFinding[] {
  try {
    const reverted = new Set(host.shell?.settings.flatMap(({ revert }) => revert(dirname(file)) ?? []));
    const removed = applyEdit(planRemoval(host, file)) ? [`hook removed from ${file}`] : [];
    const messages = [...removed, ...[...reverted].map((each) => `the launcher's rules removed from ${each}`)];
    return messages.map((message) => ok(host.name, message));
  } catch (thrown) {
    return [thrownProblem(host.name, thrown, "Take Shiin's hooks out of the host's settings, and try again.")];
  }
}

export async function unenrolAll(openStore: () => Store): Promise<InstallFinding[]> {
  try {
    const store = openStore();
    const { result: roots, unrecorded } = await makeLocally(store, untrustProjects(enrolledRoots(store)));
    return [
      ok("projects", `${plural(roots.length, "project")} no longer enrolled`),
      ...(unrecorded
        ? [warning("audit log", `That was not recorded: ${unrecorded.message}`, unrecorded.remedy ?? "")]
        : []),
      ...roots.flatMap(stillWrapped),
    ];
  } catch {
    return [ok("projects", "left as they are, because the database cannot be read")];
  }
}

/** The person's own MCP servers, which without the daemon would refuse every call in every project. */
export function unwrapPersonal(openStore: () => Store): InstallFinding[] {
  const remedy = "Run `shiin mcp unwrap --user`.";
  return openLists(personalLists())
    .files.filter(hasWrapped)
    .flatMap((file) => {
      try {
        const store = attempt(openStore);
        const { failed, wasChanged } = rewriteList(store, file, [], unwrapServer);
        return [
          ...(wasChanged ? [ok("mcp", `servers unwrapped in ${file.list.file}`)] : []),
          ...failed.map(({ server, why }) => warning("mcp", `${server} is still wrapped. ${why}`, remedy)),
        ];
      } catch (thrown) {
        return warning("mcp", `${file.list.file} was not unwrapped: ${messageOf(thrown)}`, remedy);
      }
    });
}

/** A project's files may be shared, so they are not changed unasked. */
export function stillWrapped(root: string): InstallFinding[] {
  if (!openLists(projectLists(root)).files.some(hasWrapped)) return [];
  const message = `The MCP servers of ${root} are still behind the proxy, which will refuse their calls.`;
  return [warning("mcp", message, "Run `shiin mcp unwrap` there.")];
}

const hasWrapped = (file: McpFile) => file.names().some((name) => usesProxy(file.entry(name)));
