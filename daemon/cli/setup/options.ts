import { type Home, locateHome } from "../../base/home.ts";
import type { HookOptions } from "../../hosts/command.ts";
import type { Manager } from "../../install/service/manager.ts";
import { chooseRunner, SHIIN } from "./shims.ts";

export interface SetupOptions {
  host?: string[];
  yes?: boolean;
  /** Undefined unless `--explicit-allow` or its opposite was given. */
  explicitAllow?: boolean;
}

/** The hooks of a person's machine: user-level, through the shim, and starting the daemon where nothing else does. */
export function userHooks(home: Home, manager: Manager, explicitAllow: boolean): HookOptions {
  const sessionStart = manager.name === "none" ? startCommand(home) : undefined;
  return { runner: chooseRunner(home), ambient: true, explicitAllow, sessionStart };
}

/** Starts the daemon that the hooks call, whatever environment a launcher or a project has given the host. */
export function startCommand(home: Home): string[] {
  const socket = home.socket === locateHome({ SHIIN_HOME: home.dir }).socket ? "" : home.socket;
  const pinned = ["NODE_OPTIONS=", "SHIIN_SERVICE=none", `SHIIN_HOME=${home.dir}`, `SHIIN_SOCKET=${socket}`];
  return ["/usr/bin/env", ...pinned, ...SHIIN, "daemon", "start"];
}
