// Confinement in `setup` and `doctor`: the hosts' settings that it needs, and whether it really works.
import { messageOf } from "../../proto/codes.ts";
import { readConfig } from "../base/config.ts";
import type { Home } from "../base/home.ts";
import { launcherFiles } from "../confine/launcher.ts";
import type { Host, Machine } from "../hosts/host.ts";
import type { ShellMachine } from "../hosts/shell/rewrite.ts";
import type { Dialogue } from "./connect.ts";
import { type InstallFinding, ok, warning } from "./findings.ts";

export function shellMachine(home: Home, machine: Machine): ShellMachine {
  return { ...machine, launcher: launcherFiles(home).program, harmlessHooks: readConfig(home).confine.harmless_hooks };
}

/** Makes the settings that let the host start the launcher. Those that touch its own sandbox need consent. */
export async function admitLauncher(
  host: Host,
  machine: ShellMachine,
  { consent, report }: Dialogue,
): Promise<InstallFinding[]> {
  for (const { question, done, isMissing, apply } of host.shell?.settings ?? []) {
    if (!isMissing(machine) || (question !== undefined && !(await consent(question)))) continue;
    try {
      apply(machine);
      report(ok(host.name, done));
    } catch (thrown) {
      return [
        warning(
          host.name,
          `Its settings could not be made to allow the launcher: ${messageOf(thrown)}`,
          "Mend that, and run `shiin setup` again.",
        ),
      ];
    }
  }
  return [];
}
