import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { replaceFile } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { fillTemplate, launchFor, type Manager, runOrThrow, tryToRun } from "./manager.ts";

const SOCKET = "shiind.socket";
const SERVICE = "shiind.service";

/** False in a container, and in a login that has no user manager. */
export function hasSystemd(): boolean {
  return succeeds("show-environment");
}

/** systemd holds the socket, so a call that arrives while the daemon starts or restarts waits for it. */
export function systemd(home: Home): Manager {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user");
  const hasUnits = () => existsSync(join(folder, SOCKET));
  return {
    name: "systemd",
    isInstalled: () => hasUnits() && succeeds("is-enabled", SOCKET),
    async start() {
      for (const unit of [SOCKET, SERVICE]) {
        replaceFile(join(folder, unit), fillTemplate(`systemd/${unit}`, unitValues(home)));
      }
      systemctl("daemon-reload");
      // Units that failed too often refuse to start. This itself fails on units that were never loaded.
      succeeds("reset-failed", SOCKET, SERVICE);
      systemctl("enable", SOCKET);
      systemctl("start", SOCKET, SERVICE);
      return () => !succeeds("is-active", SERVICE);
    },
    stop() {
      if (succeeds("is-active", SOCKET)) systemctl("stop", SOCKET, SERVICE);
    },
    remove() {
      if (!hasUnits()) return;
      systemctl("disable", SOCKET);
      for (const unit of [SOCKET, SERVICE]) rmSync(join(folder, unit), { force: true });
      systemctl("daemon-reload");
    },
  };
}

function unitValues(home: Home): Record<string, string> {
  const { command, env, errors } = launchFor(home);
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return {
    SOCKET: literal(home.socket),
    ERRORS: literal(errors),
    COMMAND: command.map(quoted).join(" "),
    ENVIRONMENT: assignments.map(quoted).join(" "),
  };
}

function literal(text: string): string {
  return text.replaceAll("%", "%%");
}

/** systemd reads the escapes that JSON writes. */
function quoted(word: string): string {
  return literal(JSON.stringify(word));
}

function systemctl(...args: string[]): void {
  runOrThrow("systemctl", ["--user", ...args]);
}

function succeeds(...args: string[]): boolean {
  return tryToRun("systemctl", ["--user", ...args]).ok;
}
