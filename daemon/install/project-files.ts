// The files that enrolling a project writes: its starter policy, and the links to its log and evidence.
import { existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import type { Project } from "../base/home.ts";
import { policyFileOf } from "../policy/load.ts";
import { type Preset, starterPolicy } from "../policy/presets.ts";
import { trustedPolicy } from "../store/trust.ts";
import type { Here, Workspace } from "../workspace/workspace.ts";

type Warn = (message: string) => void;

/** Writes a short policy that extends the preset. Refuses to overwrite one. */
export function writePreset(file: string, preset: Preset, notSecret: string[] = []): void {
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(file, starterPolicy(preset, notSecret), { flag: "wx", flush: true });
  } catch (cause) {
    if (errnoOf(cause) !== "EEXIST") throw cause;
    const remedy = "Edit it and run `shiin trust`, or remove it to start again.";
    throw new ShiinError(Code.invalidInput, `${file} already exists, and was left as it is.`, { remedy, cause });
  }
}

/**
 * Copies the trusted policy, unless it is `text`, and gives the copy's path. After `git clean`, the trusted text may be
 * all that is left of a policy.
 */
export function copyTrustedPolicy({ store, workspace: { project } }: Here, text: string): string | undefined {
  const before = trustedPolicy(store, project.root);
  if (!before || before.text === text) return undefined;
  const copy = join(project.dir, `policy-${before.digest.slice(-8)}.toml`);
  mkdirSync(project.dir, { recursive: true, mode: 0o700 });
  writeFileSync(copy, before.text, { flush: true });
  return copy;
}

/** Makes the project's evidence folder, and links to it and to the log from the workspace. */
export function prepareEvidence(workspace: Workspace, warn: Warn): void {
  mkdirSync(workspace.project.evidence, { recursive: true, mode: 0o700 });
  try {
    linkEvidence(workspace.root, workspace.project, warn);
  } catch (error) {
    // The links are only a convenience, and a workspace may be read-only.
    warn(`The log is ${workspace.project.log}. It could not be linked from .shiin/: ${messageOf(error)}`);
  }
}

/** The log and evidence live in the user's Shiin folder, where `git clean` cannot reach them. */
function linkEvidence(root: string, project: Project, warn: Warn): void {
  const folder = dirname(policyFileOf(root));
  const ignore = join(folder, ".gitignore");
  if (!existsSync(ignore)) writeFileSync(ignore, "/audit.jsonl\n/evidence\n", { flag: "wx" });
  for (const [name, target] of [
    ["audit.jsonl", project.log],
    ["evidence", project.evidence],
  ] as const) {
    const link = join(folder, name);
    const existing = lstatSync(link, { throwIfNoEntry: false });
    if (existing && !existing.isSymbolicLink())
      warn(`${link} is not Shiin's link, and was left as it is. Shiin uses ${target}.`);
    else if (!existing || readlinkSync(link) !== target) {
      if (existing) unlinkSync(link);
      symlinkSync(target, link);
    }
  }
}
