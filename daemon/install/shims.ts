// Hooks run a copy of the shim, so that they still deny, and say why, once the package has moved or gone.
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readText, replaceFile } from "../base/files.ts";
import { type Home, locateHome } from "../base/home.ts";
import { installedFile } from "../base/install.ts";
import { ancestorsOf } from "../base/paths.ts";
import { launcherPath } from "../confine/launcher.ts";
import type { HookOptions, Runner } from "../hosts/command.ts";
import { lastingNode, type Manager, programFolders } from "./service/manager.ts";

const SHIMS = { perl: installedFile("shims/shim.pl"), node: installedFile("dist/shim.mjs") };

/** The words that start this installation's CLI, whatever PATH holds. */
export const SHIIN = [lastingNode(), installedFile("dist/shiin.js")];

export function chooseRunner(home: Home): Runner {
  const { kind, interpreter } = chooseInterpreter();
  return { kind, interpreter, script: copyOf(home, SHIMS[kind]), socket: home.socket };
}

/** Perl where there is one, because it starts several times faster than Node. */
function chooseInterpreter(): { kind: keyof typeof SHIMS; interpreter: string } {
  const found = programFolders()
    .map((folder) => join(folder, "perl"))
    .filter(existsSync);
  // The system's Perl is preferred: a version manager's can be removed, and may be a slow wrapper script.
  const perl = found.find((path) => path === "/usr/bin/perl") ?? found[0];
  return { kind: perl ? "perl" : "node", interpreter: perl ?? lastingNode() };
}

export function copyShims(home: Home): void {
  for (const shim of Object.values(SHIMS)) replaceFile(copyOf(home, shim), readText(shim));
}

export function shimsAreCurrent(home: Home): boolean {
  return Object.values(SHIMS).every((shim) => {
    const copy = copyOf(home, shim);
    return existsSync(copy) && readText(copy) === readText(shim);
  });
}

function copyOf(home: Home, shim: string): string {
  return join(home.shims, basename(shim));
}

/** The hooks of a person's machine: user-level, through the shim, and starting the daemon where nothing else does. */
export function userHooks(home: Home, manager: Manager, explicitAllow: boolean): HookOptions {
  const sessionStart = manager.name === "none" ? startCommand(home) : undefined;
  return {
    runner: chooseRunner(home),
    ambient: true,
    explicitAllow,
    sessionStart,
    launcher: launcherPath(home),
  };
}

/** Hooks that are the same for every account: they run the installed shim, and each session starts its own daemon. */
export function managedHooks(explicitAllow: boolean): HookOptions {
  const { kind, interpreter } = chooseInterpreter();
  const pinned = ["NODE_OPTIONS=", "SHIIN_SERVICE=none", "SHIIN_HOME=", "SHIIN_SOCKET="];
  return {
    runner: { kind, interpreter, script: SHIMS[kind], socket: "-" },
    ambient: true,
    managed: true,
    explicitAllow,
    sessionStart: ["/usr/bin/env", ...pinned, ...SHIIN, "daemon", "start", "--managed"],
  };
}

/** The parts of this installation that lie in a folder which other accounts cannot enter. */
export function outOfOthersReach(): string[] {
  const isClosed = (folder: string) => (statSync(folder).mode & 0o001) === 0;
  return SHIIN.filter((program) => ancestorsOf(dirname(realpathSync(program))).some(isClosed));
}

/** Starts the daemon that the hooks call, whatever environment a launcher or a project has given the host. */
export function startCommand(home: Home): string[] {
  const socket = home.socket === locateHome({ SHIIN_HOME: home.dir }).socket ? "" : home.socket;
  const pinned = ["NODE_OPTIONS=", "SHIIN_SERVICE=none", `SHIIN_HOME=${home.dir}`, `SHIIN_SOCKET=${socket}`];
  return ["/usr/bin/env", ...pinned, ...SHIIN, "daemon", "start", "--hook"];
}
