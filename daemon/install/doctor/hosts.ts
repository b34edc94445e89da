// Whether each coding agent really runs the hook, and the hook really decides.

import type { Home } from "../../base/home.ts";
import { usesShim } from "../../hosts/command.ts";
import type { Host } from "../../hosts/host.ts";
import { findProblems, isPresent, settingsFile } from "../../hosts/inspect.ts";
import { HOSTS } from "../../hosts/registry.ts";
import { hostFinding, type InstallFinding, ok, problem, thrownProblem, warning } from "../findings.ts";
import { hookOf, installedCommand } from "../hooks.ts";
import { faultInDeciding, faultInDenying } from "../probe.ts";

export interface HookedHost {
  host: Host;
  command: string;
  /** False for a hook that decides in its own process. */
  usesShim: boolean;
  /** The administrator's file, where the person has no hook of their own. */
  managedIn?: string;
}

interface Surroundings {
  home: Home;
  root: string;
  /** An earlier check found a problem, which is the likely reason for a hook that fails. */
  troubled: boolean;
}

export async function hookedHosts(): Promise<HookedHost[]> {
  const hooked: HookedHost[] = [];
  for (const host of HOSTS) {
    // `checkHosts` reports settings that cannot be read.
    const hook = await hookOf(host).catch(() => undefined);
    if (hook) hooked.push({ host, ...hook, usesShim: usesShim(hook.command) });
  }
  return hooked;
}

export async function checkHosts(hooked: HookedHost[], surroundings: Surroundings): Promise<InstallFinding[]> {
  const findings: InstallFinding[] = [];
  for (const host of HOSTS) {
    const hook = hooked.find((each) => each.host === host);
    if (hook) findings.push(...(await checkHook(hook, surroundings)));
    else if (isPresent(host, process.env)) findings.push(unhooked(host));
  }
  if (hooked.length === 0) findings.push(problem("hooks", "No coding agent has Shiin's hook.", "Run `shiin setup`."));
  return findings;
}

async function checkHook(
  { host, command, managedIn }: HookedHost,
  { home, root, troubled }: Surroundings,
): Promise<InstallFinding[]> {
  const found = (managedIn ? [] : await findProblems(host, { env: process.env, root })).map((each) =>
    hostFinding(host.name, each),
  );
  const fault = faultInDenying(host, command, home, root) ?? faultInDeciding(host, command, root);
  if (fault && troubled) return [problem(host.name, fault.summary, "Mend the problem above first."), ...found];
  if (fault) return [problem(host.name, fault.detail, `Run \`shiin setup --host ${host.name}\`.`), ...found];
  return [ok(host.name, `the hook in ${managedIn ?? settingsFile(host, process.env)} denied a test call`), ...found];
}

function unhooked(host: Host): InstallFinding {
  const remedy = `Run \`shiin setup --host ${host.name}\`.`;
  try {
    installedCommand(host);
    return warning(host.name, `${host.title} is on this machine, but has no Shiin hook.`, remedy);
  } catch (thrown) {
    return thrownProblem(host.name, thrown, remedy);
  }
}
