import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { replaceFile } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { fillTemplate, launchFor, type Manager, order, query } from "./manager.ts";

const DOMAIN = `gui/${process.getuid?.()}`;
const TARGET = `${DOMAIN}/shiind`;

/** False over SSH when the user is not also logged in at the screen. */
export function hasLaunchd(): boolean {
  return query("launchctl", ["print", DOMAIN]).ok;
}

export function launchd(home: Home): Manager {
  const file = join(homedir(), "Library/LaunchAgents/shiind.plist");
  const describe = () => query("launchctl", ["print", TARGET]);
  return {
    name: "launchd",
    isInstalled: () => existsSync(file),
    start() {
      replaceFile(file, fillTemplate("launchd/shiind.plist", agentValues(home)));
      order("launchctl", ["enable", TARGET]);
      order("launchctl", ["bootstrap", DOMAIN, file]);
      return () => /last exit code = [1-9]/.test(describe().output);
    },
    stop() {
      try {
        order("launchctl", ["bootout", TARGET]);
      } catch (error) {
        // Asking first would not do: an agent that is still unloading may be gone by the time of the order.
        if (describe().ok) throw error;
      }
    },
    remove: () => rmSync(file, { force: true }),
  };
}

function agentValues(home: Home): Record<string, string> {
  const { command, env, errors } = launchFor(home);
  const string = (value: string) => `<string>${xml(value)}</string>`;
  return {
    ERRORS: xml(errors),
    COMMAND: command.map(string).join(""),
    ENVIRONMENT: Object.entries(env)
      .map(([name, value]) => `<key>${name}</key>${string(value)}`)
      .join(""),
  };
}

function xml(text: string): string {
  return text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
}
