import { ShiinError } from "../../../proto/codes.ts";
import { printable } from "../../base/text.ts";
import { verifyEvidence } from "../../reports/verify.ts";
import { BrokenCollection } from "../../reports/verify-collected.ts";
import { BrokenLog } from "../../reports/verify-log.ts";
import { print, printFields, printJson } from "../output.ts";
import { withStatus } from "./progress.ts";
import { projectHere } from "./project.ts";

interface VerifyFlags {
  log?: string;
  collected?: string[];
  key?: string[];
  partial?: boolean;
  json?: boolean;
}

export async function verify(
  file: string | undefined,
  publicKey: string | undefined,
  options: VerifyFlags,
): Promise<void> {
  try {
    const {
      facts,
      headline,
      fields = [],
    } = await withStatus((show) => verifyEvidence(file, publicKey, { ...options, openProject: projectHere, show }));
    if (options.json) return printJson({ ok: true, ...facts });
    print(headline);
    if (fields.length > 0) printFields(fields.map(([label, value]) => [label, printable(value)]));
  } catch (error) {
    if (!options.json) throw error;
    const { code, message, remedy } = ShiinError.from(error);
    const first_bad_event = error instanceof BrokenLog ? error.event : undefined;
    const found = error instanceof BrokenCollection ? error.facts : {};
    printJson({ ok: false, code, message, remedy, first_bad_event, ...found });
    process.exitCode = 1;
  }
}
