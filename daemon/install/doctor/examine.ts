// The checks of `shiin doctor`. They mend nothing: each problem names the command that does.

import { locateHome } from "../../base/home.ts";
import { VERSION } from "../../base/install.ts";
import { explainStoreError } from "../../store/store.ts";
import type { Here } from "../../workspace/workspace.ts";
import { type ConfinementReport, testConfinement, UNCONFINED } from "../confinement.ts";
import { hasProblem, type InstallFinding, ok, thrownProblem } from "../findings.ts";
import { checkExport } from "./export.ts";
import { checkHosts, type HookedHost } from "./hosts.ts";
import { checkRemote } from "./remote.ts";
import { checkDaemon, checkReboot, checkShims } from "./service.ts";
import { checkDatabase, checkDisk, checkEvidence, checkLog, checkMode, checkPolicy, checkUndo } from "./state.ts";

export async function examineInstallation(
  hooked: HookedHost[],
  openHere: () => Here,
): Promise<{ findings: InstallFinding[]; confinement: ConfinementReport }> {
  const home = locateHome();
  const findings = [ok("shiin", `${VERSION}, on Node ${process.versions.node}`)];
  // A check that throws has found something, and must not hide what the others find.
  const check = async (
    topic: string,
    look: () => InstallFinding[] | Promise<InstallFinding[]>,
    remedy = "Run `shiin setup`.",
  ) => {
    try {
      findings.push(...(await look()));
    } catch (thrown) {
      findings.push(thrownProblem(topic, explainStoreError(home, thrown), remedy));
    }
  };

  await check("disk", () => checkDisk(home));
  let here: Here | undefined;
  const open = async () => {
    const opened = openHere();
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
    await check("export", () => checkExport(state));
    await check("notify", () => checkRemote(state));
    await check("undo", () => checkUndo(state));
  }
  if (hooked.length === 0 || hooked.some(({ usesShim }) => usesShim)) {
    await check("daemon", () => checkDaemon(home, hooked));
    await check("shim", () => checkShims(home, hooked));
    await check("reboot", () => checkReboot(home, hooked));
  }
  const root = here?.workspace.root ?? process.cwd();
  await check("hooks", () => checkHosts(hooked, { home, root, troubled: hasProblem(findings) }));
  let confinement = UNCONFINED;
  await check("sandbox", async () => {
    confinement = await testConfinement(
      hooked.map(({ host }) => host),
      findings,
      home,
      root,
      { retest: true },
    );
    return confinement.findings;
  });
  return { findings, confinement };
}
