import { ShiinError } from "../../../proto/codes.ts";
import { printable } from "../../base/text.ts";
import { verifyEvidence } from "../../reports/verify.ts";
import { BrokenLog } from "../../reports/verify-log.ts";
import { print, printFields, printJson } from "../output.ts";
import { withStatus } from "./progress.ts";
import { projectHere } from "./project.ts";

interface VerifyFlags {
  log?: string;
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
    } = await withStatus((show) =>
      verifyEvidence(file, publicKey, { log: options.log, openProject: projectHere, show }),
    );
    if (options.json) return printJson({ ok: true, ...facts });
    print(headline);
    if (fields.length > 0) printFields(fields.map(([label, value]) => [label, printable(value)]));
  } catch (error) {
    if (!options.json) throw error;
    const { code, message, remedy } = ShiinError.from(error);
    const first_bad_event = error instanceof BrokenLog ? error.event : undefined;
    printJson({ ok: false, code, message, remedy, first_bad_event });
    process.exitCode = 1;
  }
}
