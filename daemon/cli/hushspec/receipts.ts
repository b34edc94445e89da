import { Code, ShiinError } from "../../../proto/codes.ts";
import type { HushSpecReceipt } from "../../../proto/hushspec.ts";
import { attempt } from "../../base/disk.ts";
import { readText } from "../../base/files.ts";
import { printable } from "../../base/text.ts";
import { receiptFiles, receiptFolder } from "../../extensions/hushspec/receipt-files.ts";
import { openHere } from "../here.ts";
import { colourDecision, print, printJson } from "../output.ts";

export function listReceipts(count: string, { json = false }): void {
  if (!/^[1-9]\d*$/.test(count)) throw new ShiinError(Code.invalidInput, "The count must be a whole number above 0.");
  const { project } = openHere({ create: false }).workspace;
  let receipts: HushSpecReceipt[] = [];
  for (const file of receiptFiles(project)) {
    const wanted = Number(count) - receipts.length;
    if (wanted <= 0) break;
    // A full disk can leave a line cut short.
    const lines = readText(file).trimEnd().split("\n").slice(-wanted);
    receipts = [...lines.flatMap((line) => attempt(() => JSON.parse(line) as HushSpecReceipt) ?? []), ...receipts];
  }
  if (json) printJson(receipts);
  else if (receipts.length === 0) print(`There is no receipt in ${receiptFolder(project)}.`);
  else print(...receipts.map(describe));
}

function describe({ timestamp, decision, enforcement, action, matched_rule, policy }: HushSpecReceipt): string {
  const facts = [action.type, action.target, matched_rule, `[${policy.name ?? policy.content_hash.slice(0, 19)}]`];
  const said = `${colourDecision(decision, decision.padEnd(5))} ${enforcement.outcome.padEnd(11)}`;
  return `${timestamp}  ${said}  ${printable(facts.filter(Boolean).join("  "))}`;
}
