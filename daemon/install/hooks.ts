// Changes to hosts' settings, worked out whole before any is written.
import { accessSync, constants, existsSync, lstatSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { replaceFile } from "../base/files.ts";
import type { HookOptions } from "../hosts/command.ts";
import type { HookRole, Host } from "../hosts/host.ts";
import { isPresent, settingsFile } from "../hosts/inspect.ts";
import { managedHook } from "../hosts/managed.ts";
import { HOSTS, hostNamed } from "../hosts/registry.ts";
import { addHooks, findHooks, isBlank, removeHooks } from "../hosts/settings.ts";

export interface SettingsEdit {
  host: Host;
  file: string;
  before: string;
  after: string;
}

/** The hosts named, or else those found on this machine. */
export function chooseHosts(names: string[] = []): Host[] {
  const hosts = names.length
    ? [...new Set(names)].map(hostNamed)
    : HOSTS.filter((host) => isPresent(host, process.env));
  if (hosts.length) return hosts;
  throw new ShiinError(Code.invalidInput, "No coding agent was found on this machine.", {
    remedy: `Install one, or name it with --host: ${HOSTS.map(({ name }) => name).join(", ")}.`,
  });
}

export function planHooks(host: Host, options: HookOptions): SettingsEdit {
  return plan(host, settingsFile(host, process.env), (text) => addHooks(host, text, options));
}

export function planRemoval(host: Host, file: string): SettingsEdit {
  // A file that does not mention Shiin is not parsed, so a syntax error in it does not block removal.
  return plan(host, file, (text) => (/shiin|shim\./.test(text) ? removeHooks(host, text) : text));
}

/** Returns whether anything changed. A file that is left with nothing in it goes, unless it is someone's link. */
export function applyEdit({ host, file, before, after }: SettingsEdit): boolean {
  if (after === before) return false;
  if (isBlank(host, after) && !lstatSync(file).isSymbolicLink()) rmSync(file);
  else replaceFile(file, after);
  return true;
}

/** The shell line of ours that the host's settings give for a role, if any. */
export function installedCommand(host: Host, role: HookRole = "gate"): string | undefined {
  const file = settingsFile(host, process.env);
  return inFile(file, () => findHooks(host, contentOf(file))).find((hook) => hook.role === role)?.command;
}

/** The person's line for the hook that decides, or else an administrator's, as it is to be tested. */
export async function hookOf(host: Host): Promise<{ command: string; managedIn?: string } | undefined> {
  const command = installedCommand(host);
  if (command !== undefined) return { command };
  const managed = await managedHook(host);
  // Test calls share a session, in which the person's own hook must not later stand aside.
  return managed && { command: managed.command.replace(" --managed", ""), managedIn: managed.file };
}

function plan(host: Host, file: string, change: (text: string) => string): SettingsEdit {
  return inFile(file, () => {
    const before = contentOf(file);
    const after = change(before);
    if (after !== before) assertReplaceable(file);
    return { host, file, before, after };
  });
}

/** With any byte-order mark, so that it is written back. */
function contentOf(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

function inFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new ShiinError(Code.hostSettings, `${file}, ${messageOf(cause)}`, {
      remedy: cause instanceof ShiinError ? cause.remedy : "Make it a file that you can read and write, and try again.",
      cause,
    });
  }
}

function assertReplaceable(file: string): void {
  let folder = dirname(file);
  if (existsSync(file)) {
    accessSync(file, constants.W_OK);
    folder = dirname(realpathSync(file));
  }
  while (!existsSync(folder)) folder = dirname(folder);
  accessSync(`${folder}/.`, constants.W_OK);
}
