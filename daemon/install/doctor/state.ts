// Whether what a decision rests on is sound: disk, database, policy, mode, log and keys.

import { accessSync, constants, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brokenLog } from "../../audit/chain.ts";
import { inspectLog } from "../../audit/inspect.ts";
import { Recorder } from "../../audit/recorder.ts";
import { readConfig } from "../../base/config.ts";
import { realDisk } from "../../base/disk.ts";
import { errnoOf } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { plural, shellQuote } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { Policies, policyFileOf } from "../../policy/load.ts";
import { enforcedWhileMonitoring, pausedUntil } from "../../state/monitor.ts";
import { isPanicked } from "../../state/panic.ts";
import { syncClock } from "../../store/clock.ts";
import { explainStoreError, lockedDatabase } from "../../store/store.ts";
import { storeUseOf } from "../../undo/retention.ts";
import type { Here } from "../../workspace/workspace.ts";
import { type InstallFinding, ok, problem, warning } from "../findings.ts";
import type { HookedHost } from "./hosts.ts";

/** More than one action adds to the log and the database. */
const ROOM_BYTES = 256 * 1024;

/** Really writes, because neither free space nor permissions show a quota or a read-only mount. */
export function checkDisk(home: Home): InstallFinding[] {
  const trial = join(home.dir, `doctor-${process.pid}.tmp`);
  try {
    if (existsSync(home.dir)) writeFileSync(trial, Buffer.alloc(ROOM_BYTES), { flush: true });
    return [];
  } catch (error) {
    const full = ["ENOSPC", "EDQUOT"].includes(errnoOf(error) ?? "");
    const message = `${home.dir} ${full ? "is on a full disk" : "cannot be written"}, so no change can be allowed.`;
    return [problem("disk", message, full ? "Make room on that disk." : "Make it a folder that you can write to.")];
  } finally {
    if (existsSync(trial)) rmSync(trial);
  }
}

export async function checkDatabase({ home, store, workspace }: Here): Promise<InstallFinding[]> {
  if (!(await store.waitUntilUnlocked())) throw lockedDatabase(home);
  try {
    const fault = store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check;
    if (fault === "ok") return [ok("workspace", workspace.root), ok("database", "sound")];
    return [problem("database", `${home.database} is damaged: ${fault}`, "Run `shiin reset`, then `shiin setup`.")];
  } catch (error) {
    throw explainStoreError(home, error);
  }
}

export async function checkPolicy({ home, store, workspace }: Here, hooked: HookedHost[]): Promise<InstallFinding[]> {
  if (hooked.length > 0 && hooked.every(({ command }) => command.includes(" --policy "))) {
    return [ok("policy", "the file that `shiin setup --ci` named, and no other")];
  }
  const policies = await new Policies(DOCUMENT_FORMAT).inForce(store, workspace, { despiteConflict: true });
  if (policies.conflict) throw policies.conflict;
  if (!policies.governs)
    return [
      problem(
        "policy",
        `No trusted policy governs this folder.${policies.team ? " The team's only restricts here." : ""}`,
        "Run `shiin setup`.",
      ),
    ];
  const file = policyFileOf(workspace.root);
  const layers = policies.trusted.snapshot.layers.flatMap(({ name, rules }) => {
    const count = plural(rules.length, "rule");
    if (name === "user") return [ok("policy", `${home.userPolicy}, ${count}`)];
    return name === "workspace" ? [ok("policy", `${existsSync(file) ? file : "no file here"}, ${count} trusted`)] : [];
  });
  if (policies.remote) layers.unshift(ok("policy", `the team's, for the remote ${policies.remote}`));
  if (!policies.untrusted) return layers;
  return [...layers, warning("trust", `${file} has changes, which can only restrict for now.`, "Run `shiin trust`.")];
}

export function checkMode({ home, store, workspace }: Here): InstallFinding[] {
  if (isPanicked(home, workspace.root)) {
    return [problem("mode", "Panic: every action is denied.", "Run `shiin panic --lift` when it is safe.")];
  }
  const unenforced = enforcedWhileMonitoring(home);
  if (readConfig(home).mode === "monitor") {
    return [warning("mode", `Monitor: ${unenforced}.`, `Set mode = "enforce" in ${home.config}.`)];
  }
  const until = pausedUntil(store, syncClock(store));
  return [
    until ? warning("mode", `Paused until ${until}: ${unenforced}.`, "Run `shiin resume`.") : ok("mode", "enforce"),
  ];
}

export async function checkLog({ store, workspace: { project } }: Here): Promise<InstallFinding[]> {
  const { head, fault } = await inspectLog(store, project);
  if (fault) throw brokenLog(project.log, fault);
  const target = [project.log, project.dir].find(existsSync);
  try {
    if (target) accessSync(target, constants.W_OK);
  } catch {
    return [problem("audit log", `${target} cannot be written.`, `Run \`chmod u+w ${shellQuote(target ?? "")}\`.`)];
  }
  return [ok("audit log", `${plural(head.seq, "event")}, chain verified`)];
}

export async function checkEvidence({ home, store }: Here): Promise<InstallFinding[]> {
  const { enabled, key_store } = readConfig(home).evidence;
  if (!enabled && process.env.SHIIN_EVIDENCE !== "1") return [ok("evidence", "signed receipts are off")];
  await new Recorder(store, process.env).check();
  return [ok("evidence", `signed receipts are on, with keys from the ${key_store}`)];
}

export function checkUndo({ home, workspace }: Here): InstallFinding[] {
  const { enabled, retention_days, max_megabytes } = readConfig(home).undo;
  if (!enabled) return [ok("undo", `off, in ${home.config}`)];
  const megabytes = (dir: string) => storeUseOf(dir).bytes / 1e6;
  const projects = realDisk.list(home.projects).filter(({ kind }) => kind === "folder");
  const all = projects.reduce((sum, { name }) => sum + megabytes(join(home.projects, name)), 0);
  const use = `${megabytes(workspace.project.dir).toFixed(1)} of ${max_megabytes.toLocaleString("en-US")} MB`;
  return [ok("undo", `${use}, kept for ${plural(retention_days, "day")}; ${all.toFixed(1)} MB for all projects`)];
}
