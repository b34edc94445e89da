// Confinement in `setup` and `doctor`: the hosts' settings that it needs, and whether it really works.
import { Connection } from "../../client/connection.ts";
import { messageOf } from "../../proto/codes.ts";
import { readConfig } from "../base/config.ts";
import type { Home } from "../base/home.ts";
import type { Obstacle } from "../confine/backend.ts";
import { launcherPath } from "../confine/launcher.ts";
import { usesShim } from "../hosts/command.ts";
import type { Host, Machine } from "../hosts/host.ts";
import type { Hindrance, ShellMachine } from "../hosts/shell/rewrite.ts";
import type { SetupDialogue } from "./connect.ts";
import { hasProblem, type InstallFinding, ok, warning } from "./findings.ts";
import { hookOf } from "./hooks.ts";
import { tryConfining } from "./probe.ts";

const TOPIC = "sandbox";
const COOPERATIVE = "L1 cooperative";
const MEANWHILE = "Until then, what Shiin cannot read needs a rule or your answer, and what it allows runs unconfined.";

export interface ConfinementReport {
  findings: InstallFinding[];
  /** The hosts whose installed hook had a test command run inside. */
  confined: Host[];
}

export const UNCONFINED: ConfinementReport = { findings: [], confined: [] };

function shellMachine(home: Home, machine: Machine): ShellMachine {
  return { ...machine, launcher: launcherPath(home), harmlessHooks: readConfig(home).confine.harmless_hooks };
}

/** Makes the settings that let the host start the launcher. Those that touch its own sandbox need consent. */
export async function admitLauncher(
  host: Host,
  home: Home,
  given: Machine,
  { consent, report }: SetupDialogue,
): Promise<InstallFinding[]> {
  const machine = shellMachine(home, given);
  for (const { question, done, isMissing, apply } of host.shell?.settings ?? []) {
    if (!isMissing(machine)) continue;
    if (question !== undefined && ((await obstacleTo(home)) || !(await consent(question)))) continue;
    try {
      apply(machine);
      report(ok(host.name, done));
    } catch (thrown) {
      const message = `Its settings could not be made to allow the launcher: ${messageOf(thrown)}`;
      return [warning(host.name, message, "Mend that, and run `shiin setup` again.")];
    }
  }
  return [];
}

/** Has the daemon run its self-test, and then sends a command through each host's installed hook and runs the answer. */
export async function testConfinement(
  hosts: Host[],
  found: InstallFinding[],
  home: Home,
  root: string,
  { retest = false } = {},
): Promise<ConfinementReport> {
  // A hook that does not run confines nothing.
  const isOff = ({ name }: Host) => hasProblem(found.filter(({ topic }) => topic === name));
  const lines = new Map(
    await Promise.all(hosts.map(async (host) => [host, (await hookOf(host))?.command ?? ""] as const)),
  );
  const hooked = hosts.filter((host) => host.shell && !isOff(host) && usesShim(lines.get(host) ?? ""));
  if (hooked.length === 0) return UNCONFINED;
  if (!readConfig(home).confine.enabled) return { findings: [ok(TOPIC, "switched off in config.toml")], confined: [] };
  const obstacle = await obstacleTo(home, retest);
  if (obstacle) {
    const { problem, remedy } = obstacle;
    const finding = remedy ? warning(TOPIC, problem, `${remedy} ${MEANWHILE}`) : ok(TOPIC, `none here. ${problem}`);
    return { findings: [finding], confined: [] };
  }
  const machine = shellMachine(home, { env: process.env, root });
  const report: ConfinementReport = { findings: [ok(TOPIC, "passed its self-test")], confined: [] };
  const isAdvised = ({ name }: Host, { remedy }: Hindrance) =>
    found.some((finding) => finding.topic === name && "remedy" in finding && finding.remedy === remedy);
  for (const host of hooked) {
    const hook = lines.get(host) ?? "";
    const result = hindranceTo(host, hook, machine) ?? tryConfining(host, hook, root);
    if (result === "confined") report.confined.push(host);
    else if (result !== "not enforced" && !isAdvised(host, result)) {
      report.findings.push(warning(host.name, `Its commands are not confined. ${result.message}`, result.remedy));
    }
  }
  return report;
}

export function enforcementLevel({ confined }: ConfinementReport): string {
  if (confined.length === 0) return COOPERATIVE;
  const titles = new Intl.ListFormat("en").format(confined.map(({ title }) => title));
  return `L3 OS-enforced for the commands that it confines on ${titles}; ${COOPERATIVE} for a host's own tools, and all else`;
}

/** What keeps a host's installed hook from confining. A host with no hook yet is taken as `setup` would leave it. */
export async function hindranceToHook(host: Host, home: Home, root: string): Promise<Hindrance | undefined> {
  const hook = (await hookOf(host))?.command;
  return hook === undefined ? undefined : hindranceTo(host, hook, shellMachine(home, { env: process.env, root }));
}

function hindranceTo({ name, shell }: Host, hook: string, machine: ShellMachine): Hindrance | undefined {
  const remedy = `Run \`shiin setup --host ${name}\`.`;
  if (!/ --confine\b/.test(hook)) return { message: "Its hook line is outdated.", remedy };
  const isOwnSandboxKept = shell?.settings.some(({ question, isMissing }) => question && isMissing(machine));
  if (isOwnSandboxKept) return { message: "While its own sandbox is on, Shiin's cannot start.", remedy };
  return shell?.hindrance(machine);
}

/** A failure is always tested again, since the person may have mended it. */
async function obstacleTo(home: Home, retest = false): Promise<Obstacle | undefined> {
  const connection = new Connection(home.socket);
  try {
    const { problem, remedy } = await connection.call<Partial<Obstacle>>("shiin.confinement", { retest });
    if (problem === undefined) return undefined;
    return retest ? { problem, remedy } : await obstacleTo(home, true);
  } catch (thrown) {
    return { problem: `The daemon could not test it: ${messageOf(thrown)}`, remedy: "Run `shiin daemon start`." };
  } finally {
    connection.close();
  }
}
