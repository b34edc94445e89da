// Putting a planned hook in place, for a person's machine and for an unattended run alike.
import { Code, ShiinError } from "../../proto/codes.ts";
import { canonicalPath } from "../base/paths.ts";
import { type HookOptions, hookCommand } from "../hosts/command.ts";
import type { Host, Machine } from "../hosts/host.ts";
import { findProblems } from "../hosts/inspect.ts";
import { guardFile } from "../store/trust.ts";
import type { Here } from "../workspace/workspace.ts";
import { admitLauncher } from "./confinement.ts";
import { hostFinding, type InstallFinding, ok, problem, thrownProblem } from "./findings.ts";
import { applyEdit, installedCommand, type SettingsEdit } from "./hooks.ts";
import { faultInDeciding, faultInDenying } from "./probe.ts";

/** How connecting asks and tells the person. */
export interface SetupDialogue {
  consent(question: string): Promise<boolean>;
  report(finding: InstallFinding): void;
  /** Called once for a host, when it gets its first hook. */
  introduce(host: Host): void;
}

/** Connects each host, reporting each step. Returns what is still open. */
export async function connectHosts(
  here: Here,
  edits: SettingsEdit[],
  options: HookOptions,
  dialogue: SetupDialogue,
): Promise<InstallFinding[]> {
  const machine = { env: process.env, root: here.workspace.root };
  // A hook that does not work denies everything, so each is tried before any is installed.
  for (const { host } of edits) prove(here, host, options);
  const open: InstallFinding[] = [];
  for (const edit of edits) {
    const { host, file } = edit;
    guardSettings(here, edit, machine);
    const isNew = installedCommand(host) === undefined;
    const change = applyEdit(edit) ? "hook written to" : "hook already in";
    dialogue.report(ok(host.name, `${change} ${file}; it denied a test call`));
    if (isNew) dialogue.introduce(host);
    if (options.runner.kind !== "daemonless") open.push(...(await admitLauncher(host, here.home, machine, dialogue)));
    open.push(...(await harden(host, machine, dialogue)));
    open.push(...(await findProblems(host, machine)).map((found) => hostFinding(host.name, found)));
  }
  return [...open, ...projectProblems(here, edits, options)];
}

/** The daemon may be refused a project that this process can read, so the hook is tried there too. */
function projectProblems({ workspace }: Here, [first]: SettingsEdit[], options: HookOptions): InstallFinding[] {
  // A daemonless hook has been tried in the project already.
  if (!first || !options.ambient) return [];
  const fault = faultInDeciding(first.host, hookCommand(first.host, options) ?? "", workspace.root);
  return fault ? [problem("project", fault.detail, "Until then, every action here is denied.")] : [];
}

function prove({ home, workspace }: Here, host: Host, options: HookOptions): void {
  const fault = faultInDenying(host, hookCommand(host, options) ?? "", home, workspace.root);
  if (!fault) return;
  throw new ShiinError(Code.hostSettings, `The hook for ${host.title} failed its test, so none was written.`, {
    remedy: `${fault.detail}\n\`shiin doctor\` looks for the cause.`,
  });
}

/** A variable such as CODEX_HOME can move a host's settings to where the built-in rules do not look. */
function guardSettings({ store }: Here, { host, file }: SettingsEdit, machine: Machine): void {
  const folder = host.wiring.folder(machine.env);
  if (folder === host.wiring.folder({ HOME: machine.env.HOME })) return;
  const others = host.wiring.switches(machine).map((found) => found.file);
  for (const path of new Set([file, ...others]))
    if (path.startsWith(`${folder}/`)) guardFile(store, canonicalPath(path));
}

async function harden(host: Host, machine: Machine, { consent, report }: SetupDialogue): Promise<InstallFinding[]> {
  for (const step of host.wiring.hardening ?? []) {
    try {
      if ((await step.isDone(machine)) || !(await consent(step.question))) continue;
      await step.apply(machine);
      report(ok(host.name, step.done));
    } catch (thrown) {
      if (!(thrown instanceof ShiinError && thrown.code === Code.hostSettings)) throw thrown;
      const { remedy, severity } = step.problem;
      if (severity === "off") return [thrownProblem(host.name, thrown, remedy)];
    }
  }
  return [];
}
