import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { messageOf } from "../../../proto/codes.ts";
import { replaceFile } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { fillTemplate, launchFor, type Manager, runOrThrow, tryToRun } from "./manager.ts";

const DOMAIN = `gui/${process.getuid?.()}`;
const TARGET = `${DOMAIN}/shiind`;
/** For some seconds after `bootout`, `bootstrap` fails with error 5 (I/O error) or 37 (already in progress). */
const STILL_UNLOADING = /failed: (5|37):/;
const UNLOAD_MS = 15_000;
const RETRY_MS = 250;

/** False over SSH when the user is not also logged in at the screen. */
export function hasLaunchd(): boolean {
  return tryToRun("launchctl", ["print", DOMAIN]).ok;
}

export function launchd(home: Home): Manager {
  const file = join(homedir(), "Library/LaunchAgents/shiind.plist");
  const describe = () => tryToRun("launchctl", ["print", TARGET]);
  return {
    name: "launchd",
    isInstalled: () => existsSync(file),
    async start() {
      replaceFile(file, fillTemplate("launchd/shiind.plist", agentValues(home)));
      runOrThrow("launchctl", ["enable", TARGET]);
      await bootstrap(file);
      return () => /last exit code = [1-9]/.test(describe().output);
    },
    stop() {
      try {
        runOrThrow("launchctl", ["bootout", TARGET]);
      } catch (error) {
        // This is checked afterwards, because an agent that is unloading can go between a check and `bootout`.
        if (describe().ok) throw error;
      }
    },
    remove: () => rmSync(file, { force: true }),
  };
}

async function bootstrap(file: string): Promise<void> {
  const deadline = performance.now() + UNLOAD_MS;
  for (;;) {
    try {
      return runOrThrow("launchctl", ["bootstrap", DOMAIN, file]);
    } catch (error) {
      if (!STILL_UNLOADING.test(messageOf(error)) || performance.now() > deadline) throw error;
    }
    await setTimeout(RETRY_MS);
  }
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
