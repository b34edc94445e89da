// What `setup` and `doctor` ask about a host on this machine. Nothing here changes a file.
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { getNodeValue, type ParseError, parse as parseJsonc } from "jsonc-parser";
import { ShiinError } from "../../proto/codes.ts";
import type { HookSwitch } from "../base/host-facts.ts";
import { type HookOptions, takesHereDocument, timeoutSecondsOf, usesShim } from "./command.ts";
import type { Hardening, Host, Machine, ManagedFile, Problem } from "./host.ts";
import { readSetting } from "./host-files.ts";
import { parseObject } from "./json-text.ts";
import { managedHook } from "./managed.ts";
import { hooksJsonIn, isCurrentPlugin } from "./plugin.ts";
import { HOSTS } from "./registry.ts";
import { addHooks, findHooks, type InstalledHook } from "./settings.ts";

/** Whether the person seems to use this host: its settings folder exists, or its program is on PATH. */
export function isPresent({ launch, wiring }: Host, env: NodeJS.ProcessEnv): boolean {
  const folders = env.PATH?.split(delimiter) ?? [];
  const onPath = (program: string) => folders.some((folder) => existsSync(join(folder, program)));
  return existsSync(wiring.folder(env)) || launch.programs.some(onPath);
}

/** The user-level file that takes the hooks. */
export function settingsFile({ wiring }: Host, env: NodeJS.ProcessEnv): string {
  return join(wiring.folder(env), wiring.file);
}

/** The administrator-level file that would hold the same hooks, if the host has one. */
export async function managedFile(
  host: Host,
  options: HookOptions,
  platform = process.platform,
): Promise<ManagedFile | undefined> {
  return host.wiring.managed?.(JSON.parse(addHooks(host, "", options)), platform);
}

/** Whether the host's own user-level hooks are in place and put every call before Shiin. */
export function isFullyHooked(host: Host, env: NodeJS.ProcessEnv): boolean {
  const file = settingsFile(host, env);
  try {
    const text = readFileSync(file, "utf8");
    const settings = getNodeValue(parseObject(hooksJsonIn(host, text)));
    const isLoaded = Object.entries(host.wiring.required ?? {}).every(([key, value]) => settings[key] === value);
    return (
      isLoaded && [...strictnessProblems(host, file, text), ...gateFaults(host, findHooks(host, text))].length === 0
    );
  } catch {
    return false;
  }
}

/** Everything found that keeps the host from running Shiin's hook in this project, or lets an action past it. */
export async function findProblems(host: Host, machine: Machine): Promise<Problem[]> {
  const file = settingsFile(host, machine.env);
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  let hooks: InstalledHook[];
  try {
    hooks = findHooks(host, text);
  } catch (thrown) {
    return [{ severity: "off", message: `${file}, ${ShiinError.from(thrown).message}`, remedy: "Correct the file." }];
  }
  const remedy = `Run \`shiin setup --host ${host.name}\`.`;
  if (!hooks.some(({ role }) => role === "gate")) {
    return [{ severity: "off", message: `${file} has no Shiin hook.`, remedy }];
  }
  const faults = [...gateFaults(host, hooks), ...afterFaults(host, hooks), ...pluginFaults(host, text)];
  // A setting that allows only an administrator's hooks does no harm where Shiin's is one of them.
  const managed = await managedHook(host);
  const switches = host.wiring.switches(machine).filter(({ key }) => !(managed && /managed/i.test(key.join())));
  const problems = [
    ...strictnessProblems(host, file, text),
    ...faults.map((fault): Problem => ({ severity: "weak", message: `${file}: ${fault}`, remedy })),
    ...outdatedLineProblems(host, hooks, machine).map((found) => ({ ...found, remedy })),
    ...switches.flatMap(switchProblems),
    ...((await host.wiring.inspect?.(getNodeValue(parseObject(hooksJsonIn(host, text))), machine)) ?? []),
  ];
  for (const step of host.wiring.hardening ?? []) problems.push(...(await hardeningProblems(step, machine)));
  return problems;
}

/** Shiin edits a file that has these, and keeps them, but the host may not read it. */
function strictnessProblems({ title, wiring }: Host, file: string, text: string): Problem[] {
  if (wiring.plugin) return [];
  const json = text.replace(/^\uFEFF/, "");
  const errors: ParseError[] = [];
  parseJsonc(json, errors, { disallowComments: !wiring.tolerates?.includes("comments") });
  const faults = [
    ...(json !== text && !wiring.tolerates?.includes("byte-order mark") ? ["a byte-order mark"] : []),
    ...(errors.length > 0 ? ["a comment or a trailing comma"] : []),
  ];
  return faults.map((fault) => ({
    severity: "off",
    message: `${file} has ${fault}, so ${title} does not read it.`,
    remedy: "Save it as plain JSON.",
  }));
}

/** How the installed hooks differ from those that setup writes, in ways that let an action through. */
function gateFaults(host: Host, hooks: InstalledHook[]): string[] {
  const gates = host.wiring.events.filter(({ role }) => role === "gate");
  const confines = hooks.some(({ command }) => / --confine\b/.test(command));
  return gates.flatMap(({ name, asks = false }) => {
    const hook = hooks.find(({ event, command }) => event === name && / --ask\b/.test(command) === asks);
    if (!hook && asks) return confines ? [`${name} lacks the second hook, which asks about a held command.`] : [];
    if (!hook) return [`${name} has no Shiin hook.`];
    if (hook.matcher !== undefined) return [`the ${name} hook only sees tools that match "${hook.matcher}".`];
    if (hook.entry.async === true) return [`the ${name} hook is "async", so its answer comes too late.`];
    return Object.entries(host.wiring.entry(hook.command, "gate", timeoutSecondsOf(host, "gate")))
      .filter(([key, value]) => hook.entry[key] !== value)
      .map(([key, value]) => `the ${name} hook should have "${key}": ${JSON.stringify(value)}.`);
  });
}

/** A hook that decides in its own process is installed with no after-hook, which would double its cost. */
function afterFaults(host: Host, hooks: InstalledHook[]): string[] {
  if (!hooks.some(({ command }) => usesShim(command))) return [];
  const missing = host.wiring.events.filter(
    ({ name, role }) => role === "after" && !hooks.some(({ event }) => event === name),
  );
  return missing.map(({ name }) => `${name} has no Shiin hook, so undo cannot tell an agent's changes from yours.`);
}

/** The host skips a plugin that does not load, and the test call passes through only the hook line in it. */
function pluginFaults(host: Host, text: string): string[] {
  if (!host.wiring.plugin || isCurrentPlugin(host, text)) return [];
  return [`the plugin was edited or is from another release, so ${host.title} may not run the hook.`];
}

/** Release 0.1.0 wrote lines that lose a payload given as a here-document, and that do not carry the host's denial. */
function outdatedLineProblems(host: Host, hooks: InstalledHook[], { env }: Machine): Omit<Problem, "remedy">[] {
  const file = settingsFile(host, env);
  const lines = hooks.filter(({ role }) => role === "gate").map(({ command }) => command);
  const borrower = HOSTS.find(({ wiring }) => wiring.alsoRuns?.includes(host.name));
  if (borrower && !lines.every(takesHereDocument)) {
    const message = `${file} has an outdated hook line. ${borrower.title} runs it too, and it blocks every call there.`;
    return [{ severity: isPresent(borrower, env) ? "off" : "weak", message }];
  }
  const isOutdated = lines.some((line) => usesShim(line) && !line.includes("--denial="));
  return isOutdated ? [{ severity: "weak", message: `${file} has an outdated hook line.` }] : [];
}

export function switchProblems({ file, key, off }: HookSwitch): Problem[] {
  const value = readSetting(file, key);
  if (![value].flat().includes(off)) return [];
  const message = `${file} switches the hook off: ${key.join(".")} is ${JSON.stringify(value)}.`;
  return [{ severity: "off", message, remedy: "Remove that setting." }];
}

async function hardeningProblems(step: Hardening, machine: Machine): Promise<Problem[]> {
  try {
    return (await step.isDone(machine)) ? [] : [step.problem];
  } catch (thrown) {
    const message = `Not confirmed: ${step.done} ${ShiinError.from(thrown).message}`;
    return [{ severity: "weak", message, remedy: step.problem.remedy }];
  }
}
