import type { Program, Programs } from "../program.ts";
import { ARCHIVES } from "./plain/archives.ts";
import { AWK } from "./plain/awk.ts";
import { FILE_PROGRAMS } from "./plain/files.ts";
import { FIND } from "./plain/find.ts";
import { PRINTING } from "./plain/printing.ts";
import { SEARCH } from "./plain/search.ts";
import { SED } from "./plain/sed.ts";
import { TEXT } from "./plain/text.ts";
import { WRAPPERS } from "./plain/wrappers.ts";
import { TOOLS } from "./tools.ts";

function byName(...families: Programs[]): Map<string, Program> {
  const entries = families.flatMap((family) => Object.entries(family));
  return new Map(entries.flatMap(([names, program]) => names.split(" ").map((name) => [name, program] as const)));
}

/** The programs whose descriptions the soundness test checks against what they really do. */
export const BASICS = byName(ARCHIVES, AWK, FILE_PROGRAMS, FIND, PRINTING, SEARCH, SED, TEXT, WRAPPERS);

/** Such programs as curl and mysql bring their own option parser, which is the same on every system. */
const PORTABLE = [...byName(TOOLS)].map(([name, tool]): [string, Program] => [name, { ...tool, permutes: true }]);

const PROGRAMS = new Map([...PORTABLE, ...BASICS]);

/** Whether any tool is known to be safe with this variable set. */
export function isHarmlessToSome(variable: string): boolean {
  return [...PROGRAMS.values()].some(({ harmless }) => harmless?.test(variable));
}

export function findDescription(name: string): Program | undefined {
  const program = PROGRAMS.get(name);
  const unversioned = program ? undefined : PROGRAMS.get(name.replace(/(?<![\d.])-?\d[\d.]*$/, ""));
  return program ?? (unversioned?.kind === "tool" ? unversioned : undefined);
}
