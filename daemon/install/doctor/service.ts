// Whether the daemon answers now, and will after a reboot.
import type { Home } from "../../base/home.ts";
import { hookCommand } from "../../hosts/command.ts";
import { type InstallFinding, ok, problem, warning } from "../findings.ts";
import { installedCommand } from "../hooks.ts";
import { chooseManager } from "../service/choose.ts";
import { askStatus, describeSilence, whyOutdated } from "../service/control.ts";
import { chooseRunner, shimsAreCurrent, startCommand } from "../shims.ts";
import type { HookedHost } from "./hosts.ts";

const SETUP = "Run `shiin setup`.";
const START = "Run `shiin daemon start`.";

export async function checkDaemon(home: Home, hooked: HookedHost[]): Promise<InstallFinding[]> {
  const status = await askStatus(home);
  if (!status && hooked.length === 0) return [ok("daemon", describeSilence(home))];
  if (!status) return [problem("daemon", `shiind ${describeSilence(home)}, so hooks deny everything.`, START)];
  const outdated = whyOutdated(status);
  if (outdated) return [warning("daemon", `It needs a restart: ${outdated}.`, START)];
  return [ok("daemon", `running as process ${status.pid}`)];
}

export function checkShims(home: Home, hooked: HookedHost[]): InstallFinding[] {
  if (hooked.every(({ managedIn }) => managedIn) || shimsAreCurrent(home)) return [];
  return [warning("shim", `The shims in ${home.shims} are not those of this version.`, SETUP)];
}

export function checkReboot(home: Home, hooked: HookedHost[]): InstallFinding[] {
  if (hooked.length === 0) return [];
  const manager = chooseManager(home);
  if (manager.isInstalled()) return [ok("reboot", `protection survives it: ${manager.name} starts the daemon`)];
  const options = { runner: chooseRunner(home), sessionStart: startCommand(home) };
  const stranded = hooked.filter(({ host, managedIn }) => {
    if (managedIn) return false;
    const wanted = hookCommand(host, options, { role: "session" });
    return wanted === undefined || installedCommand(host, "session") !== wanted;
  });
  if (stranded.length === 0) return [ok("reboot", "protection survives it: each new agent session starts the daemon")];
  const titles = stranded.map(({ host }) => host.title).join(", ");
  const message = `The hook that starts the daemon is missing or out of date for ${titles}, whose actions may all be denied after a reboot.`;
  return [warning("reboot", message, SETUP)];
}
