// `shiin doctor`. It mends nothing: each problem names the command that does.
import { locateHome } from "../../base/home.ts";
import { VERSION } from "../../base/install.ts";
import { plural } from "../../base/text.ts";
import { type Here, openHere } from "../here.ts";
import { colour, print, printJson } from "../output.ts";
import { type Finding, hasProblem, ok, printFindings, thrownProblem } from "../setup/findings.ts";
import { checkHosts, type Hooked, hookedHosts } from "./hosts.ts";
import { checkDaemon, checkReboot, checkShims } from "./service.ts";
import { checkDatabase, checkDisk, checkEvidence, checkLog, checkMode, checkPolicy } from "./state.ts";

/** A host honours the decision through its hook, which can be switched off. */
const ENFORCEMENT = "L1 cooperative";

export async function doctor({ json }: { json?: boolean }): Promise<void> {
  const hooked = hookedHosts();
  const findings = await examine(hooked);
  const healthy = !hasProblem(findings);
  if (!healthy) process.exitCode = 1;
  const hosts = hooked.map(({ host: { name, versionTested = null, blindSpots } }) => ({
    name,
    versionTested,
    blindSpots,
  }));
  if (json) return printJson({ healthy, version: VERSION, enforcement: ENFORCEMENT, findings, hosts });
  printFindings(...findings, ok("enforcement", ENFORCEMENT));
  print("", summaryOf(findings));
}

async function examine(hooked: Hooked[]): Promise<Finding[]> {
  const home = locateHome();
  const findings = [ok("shiin", `${VERSION}, on Node ${process.versions.node}`)];
  // A check that throws has found something, and must not hide what the others find.
  const check = async (topic: string, look: () => Finding[] | Promise<Finding[]>, remedy = "Run `shiin setup`.") => {
    try {
      findings.push(...(await look()));
    } catch (thrown) {
      findings.push(thrownProblem(topic, thrown, remedy));
    }
  };

  await check("disk", () => checkDisk(home));
  let here: Here | undefined;
  const open = async () => {
    const opened = openHere({ create: false });
    const found = await checkDatabase(opened);
    here = opened;
    return found;
  };
  await check("database", open, `Check that ${home.dir} is a folder that you can read and write.`);
  if (here) {
    const state = here;
    await check("policy", () => checkPolicy(state, hooked));
    await check("mode", () => checkMode(state));
    await check("audit log", () => checkLog(state));
    await check("evidence", () => checkEvidence(state));
  }
  if (hooked.length === 0 || hooked.some(({ usesShim }) => usesShim)) {
    await check("daemon", () => checkDaemon(home, hooked));
    await check("shim", () => checkShims(home, hooked));
    await check("reboot", () => checkReboot(home, hooked));
  }
  const root = here?.workspace.root ?? process.cwd();
  await check("hooks", () => checkHosts(hooked, { home, root, troubled: hasProblem(findings) }));
  return findings;
}

function summaryOf(findings: Finding[]): string {
  const count = (status: Finding["status"]) => findings.filter((finding) => finding.status === status).length;
  const [problems, warnings] = [count("problem"), count("warning")];
  const also = warnings ? `, ${plural(warnings, "warning")}` : "";
  return problems ? colour.red(`${plural(problems, "problem")}${also}.`) : colour.green(`No problems${also}.`);
}
