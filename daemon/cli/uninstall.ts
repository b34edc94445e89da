// `shiin uninstall`. Neither form touches a policy file, an audit log or a key.
import { existsSync } from "node:fs";
import { locateHome } from "../base/home.ts";
import { hasProblem } from "../install/findings.ts";
import { removeAllHooks, removeDaemon, stillWrapped, unenrolAll } from "../install/uninstall.ts";
import { untrustProjects } from "../operator/trust.ts";
import { policyFileOf } from "../policy/load.ts";
import { makeChange } from "./change.ts";
import { forTerminal, printFindings } from "./findings.ts";
import { openHere } from "./here.ts";
import { print } from "./output.ts";

export async function uninstallProject(): Promise<void> {
  const { home, store, workspace } = openHere({ create: false });
  const { root, dir } = workspace.project;
  const freed = await makeChange(store, untrustProjects([root]));
  if (freed.length > 0) print(forTerminal(`${root} is no longer protected. Its evidence stays in ${dir}.`));
  else if (existsSync(policyFileOf(root)))
    print(forTerminal(`${root} was not set up. Its policy file no longer restricts.`));
  else print(forTerminal(`${root} was not set up.`));
  if (existsSync(home.userPolicy)) print(forTerminal(`Your own policy in ${home.userPolicy} still governs it.`));
  else printFindings(...stillWrapped(store, root));
  print("The hooks and the daemon serve other projects too. `shiin uninstall --all` removes them.");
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
  printFindings(await removeDaemon(home), ...(await unenrolAll(openStore)));
  const kept = existsSync(home.projects) ? [forTerminal(`The audit logs and evidence stay in ${home.projects}.`)] : [];
  print("", "Shiin is off. Restart any agent that is running.", ...kept);
}
