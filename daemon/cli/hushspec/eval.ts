import { json as readJsonStream } from "node:stream/consumers";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import type { HushSpecAction, HushSpecReceipt } from "../../../proto/hushspec.ts";
import { validate } from "../../../proto/validate.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import { inSlices } from "../../base/slices.ts";
import { didYouMean } from "../../base/suggest.ts";
import { printable } from "../../base/text.ts";
import { evaluateAction, NATIVE_TYPES } from "../../extensions/hushspec/evaluator/evaluate.ts";
import { receiptFor } from "../../extensions/hushspec/evaluator/receipt.ts";
import { stampAt } from "../../extensions/hushspec/receipts.ts";
import { colourDecision, printFields, printJson, warn } from "../output.ts";
import { resolveNamed } from "./named.ts";

interface Options extends Partial<Pick<HushSpecAction, "type" | "target" | "content">> {
  action?: string;
  json?: boolean;
}

const EXIT_CODES = { allow: 0, deny: 1, warn: 2 };

export async function evaluateOne(reference: string, { json, action: file, ...flags }: Options): Promise<void> {
  const { document, chain } = resolveNamed(reference);
  if (file === undefined && flags.type === undefined) {
    throw new ShiinError(Code.invalidInput, "No action was given.", {
      remedy: "Pass --type and --target, or --action.",
    });
  }
  const given = validate<HushSpecAction>(
    "hushspec-action",
    file === undefined ? flags : await readAction(file),
    "The action",
  );
  const now = new Date().toISOString();
  const action = { ...given, ...flags, context: { current_time: now, ...given.context } };
  if (!NATIVE_TYPES.has(action.type))
    warn(`The action's type is not known. ${didYouMean(action.type, [...NATIVE_TYPES.keys()])}`);

  const evaluation = await inSlices(evaluateAction(document, action));
  const receipt = receiptFor({ document, chain, action, evaluation }, stampAt(now));
  process.exitCode = EXIT_CODES[receipt.decision];
  if (json) printJson(receipt);
  else printReceipt(receipt);
}

async function readAction(file: string): Promise<unknown> {
  if (file !== "-") return readHandwrittenJson(file);
  return readJsonStream(process.stdin).catch((cause) => {
    throw new ShiinError(Code.invalidInput, `Standard input could not be read as JSON: ${messageOf(cause)}`, { cause });
  });
}

function printReceipt({ decision, matched_rule, reason, origin_profile, posture, rule_trace }: HushSpecReceipt): void {
  const trace = rule_trace.map(
    (entry) => `${entry.outcome.padEnd(6)}${entry.rule_block}: ${printable(entry.reason ?? "")}`,
  );
  const details = Object.entries({
    Rule: matched_rule,
    Reason: reason,
    Origin: origin_profile,
    Posture: posture && `${posture.current}, then ${posture.next}`,
  }).flatMap(([label, value]): [string, string][] => (value ? [[label, printable(value)]] : []));
  printFields([["Decision", colourDecision(decision)], ...details, ["Trace", trace.join("\n")]]);
}
