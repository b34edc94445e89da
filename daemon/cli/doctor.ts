import { locateHome } from "../base/home.ts";
import { VERSION } from "../base/install.ts";
import { plural } from "../base/text.ts";
import type { Host } from "../hosts/host.ts";
import { enforcementLevel } from "../install/confinement.ts";
import { examineInstallation } from "../install/doctor/examine.ts";
import { hookedHosts } from "../install/doctor/hosts.ts";
import { hasProblem, type InstallFinding, ok } from "../install/findings.ts";
import { checkRequiredSandbox, checkTeam } from "../team/findings.ts";
import { printFindings } from "./findings.ts";
import { openHere } from "./here.ts";
import { colour, print, printJson } from "./output.ts";

export async function doctor({ json }: { json?: boolean }): Promise<void> {
  const hooked = await hookedHosts();
  const { findings, confinement } = await examineInstallation(hooked, () => openHere({ create: false }));
  const unconfined = hooked.flatMap(({ host }) => (confinement.confined.includes(host) ? [] : host.name));
  findings.push(...checkTeam(locateHome()), ...checkRequiredSandbox(locateHome(), unconfined));
  const healthy = !hasProblem(findings);
  if (!healthy) process.exitCode = 1;
  const hosts = hooked.map(({ host }) => ({
    name: host.name,
    versionTested: host.versionTested ?? null,
    confined: confinement.confined.includes(host),
    blindSpots: host.blindSpots,
  }));
  const enforcement = enforcementLevel(confinement);
  if (json) return printJson({ healthy, version: VERSION, enforcement, findings, hosts });
  printFindings(...findings, ok("enforcement", enforcement));
  printLimits(hooked.map(({ host }) => host));
  print("", summaryOf(findings));
}

/** What no setting can close. */
function printLimits(hosts: Host[]): void {
  for (const { title, versionTested, blindSpots } of hosts) {
    const untested = versionTested ? [] : [`Shiin was built from ${title}'s documentation, and never run with it.`];
    print(
      "",
      `Limits that remain with ${title}:`,
      ...[...untested, ...blindSpots].map((each) => colour.dim(`- ${each}`)),
    );
  }
}

function summaryOf(findings: InstallFinding[]): string {
  const count = (status: InstallFinding["status"]) => findings.filter((finding) => finding.status === status).length;
  const [problems, warnings] = [count("problem"), count("warning")];
  const also = warnings ? `, ${plural(warnings, "warning")}` : "";
  return problems ? colour.red(`${plural(problems, "problem")}${also}.`) : colour.green(`No problems${also}.`);
}
