// Writing a project's policy and putting it in force, for `init`, `trust` and `setup`.

import { Code, ShiinError } from "../../../proto/codes.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { copyTrustedPolicy, prepareEvidence, writePreset } from "../../install/project-files.ts";
import { trustText } from "../../operator/trust.ts";
import { policyFileOf } from "../../policy/load.ts";
import type { Preset } from "../../policy/presets.ts";
import { readSource, requireValid, type Source } from "../../policy/source.ts";
import { makeChange } from "../change.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";

/** Gives the workspace a policy that extends the preset, and trusts it. */
export async function initPolicy(here: Here, preset: Preset = "standard", notSecret: string[] = []): Promise<void> {
  writePreset(workingFile(here), preset, notSecret);
  const source = await readWorkingPolicy(here);
  const copy = copyTrustedPolicy(here, source.text);
  if (copy) warn(`This replaces the policy that you trusted before, which is kept as ${copy}.`);
  await trustPolicy(here, source);
}

/** The workspace's policy file as it stands, valid or not. */
export function readWorkingPolicy(here: Here): Promise<Source> {
  return readSource({ name: "workspace", file: workingFile(here), home: here.home }, DOCUMENT_FORMAT);
}

/** Enrols the project with exactly this text, which the operator has seen. */
export async function trustPolicy({ store, workspace }: Here, source: Source): Promise<void> {
  await makeChange(store, trustText(workspace.project.root, requireValid(source)));
  prepareEvidence(workspace, warn);
}

function workingFile({ home, workspace }: Here): string {
  const file = policyFileOf(workspace.root);
  if (file !== home.userPolicy) return file;
  throw new ShiinError(Code.invalidInput, "This is your home folder, whose policy would govern every folder.", {
    remedy: "Run this inside a project, or use `shiin init --user` if that is what you want.",
  });
}
