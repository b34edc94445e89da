// `shiin uninstall`. Neither form touches a policy file, an audit log or a key.
import { existsSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { type Home, locateHome } from "../../base/home.ts";
import { plural } from "../../base/text.ts";
import type { Host } from "../../hosts/host.ts";
import { settingsFile } from "../../hosts/inspect.ts";
import { HOSTS } from "../../hosts/registry.ts";
import { chooseManager } from "../../install/service/choose.ts";
import { stopDaemon } from "../../install/service/control.ts";
import { untrustProjects } from "../../operator/trust.ts";
import { listWraps } from "../../store/mcp-wraps.ts";
import type { Store } from "../../store/store.ts";
import { enrolledRoots, guardedFiles } from "../../store/trust.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { print } from "../output.ts";
import { type Finding, hasProblem, ok, printFindings, shown, thrownProblem, warning } from "./findings.ts";
import { applyEdit, planRemoval } from "./hooks.ts";

export async function uninstallProject(): Promise<void> {
  const { home, store, workspace } = openHere({ create: false });
  const { root, dir } = workspace.project;
  const freed = await makeChange(store, untrustProjects([root]));
  if (freed.length > 0) print(shown(`${root} is no longer protected. Its evidence stays in ${dir}.`));
  else print(shown(`${root} was not set up.`));
  if (existsSync(home.userPolicy)) print(shown(`Your own policy in ${home.userPolicy} still governs it.`));
  else printFindings(...stillWrapped(store, root));
  print("The hooks and the daemon serve other projects too. `shiin uninstall --all` removes them.");
}

/** The way out when Shiin denies everything, so it needs neither the daemon nor a sound database. */
export async function uninstallAll(): Promise<void> {
  const home = locateHome();
  const moved = (await fromStore(guardedFiles)) ?? [];
  const hooks = HOSTS.flatMap((host) => hookFiles(host, moved).flatMap((file) => removeHook(host, file)));
  printFindings(...hooks);
  if (hasProblem(hooks)) {
    process.exitCode = 1;
    return print("", "The daemon was kept, because a hook without it would deny everything.");
  }
  const manager = chooseManager(home);
  await stopDaemon(home, manager);
  manager.remove();
  rmSync(home.shims, { recursive: true, force: true });
  printFindings(ok("daemon", "stopped, and will not start again"), ...(await unenrolAll()));
  print("", "Shiin is off. Restart any agent that is running.", ...keptIn(home));
}

/** Where the host's settings usually are, and wherever a variable puts them now or did at an earlier `setup`. */
function hookFiles(host: Host, moved: string[]): string[] {
  const usual = settingsFile(host, { HOME: process.env.HOME });
  const earlier = moved.filter((file) => basename(file) === basename(usual));
  return [...new Set([settingsFile(host, process.env), usual, ...earlier])];
}

function removeHook(host: Host, file: string): Finding[] {
  try {
    return applyEdit(planRemoval(host, file)) ? [ok(host.name, `hook removed from ${file}`)] : [];
  } catch (thrown) {
    return [thrownProblem(host.name, thrown, "Take Shiin's hooks out of the host's settings, and try again.")];
  }
}

async function unenrolAll(): Promise<Finding[]> {
  const findings = await fromStore(async (store) => {
    const roots = await makeChange(store, untrustProjects(enrolledRoots(store)));
    const freed = ok("projects", `${plural(roots.length, "project")} no longer enrolled`);
    return [freed, ...roots.flatMap((root) => stillWrapped(store, root))];
  });
  return findings ?? [ok("projects", "left as they are, because the database cannot be read")];
}

/** `.mcp.json` is the project's own file, and may be shared, so it is not changed unasked. */
function stillWrapped(store: Store, root: string): Finding[] {
  if (listWraps(store, root).length === 0) return [];
  const message = `The MCP servers of ${root} are still behind the proxy, which will refuse their calls.`;
  return [warning("mcp", message, "Run `shiin mcp unwrap` there.")];
}

async function fromStore<T>(use: (store: Store) => T | Promise<T>): Promise<T | undefined> {
  try {
    return await use(openHere({ create: false }).store);
  } catch {
    return undefined;
  }
}

function keptIn(home: Home): string[] {
  return existsSync(home.projects) ? [shown(`The audit logs and evidence stay in ${home.projects}.`)] : [];
}
