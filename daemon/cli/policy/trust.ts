import { structuredPatch } from "diff";
import type { PolicyDocument } from "../../../proto/policy.ts";
import { printable } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { requireValid } from "../../policy/source.ts";
import { type Trusted, trustedPolicy } from "../../store/trust.ts";
import { askToConfirm } from "../ask.ts";
import { type Here, openHere } from "../here.ts";
import { colour, print } from "../output.ts";
import { readWorkingPolicy, trustPolicy } from "./enrol.ts";
import { printDiagnostics } from "./validate.ts";

export async function trust({ yes = false }): Promise<void> {
  const here = openHere();
  const result = await reviewAndTrust(here, { yes });
  if (result === "declined") process.exitCode = 1;
  const root = printable(here.workspace.project.root);
  print(
    {
      unchanged: `The policy of ${root} is already trusted, and has not changed.`,
      trusted: `Trusted. It governs ${root} from the next action.`,
      declined: "Not trusted; nothing was changed.",
    }[result],
  );
}

/** Shows how the working file differs from the trusted text, and stores it if the operator agrees. */
export async function reviewAndTrust(here: Here, { yes = false }): Promise<"unchanged" | "trusted" | "declined"> {
  const source = await readWorkingPolicy(here);
  printDiagnostics(source.diagnostics);
  requireValid(source);
  const before = trustedPolicy(here.store, here.workspace.project.root);
  const changed = before?.digest !== source.digest;
  if (changed) {
    printChanges(reviewable(before), reviewable(source));
    if (!yes && !(await askToConfirm("Trust this policy?"))) return "declined";
  }
  await trustPolicy(here, source);
  return changed ? "trusted" : "unchanged";
}

function reviewable(policy: Trusted | undefined): string {
  const shown = ({ reference, document, signature }: PolicyDocument) =>
    `\n# ${DOCUMENT_FORMAT.title} document ${reference}${signature ? `, signed: ${JSON.stringify(signature)}` : ""}\n${JSON.stringify(document, null, 2)}\n`;
  return policy ? policy.text + policy.documents.map(shown).join("") : "";
}

export function printChanges(before: string, after: string): void {
  // Past this many edits a diff is slow to find and no easier to read, so the whole new text is shown.
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: 2000 });
  const hunks = patch?.hunks ?? [{ newStart: 1, lines: after.split("\n").map((line) => `+${line}`) }];
  const paint = (line: string) =>
    line.startsWith("+") ? colour.green(line) : line.startsWith("-") ? colour.red(line) : line;
  for (const { newStart, lines } of hunks) {
    const shown = lines
      .filter((line) => !line.startsWith("\\"))
      .map((line) => paint(printable(line.replaceAll("\t", " "))));
    print(colour.dim(`.shiin/policy.toml:${newStart}`), shown.join("\n"), "");
  }
}
