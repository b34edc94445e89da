// Which files ripgrep and fd leave out. Where their versions differ, a file counts as searched.
import { dirname } from "node:path";
import { diskFor } from "../../base/bytes.ts";
import { expandShellBraces } from "./braces.ts";
import { FILE_TYPES } from "./types.ts";
import { childOf, type View } from "./view.ts";
import type { WalkEntry } from "./walk.ts";
import { type Matcher, wildcard } from "./wildcard.ts";

export interface SearchFilters {
  /** As `-g` takes them: the last that matches decides, and `!` excludes. */
  globs?: { pattern: string; caseless?: boolean }[];
  types?: string[];
  hidden?: boolean;
  /** Ignore files do not apply. */
  ignored?: boolean;
  /** The program's own ignore file, which comes first. */
  ownIgnoreFile: ".rgignore" | ".fdignore";
}

/** A line of an ignore file. A missing segment is `**`. */
interface Rule {
  segments: (Matcher | undefined)[];
  anchored: boolean;
  negated: boolean;
  folderOnly: boolean;
  /** Each is among `cluesIn` of every path that it matches. */
  clues: string[];
}

/** The rules of one ignore file. Those of a lower rank come first, however far up they are. */
interface Layer {
  folder: string;
  rank: number;
  rules: RuleIndex;
}

/** What applies in one folder. */
interface Layers {
  layers: Layer[];
  inRepository: boolean;
}

const IGNORE_FILES = [".ignore", ".gitignore", ".git/info/exclude"];
const GIT_RANK = 2;
const INDEXED_FROM = 64;
const CLUE_LENGTH = 12;
const BRACKET = /\[[!^]?\]?[^\]]{0,256}\]/g;

/**
 * The filter for a search of the canonical folder `root`. `prefixes` are the ways in which that folder may be
 * spelt for globs, each empty or ending in a slash.
 */
export function searchFilter(view: View, root: string, prefixes: string[], filters: SearchFilters) {
  const files = [filters.ownIgnoreFile, ...IGNORE_FILES];
  // An ignore file that the line changes could let anything through, hidden files included.
  const isStale = [...files, ".git", "exclude"].some((name) => view.touchedNames.has(name));
  const ignores = filters.ignored || isStale ? undefined : new IgnoreFiles(view, root, files);
  const globs = globRules(filters.globs ?? []);
  const hasType = typeMatcher(filters.types ?? []);
  return (found: WalkEntry): boolean => {
    const isFolder = found.kind === "folder";
    if (!globs) return true;
    if (globs.length > 0) {
      const verdicts = prefixes.map((prefix) => lastMatch(globs, prefix + found.relative, found));
      if (verdicts.some((rule) => rule && !rule.negated)) return true;
      if (verdicts.every(Boolean) || (!isFolder && globs.some((rule) => !rule.negated))) return false;
    }
    const rule = ignores?.ruleFor(found);
    if (rule && !rule.negated) return false;
    if (hasType && !isFolder) return hasType(found.name);
    return rule !== undefined || isStale || filters.hidden === true || !found.name.startsWith(".");
  };
}

function globRules(globs: NonNullable<SearchFilters["globs"]>): Rule[] | undefined {
  const rules = globs.map(({ pattern, caseless }) => rulesOf(pattern, "selects", caseless));
  return rules.every((some) => some !== undefined) ? rules.flat() : undefined;
}

function typeMatcher(types: string[]): Matcher | undefined {
  if (types.length === 0) return undefined;
  const matchers = types.flatMap((type) => (FILE_TYPES.get(type) ?? "*").split(" ")).map((glob) => wildcard(glob));
  return (name) => matchers.some((matches) => matches(name));
}

/** `plainly` is what a line with no `!` does to the files that it matches. */
function rulesOf(line: string, plainly: "selects" | "ignores", caseless = false): Rule[] | undefined {
  const text = line.endsWith("\\ ") ? line : line.trimEnd();
  if (text === "" || text.startsWith("#")) return [];
  const negated = text.startsWith("!");
  const selects = negated === (plainly === "ignores");
  const body = text.slice(Number(negated));
  const patterns = expandShellBraces(body.replace(/\/$/, "").replace(/\{([^{},]*)\}/g, "$1"));
  return patterns?.map((pattern) => {
    const all = namesOf(pattern.replace(/^\//, "").replace(/\/\*\*$/, "/**/*"));
    // A bracket can match a slash, and so reach into other folders. Of such a rule, only the end is relied on.
    const isLoose = selects && all.some((name) => afterSlashes(name) !== name);
    const names = isLoose ? [afterSlashes(all.at(-1) ?? "")] : all;
    const segments = names.map((name) =>
      name === "**" && names.length > 1 ? undefined : nameMatcher(name, selects, caseless),
    );
    const anchored = !isLoose && body.slice(0, -1).includes("/");
    return { segments, anchored, negated, folderOnly: body.endsWith("/"), clues: names.flatMap(cluesOfPattern) };
  });
}

/** To ripgrep, `?` and a bracket match a byte, not a character. Either reading selects a file; only both leave it out. */
function nameMatcher(pattern: string, selects: boolean, caseless: boolean): Matcher {
  const byCharacter = wildcard(pattern, caseless);
  if (!/[?[]/.test(pattern)) return byCharacter;
  const asBytes = (text: string) => Buffer.from(text).toString("latin1");
  const byByte = wildcard(asBytes(pattern), caseless);
  return (name) => {
    if (!/[^ -~]/.test(name)) return byCharacter(name);
    return selects ? byCharacter(name) || byByte(asBytes(name)) : byCharacter(name) && byByte(asBytes(name));
  };
}

/** A slash in a bracket parts nothing. */
function namesOf(pattern: string): string[] {
  if (!pattern.includes("[")) return pattern.split("/");
  const hidden = pattern.replace(BRACKET, (bracket) => bracket.replaceAll("/", "\0"));
  return hidden.split("/").map((name) => name.replaceAll("\0", "/"));
}

/** The name with `*` in place of all up to its last bracket that matches a slash. */
function afterSlashes(name: string): string {
  const last = name.includes("[") && [...name.matchAll(BRACKET)].findLast(([bracket]) => wildcard(bracket)("/"));
  return last ? `*${name.slice(last.index + last[0].length)}` : name;
}

function lastMatch(rules: Rule[], relative: string, found: WalkEntry): Rule | undefined {
  return rules.findLast((rule) => fitsName(rule, found) && (!rule.anchored || fitsPath(rule, relative)));
}

function fitsName(rule: Rule, { name, kind }: WalkEntry): boolean {
  return (!rule.folderOnly || kind === "folder") && rule.segments.at(-1)?.(name) !== false;
}

function fitsPath({ segments }: Rule, relative: string): boolean {
  const names = relative.split("/");
  // reached[n]: the segments so far can match the first n names.
  let reached = [true, ...names.map(() => false)];
  for (const segment of segments) {
    const before = reached;
    const first = before.indexOf(true);
    if (first < 0) return false;
    reached = before.map((_, n) => (segment ? before[n - 1] === true && segment(names[n - 1] ?? "") : n >= first));
  }
  return reached.at(-1) === true;
}

/** A name itself, its ending, and its beginnings. */
function cluesIn(name: string): string[] {
  const clues = [name, `*${name.slice(name.lastIndexOf("."))}`];
  for (let length = Math.min(name.length, CLUE_LENGTH); length > 0; length--) clues.push(`${name.slice(0, length)}*`);
  return clues;
}

function cluesOfPattern(pattern: string): string[] {
  if (/^[\w.@+ -]+$/.test(pattern)) return [pattern];
  const start = /^[\w.-]+/.exec(pattern)?.[0].slice(0, CLUE_LENGTH);
  const ending = /\.[\w-]+$/.exec(pattern)?.[0];
  return [...(start ? [`${start}*`] : []), ...(ending ? [`*${ending}`] : [])];
}

/** The rules of one file. Each of many is filed under its rarest clue, so that a path meets few of them. */
class RuleIndex {
  readonly #rules: Rule[];
  readonly #byClue = new Map<string, number[]>();
  readonly #unfiled: number[] = [];

  constructor(rules: Rule[]) {
    this.#rules = rules;
    if (rules.length < INDEXED_FROM) return;
    const crowd = (clue: string) => this.#byClue.get(clue)?.length ?? 0;
    rules.forEach(({ clues }, index) => {
      const [clue] = clues.toSorted((one, other) => crowd(one) - crowd(other));
      if (clue === undefined) this.#unfiled.push(index);
      else if (!this.#byClue.get(clue)?.push(index)) this.#byClue.set(clue, [index]);
    });
  }

  get isEmpty(): boolean {
    return this.#rules.length === 0;
  }

  lastMatch(relative: string, found: WalkEntry): Rule | undefined {
    if (this.#rules.length < INDEXED_FROM) return lastMatch(this.#rules, relative, found);
    const indexes = [...this.#unfiled];
    for (const name of relative.split("/"))
      for (const clue of cluesIn(name)) indexes.push(...(this.#byClue.get(clue) ?? []));
    const rules = indexes.sort((one, other) => one - other).map((index) => this.#rules[index] as Rule);
    return lastMatch(rules, relative, found);
  }
}

class IgnoreFiles {
  readonly #view: View;
  readonly #root: string;
  readonly #names: string[];
  readonly #byFolder = new Map<string, Layers>();

  constructor(view: View, root: string, names: string[]) {
    this.#view = view;
    this.#root = root;
    this.#names = names;
  }

  ruleFor(found: WalkEntry): Rule | undefined {
    const path = childOf(this.#root, found.relative);
    for (const { folder, rules } of this.#at(dirname(path)).layers) {
      const rule = rules.lastMatch(path.slice(childOf(folder, "").length), found);
      if (rule) return rule;
    }
    return undefined;
  }

  #at(folder: string): Layers {
    const known = this.#byFolder.get(folder);
    if (known) return known;
    const above = folder === "/" ? { layers: [], inRepository: false } : this.#at(dirname(folder));
    const hidden = this.#view.hiddenNames.get(folder);
    if (hidden?.length === 0) return this.#remember(folder, above);
    const mayHave = (name: string) => hidden?.includes(name.split("/")[0] as string) ?? true;
    const isTop = mayHave(".git") && diskFor(folder, this.#view.disk).kind(childOf(folder, ".git")) !== undefined;
    const inRepository = isTop || above.inRepository;
    const own = this.#names
      .slice(0, isTop ? undefined : GIT_RANK + Number(inRepository))
      .map((name, rank) => ({ folder, rank, rules: new RuleIndex(mayHave(name) ? this.#rulesIn(folder, name) : []) }))
      .filter((layer) => !layer.rules.isEmpty);
    const inherited = above.layers.filter((layer) => !isTop || layer.rank < GIT_RANK);
    const here = { layers: [...own, ...inherited].sort((one, other) => one.rank - other.rank), inRepository };
    return this.#remember(folder, here);
  }

  #remember(folder: string, here: Layers): Layers {
    this.#byFolder.set(folder, here);
    return here;
  }

  #rulesIn(folder: string, name: string): Rule[] {
    const lines = diskFor(folder, this.#view.disk).text(childOf(folder, name))?.split("\n") ?? [];
    // ripgrep stops reading at the first line that is not UTF-8.
    const end = lines.findIndex((line) => line.includes("\ufffd"));
    const rules = lines.slice(0, end < 0 ? undefined : end).flatMap((line) => rulesOf(line, "ignores") ?? []);
    if (folder.length >= this.#root.length) return rules;
    // Some versions misplace the anchor of a rule from above the searched folder, so none is relied on.
    return rules
      .filter((rule) => !rule.anchored || rule.negated)
      .map((rule) => ({ ...rule, anchored: false, clues: rule.anchored ? [] : rule.clues }));
  }
}
