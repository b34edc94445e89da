// A policy file in which git has left conflict markers.
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Source } from "./source.ts";

const MARKER = /^([<|=>])\1{6,}(?: |$)/;

export class PolicyConflict extends ShiinError {
  constructor({ diagnostics }: Source) {
    const { file = "", line = 1 } = diagnostics.find(({ severity }) => severity === "error") ?? {};
    super(Code.policySyntax, `${file}, line ${line}: the file has a merge conflict.`, {
      remedy: "Resolve it and run `shiin trust`, or abort the merge or rebase, which the agent may also do.",
    });
  }
}

/** Our text and their text, if git has left conflict markers in this one. */
export function sidesOf(text: string): string[] {
  const sides = { ours: [] as string[], theirs: [] as string[] };
  // The last marker's character: `<` starts our lines, `|` the common base, `=` theirs, and `>` ends the conflict.
  let part = ">";
  let hasConflict = false;
  for (const line of text.split("\n")) {
    const marker = MARKER.exec(line)?.[1];
    if (marker === "<" || (marker && part !== ">")) {
      part = marker;
      hasConflict = true;
      continue;
    }
    if (part === ">" || part === "<") sides.ours.push(line);
    if (part === ">" || part === "=") sides.theirs.push(line);
  }
  return hasConflict ? [sides.ours.join("\n"), sides.theirs.join("\n")] : [];
}
