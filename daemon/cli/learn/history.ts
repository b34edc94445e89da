// What `simulate` and `policy suggest` share: the policy to try, and a pass over transcripts.

import { ShiinError } from "../../../proto/codes.ts";
import { installedFile } from "../../base/install.ts";
import { plural } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import type { Context } from "../../gate/context.ts";
import { type Simulated, simulate } from "../../learn/simulate.ts";
import { type Reading, transcriptFiles } from "../../learn/transcripts.ts";
import { Policies } from "../../policy/load.ts";
import { withStatus } from "../evidence/progress.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";
import { contextAsWritten } from "../policy/setting.ts";

export interface HistoryOptions {
  policy?: string;
  since?: Date;
  json?: boolean;
}

/** The named policy, else this project's, else the standard preset, so that a newcomer needs to set nothing up. */
export async function policyToTry(here: Here, file?: string): Promise<{ context: Context; name: string }> {
  const isGoverned =
    file !== undefined || (await new Policies(DOCUMENT_FORMAT).asWritten(here.store, here.workspace)).governs;
  const context = await contextAsWritten(here, isGoverned ? file : installedFile("policies/standard.toml"));
  return { context, name: file ?? (isGoverned ? "this project's policy" : "the standard preset") };
}

export async function forEachPastAction(
  paths: string[],
  context: Context,
  since: Date | undefined,
  visit: (simulated: Simulated) => void,
): Promise<Reading> {
  const reading: Reading = { refused: new Set(), unreadableLines: 0 };
  let count = 0;
  await withStatus(async (show) => {
    for await (const simulated of simulate(transcriptFiles(paths, since), context, reading, since)) {
      count++;
      visit(simulated);
      show(() => `deciding: ${plural(count, "action")}`);
    }
  });
  if (reading.unreadableLines > 0) warn(`Skipped ${plural(reading.unreadableLines, "line")} of broken JSON.`);
  if (count > 0) return reading;
  throw new ShiinError("SHIIN-GEN-0003", `No tool calls were found there${since ? " in that time" : ""}.`, {
    remedy: "Claude Code keeps its transcripts in ~/.claude/projects, and Codex in ~/.codex/sessions.",
  });
}
