// Verifies what a log store has collected.
import { existsSync } from "node:fs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { keyListPath } from "../audit/keys.ts";
import { locateHome } from "../base/home.ts";
import type { ShowStatus } from "../base/slices.ts";
import { plural, printable } from "../base/text.ts";
import { type Collection, describeAltered, describeFault, readCollection } from "./collected/collection.ts";
import type { Verified } from "./verify-log.ts";

const MAX_LISTED = 20;

export interface CollectedOptions {
  /** Files of public keys. Every checkpoint must then be signed by one. */
  key?: string[];
  /** A log need not start at its first event, as when the files cover only a period. */
  partial?: boolean;
}

/** Carries what was found to `--json`. */
export class BrokenCollection extends ShiinError {
  constructor(
    readonly facts: object,
    message: string,
    remedy: string | undefined,
  ) {
    super(Code.logBroken, message, { remedy });
  }
}

export async function verifyCollected(paths: string[], options: CollectedOptions, show: ShowStatus): Promise<Verified> {
  const collection = await readCollection(paths, show);
  const { events, repeats, logs, altered, checkpoints } = collection;
  const faults = collection.faults.filter(({ kind }) => kind !== "late" || !options.partial);
  const { verified, refused } = await checkSignatures(collection, options.key);
  const facts = {
    kind: "collected",
    events,
    repeats,
    logs,
    checkpoints: checkpoints.length,
    checkpoints_verified: verified,
    altered: altered.count,
    faults: faults.map(({ origin, ...fault }) => ({ ...fault, ...origin })),
  };
  const problems = [...(altered.count > 0 ? [describeAltered(altered)] : []), ...faults.map(describeFault), ...refused];
  if (problems.length > 0) {
    const more = problems.length > MAX_LISTED ? [`And ${problems.length - MAX_LISTED} more.`] : [];
    const lines = ["The collected events do not verify.", ...problems.slice(0, MAX_LISTED), ...more];
    const remedies = [
      faults.some(({ kind }) => kind === "late") && "If the files cover only a period, add --partial.",
      faults.some(({ kind }) => kind !== "fork") && "`shiin export --since TIME` on a machine sends its events again.",
    ];
    throw new BrokenCollection(facts, lines.join("\n  "), remedies.filter(Boolean).join(" ") || undefined);
  }
  const fields: [string, string][] = [];
  if (repeats > 0) fields.push(["repeats", `${repeats.toLocaleString("en-US")}, counted once`]);
  if (verified > 0) fields.push(["checkpoints", `${verified} signed by a trusted key, and matched`]);
  if (verified < checkpoints.length) {
    fields.push([
      "note",
      `${plural(checkpoints.length - verified, "checkpoint")} matched; --key would check who signed`,
    ]);
  }
  const unsigned = logs - new Set(checkpoints.map(({ origin }) => origin)).size;
  if (unsigned > 0)
    fields.push(["note", `${plural(unsigned, "log")} with no checkpoint, so nothing shows who wrote there`]);
  const headline = `the collected events are intact: ${plural(events, "event")} in ${plural(logs, "log")}, with no gap`;
  return { facts, headline, fields };
}

/** With no keys named, only the user's own are checked. */
async function checkSignatures({ checkpoints }: Collection, keyFiles: string[] | undefined) {
  const { openEnvelope, ownVerifiers, readVerifiers } = await import("../audit/signed.ts");
  const home = locateHome();
  const trusted = keyFiles?.flatMap(readVerifiers) ?? (existsSync(keyListPath(home)) ? ownVerifiers(home) : []);
  const ids = new Set(trusted.map(({ keyId }) => keyId));
  const result = { verified: 0, refused: [] as string[] };
  if (keyFiles && checkpoints.length === 0) result.refused.push("There is no checkpoint to check the keys against.");
  for (const { envelope, checkpoint, where } of checkpoints) {
    if (!keyFiles && !ids.has(checkpoint.key_id)) continue;
    try {
      openEnvelope(envelope, `The checkpoint at ${where}`, trusted);
      result.verified++;
    } catch (error) {
      result.refused.push(printable(messageOf(error)));
    }
  }
  return result;
}
