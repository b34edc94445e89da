// A policy that is a copy of a preset gets none of the preset's later fixes. `shiin setup` says so, and offers a way out.
import { Code, ShiinError } from "../../../proto/codes.ts";
import { readText, replaceFile } from "../../base/files.ts";
import { policyFileOf } from "../../policy/load.ts";
import { parsePreset } from "../../policy/parse.ts";
import { PRESETS, type Preset, presetFile, shortFormOf } from "../../policy/presets.ts";
import { type Source, sourceFrom } from "../../policy/source.ts";
import { trustedDigest } from "../../store/trust.ts";
import type { Here } from "../here.ts";
import { print } from "../output.ts";
import { readWorkingPolicy, trustPolicy } from "./enrol.ts";
import { printChanges } from "./trust.ts";

/** Returns the preset that the workspace's trusted policy file now extends, if it was replaced. */
export async function offerToExtend(
  here: Here,
  consent: (question: string) => Promise<boolean>,
): Promise<Preset | undefined> {
  const file = policyFileOf(here.workspace.root);
  const source = await readWorkingPolicy(here);
  if (source.digest !== trustedDigest(here.store, here.workspace.project.root)) return undefined;
  const short = shortFormOf(source.text);
  if (!short) {
    showEdits(source);
    return undefined;
  }
  print(`.shiin/policy.toml is a copy of the ${short.preset} preset, so it gets none of the preset's updates.`);
  if (!(await consent("Replace it with a short file that extends the preset, and keeps your added rules?"))) {
    return undefined;
  }
  if ((await readWorkingPolicy(here)).digest !== source.digest) {
    const remedy = "Run `shiin setup` again.";
    throw new ShiinError(Code.invalidInput, `${file} changed meanwhile, and was left as it is.`, { remedy });
  }
  const lineEnd = readText(file).includes("\r\n") ? "\r\n" : "\n";
  // Trust comes first, since it is the step that can be refused. A copy that is left behind can only restrict.
  await trustPolicy(here, sourceFrom(short.text, file));
  replaceFile(file, short.text.replaceAll("\n", lineEnd));
  return short.preset;
}

/** A policy counts as an edited copy when it has most of a preset's rules, by id. */
function showEdits({ policy, text }: Source): void {
  const ids = new Set(policy.rules.map(({ id }) => id));
  const preset = PRESETS.find((name) => {
    const { rules } = parsePreset(name);
    return rules.filter(({ id }) => ids.has(id)).length > rules.length / 2;
  });
  if (!preset || policy.preset) return;
  print(
    `.shiin/policy.toml is an edited copy of the ${preset} preset, so it gets none of the preset's updates.`,
    "Lines with + are only in your file, and lines with - only in today's preset:",
    "",
  );
  printChanges(readText(presetFile(preset)), text);
  print(
    `To follow the preset, write \`extends = "${preset}"\` below \`version\`, keep only what you changed, list the preset's`,
    "rules that you changed or removed in `disable = [...]`, and run `shiin trust`. Until then your file stays in force.",
    "",
  );
}
