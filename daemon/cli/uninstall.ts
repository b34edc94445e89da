// `shiin uninstall`. Neither form touches a policy file, an audit log or a key.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { attempt } from "../base/disk.ts";
import { locateHome } from "../base/home.ts";
import { installedFile } from "../base/install.ts";
import { HOSTS } from "../hosts/registry.ts";
import { hasProblem } from "../install/findings.ts";
import { removeAllHooks, removeDaemon, stillWrapped, unenrolAll, unwrapPersonal } from "../install/uninstall.ts";
import { untrustProjects } from "../operator/trust.ts";
import { policyFileOf } from "../policy/load.ts";
import { readMembership } from "../policy/membership.ts";
import { enrolledRoots } from "../store/trust.ts";
import { makeChange } from "./change.ts";
import { forTerminal, printFindings } from "./findings.ts";
import { openHere } from "./here.ts";
import { print } from "./output.ts";

export async function uninstallProject(): Promise<void> {
  const { home, store, workspace } = openHere({ create: false });
  const { root, dir } = workspace.project;
  const freed = await makeChange(store, untrustProjects([root]));
  if (freed.length > 0) print(forTerminal(`${root} is no longer protected.`));
  else if (existsSync(policyFileOf(root)))
    print(forTerminal(`${root} was not set up. Its policy file no longer restricts.`));
  else print(forTerminal(`${root} was not set up.`));
  if (attempt(() => readMembership(home))) print("Your team's policy still applies there.");
  if (existsSync(home.userPolicy)) print(forTerminal(`Your own policy in ${home.userPolicy} still governs it.`));
  else printFindings(...stillWrapped(root));
  printLeft([
    [dirname(policyFileOf(root)), "the project's policy, which may be committed"],
    [dir, "its audit log and evidence, saved files, caches and your own rules for it"],
  ]);
  print("", "The hooks and the daemon serve other projects too. `shiin uninstall --all` removes them.");
}

export async function uninstallAll(): Promise<void> {
  const home = locateHome();
  const openStore = () => openHere({ create: false }).store;
  const hooks = removeAllHooks(openStore);
  printFindings(...hooks);
  if (hasProblem(hooks)) {
    process.exitCode = 1;
    return print("", "The daemon was kept, because a hook without it would deny everything.");
  }
  const roots = attempt(() => enrolledRoots(openStore())) ?? [];
  printFindings(...unwrapPersonal(openStore), await removeDaemon(home), ...(await unenrolAll(openStore)));
  printLeft([
    ...roots.map((root): Left => [dirname(policyFileOf(root)), "a project's policy, which may be committed"]),
    [home.projects, "the audit logs and evidence, saved files, caches and your own rules"],
    [home.dir, "your settings, the database and any keys"],
    [installedFile("."), "Shiin itself, which `npm uninstall -g shiin` removes"],
  ]);
  const kept = HOSTS.filter((host) => host.wiring.hardening?.length && hooks.some(({ topic }) => topic === host.name));
  for (const { title } of kept) print(`${title} keeps the other settings that you let \`shiin setup\` change.`);
  print("", "Shiin is off. Restart any agent that is running.");
}

type Left = [path: string, what: string];

function printLeft(candidates: Left[]): void {
  const lines = candidates
    .filter(([path]) => existsSync(path))
    .map(([path, what]) => `  ${forTerminal(`${resolve(path)}: ${what}`)}`);
  if (lines.length > 0) print("", "Left in place:", ...lines);
}
