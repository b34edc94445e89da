import { writePreset } from "../../install/project-files.ts";
import { policyFileOf } from "../../policy/load.ts";
import type { Preset } from "../../policy/presets.ts";
import { openHere } from "../here.ts";
import { print } from "../output.ts";
import { initPolicy } from "./enrol.ts";
import { asTyped } from "./validate.ts";

export async function init({ preset, user }: { preset: Preset; user?: boolean }): Promise<void> {
  const here = openHere();
  if (user) {
    writePreset(here.home.userPolicy, preset);
    print(
      `Wrote ${here.home.userPolicy}, which extends the ${preset} preset. It governs every folder, and edits take effect at once.`,
    );
  } else {
    await initPolicy(here, preset);
    print(`Wrote ${asTyped(policyFileOf(here.workspace.root))}, which extends the ${preset} preset, and trusted it.`);
  }
  print("Try it with `shiin check --command 'cat .env'`. `shiin setup` connects your coding agents.");
}
