// Narrowing a search for a host that hands ripgrep one glob. The gate decides the result again, so a mistake here can
// refuse a search, and cannot let one through.
import { braceExpand } from "minimatch";
import type { SkippedPaths } from "../gate/proposal.ts";

const EVERYTHING = /^(?:\*\*\/)?\*{1,2}$|^$/;
/** The folders, and a last name that has no bracket, escape or range, and few wildcards. */
const PARTS = /^(?<folders>.*\/)?(?<name>(?:[^/{}[\]\\]|\{[^/{}[\]\\]*\})+)$/s;
const MAX_WILDCARDS = 3;
const MAX_LENGTH = 5000;
const MAX_OWN_LENGTH = 200;
const MAX_OWN_NAMES = 32;

export function skippingGlob(globs: string[]): string {
  return `!${either(globs)}`;
}

/** A glob for what the agent's `own` matches, less what is skipped. Undefined if no one glob can say that. */
export function narrowedGlob(own: string, { globs, hasFolders }: SkippedPaths): string | undefined {
  if (EVERYTHING.test(own)) return skippingGlob(globs);
  if (own.startsWith("!")) {
    const body = own.slice(1).replace(/\/$/, "");
    const anchor = body.includes("/") ? "" : "**/";
    const alternatives = /^[^{]*(\{[^{}]*\}[^{]*)?$/.test(body) && !body.includes("..") ? braceExpand(body) : undefined;
    return alternatives && skippingGlob([...alternatives.map((each) => anchor + each.replace(/^\//, "")), ...globs]);
  }
  if (hasFolders || own.length > MAX_OWN_LENGTH || own.includes("..") || own.split(",").length > MAX_OWN_NAMES / 2)
    return undefined;
  const { folders = "**/", name = "" } = PARTS.exec(own.replace(/\/\*\*$/, "/**/*"))?.groups ?? {};
  const patterns = braceExpand(name).map((each) => each.replace(/\*+/g, "*"));
  if (patterns.length > MAX_OWN_NAMES || patterns.some((each) => each.split(/[*?]/).length > MAX_WILDCARDS + 1))
    return undefined;
  // A glob that selects cannot also leave out a path, so files of these names are left out of every folder.
  const names = [...new Set(globs.map((glob) => glob.slice(glob.lastIndexOf("/") + 1).replace(/[*?].*/, "*")))];
  if (names.join().length > MAX_LENGTH / 10) return undefined;
  const kept = [...new Set(patterns.flatMap((pattern) => [...otherThan(names, pattern, "")]))].filter(Boolean);
  const glob = folders + either(kept);
  return kept.length > 0 && glob.length <= MAX_LENGTH ? glob : undefined;
}

/** Patterns for the names that match `start` and then `pattern`, unless one of `names` follows `start`. */
function* otherThan(names: string[], pattern: string, start: string): Generator<string> {
  if (names.includes("*")) return;
  const [head, rest] = [pattern[0], pattern.slice(1)];
  const after = (char: string) => names.flatMap((name) => (name[0] === char ? name.slice(1) : []));
  if (names.length === 0 || head === undefined) {
    if (!names.includes("")) yield start + pattern;
  } else if (head === "*" || head === "?") {
    if (head === "*") yield* otherThan(names, rest, start);
    const next = head === "*" ? pattern : rest;
    const firsts = [...new Set(names.flatMap((name) => name[0] ?? []))].join("");
    // To ripgrep a bracket matches a slash too. A dash is literal only at its end.
    yield `${start}[!${firsts.replace("-", "")}/${firsts.includes("-") ? "-" : ""}]${next}`;
    for (const char of firsts) yield* otherThan(after(char), next, start + char);
  } else yield* otherThan(after(head), rest, start + head);
}

function either(globs: string[]): string {
  return globs.length === 1 ? `${globs[0]}` : `{${globs.join(",")}}`;
}
