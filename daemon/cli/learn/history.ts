// What `simulate` and `policy suggest` share: the policy to try, and a pass over transcripts.

import { installedFile } from "../../base/install.ts";
import { plural } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import type { Context } from "../../gate/context.ts";
import type { Transcripts } from "../../learn/simulate.ts";
import { Policies } from "../../policy/load.ts";
import { withStatus } from "../evidence/progress.ts";
import type { Here } from "../here.ts";
import { warn } from "../output.ts";
import { contextAsWritten } from "../policy/context.ts";

export interface HistoryOptions {
  policy?: string;
  since?: Date;
  sandbox?: boolean;
  json?: boolean;
}

/** The named policy, else this project's, else the standard preset, so that a newcomer needs to set nothing up. */
export async function policyToTry(here: Here, file?: string): Promise<{ context: Context; name: string }> {
  const isGoverned =
    file !== undefined || (await new Policies(DOCUMENT_FORMAT).asWritten(here.store, here.workspace)).governs;
  const context = await contextAsWritten(here, isGoverned ? file : installedFile("policies/standard.toml"));
  return { context, name: file ?? (isGoverned ? "this project's policy" : "the standard preset") };
}

/** Runs work on transcripts, showing its progress and any lines that it had to skip. */
export async function withTranscripts<T>(
  given: Pick<Transcripts, "paths" | "since" | "confines">,
  work: (transcripts: Transcripts) => Promise<T>,
): Promise<T> {
  let skipped = 0;
  try {
    return await withStatus((show) => work({ ...given, show, onUnreadableLines: (count) => (skipped = count) }));
  } finally {
    if (skipped > 0) warn(`Skipped ${plural(skipped, "line")} of broken JSON.`);
  }
}
