// Writing a project's policy and putting it in force, for `init`, `trust` and `setup`.

import { existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { errnoOf } from "../../base/files.ts";
import type { Project } from "../../base/home.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { trustText } from "../../operator/trust.ts";
import { policyFileOf } from "../../policy/load.ts";
import { type Preset, starterPolicy } from "../../policy/presets.ts";
import { readSource, requireValid, type Source } from "../../policy/source.ts";
import { trustedPolicy } from "../../store/trust.ts";
import { makeChange } from "../change.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";

/** Writes a short policy that extends the preset. Refuses to overwrite one. */
export function writePreset(file: string, preset: Preset): void {
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(file, starterPolicy(preset), { flag: "wx", flush: true });
  } catch (cause) {
    if (errnoOf(cause) !== "EEXIST") throw cause;
    const remedy = "Edit it and run `shiin trust`, or remove it to start again.";
    throw new ShiinError(Code.invalidInput, `${file} already exists, and was left as it is.`, { remedy, cause });
  }
}

/** Gives the workspace a policy that extends the preset, and trusts it. */
export async function initPolicy(here: Here, preset: Preset = "standard"): Promise<void> {
  writePreset(workingFile(here), preset);
  const source = await readWorkingPolicy(here);
  const { project } = here.workspace;
  const before = trustedPolicy(here.store, project.root);
  // After `git clean`, the trusted text may be the only copy of a policy.
  if (before && before.text !== source.text) {
    const copy = join(project.dir, `policy-${before.digest.slice(-8)}.toml`);
    mkdirSync(project.dir, { recursive: true, mode: 0o700 });
    writeFileSync(copy, before.text, { flush: true });
    warn(`This replaces the policy that you trusted before, which is kept as ${copy}.`);
  }
  await trustPolicy(here, source);
}

/** The workspace's policy file as it stands, valid or not. */
export function readWorkingPolicy(here: Here): Promise<Source> {
  return readSource({ name: "workspace", file: workingFile(here), home: here.home }, DOCUMENT_FORMAT);
}

/** Enrols the project with exactly this text, which the operator has seen. */
export async function trustPolicy({ store, workspace }: Here, source: Source): Promise<void> {
  await makeChange(store, trustText(workspace.project.root, requireValid(source)));
  mkdirSync(workspace.project.evidence, { recursive: true, mode: 0o700 });
  try {
    linkEvidence(workspace.root, workspace.project);
  } catch (error) {
    // The links are only a convenience, and a workspace may be read-only.
    warn(`The log is ${workspace.project.log}. It could not be linked from .shiin/: ${messageOf(error)}`);
  }
}

function workingFile({ home, workspace }: Here): string {
  const file = policyFileOf(workspace.root);
  if (file !== home.userPolicy) return file;
  throw new ShiinError(Code.invalidInput, "This is your home folder, whose policy would govern every folder.", {
    remedy: "Run this inside a project, or use `shiin init --user` if that is what you want.",
  });
}

/** The log and evidence live in the user's Shiin folder, where `git clean` cannot reach them. */
function linkEvidence(root: string, project: Project): void {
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
