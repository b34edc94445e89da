// Which files ripgrep and fd leave out. Where their versions differ, a file counts as searched.
import { dirname } from "node:path";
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
}

/** The rules of one ignore file. Those of a lower rank come first, however far up they are. */
interface Layer {
  folder: string;
  rank: number;
  rules: Rule[];
}

const IGNORE_FILES = [".ignore", ".gitignore", ".git/info/exclude"];
const GIT_RANK = 2;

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
  const rules = globs.map(({ pattern, caseless }) => rulesOf(pattern, caseless));
  return rules.every((some) => some !== undefined) ? rules.flat() : undefined;
}

function typeMatcher(types: string[]): Matcher | undefined {
  if (types.length === 0) return undefined;
  const matchers = types.flatMap((type) => (FILE_TYPES.get(type) ?? "*").split(" ")).map((glob) => wildcard(glob));
  return (name) => matchers.some((matches) => matches(name));
}

function rulesOf(line: string, caseless = false): Rule[] | undefined {
  const text = line.endsWith("\\ ") ? line : line.trimEnd();
  if (text === "" || text.startsWith("#")) return [];
  const negated = text.startsWith("!");
  const body = text.slice(Number(negated));
  const patterns = expandShellBraces(body.replace(/\/$/, "").replace(/\{([^{},]*)\}/g, "$1"));
  return patterns?.map((pattern) => {
    const names = pattern
      .replace(/^\//, "")
      .replace(/\/\*\*$/, "/**/*")
      .split("/");
    const segments = names.map((name) => (name === "**" && names.length > 1 ? undefined : wildcard(name, caseless)));
    return { segments, anchored: body.slice(0, -1).includes("/"), negated, folderOnly: body.endsWith("/") };
  });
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

class IgnoreFiles {
  readonly #view: View;
  readonly #root: string;
  readonly #names: string[];
  readonly #byFolder = new Map<string, { layers: Layer[]; inRepository: boolean }>();

  constructor(view: View, root: string, names: string[]) {
    this.#view = view;
    this.#root = root;
    this.#names = names;
  }

  ruleFor(found: WalkEntry): Rule | undefined {
    const path = childOf(this.#root, found.relative);
    for (const { folder, rules } of this.#at(dirname(path)).layers) {
      const rule = lastMatch(rules, path.slice(childOf(folder, "").length), found);
      if (rule) return rule;
    }
    return undefined;
  }

  #at(folder: string): { layers: Layer[]; inRepository: boolean } {
    const known = this.#byFolder.get(folder);
    if (known) return known;
    const above = folder === "/" ? { layers: [], inRepository: false } : this.#at(dirname(folder));
    const isTop = this.#view.disk.kind(childOf(folder, ".git")) !== undefined;
    const inRepository = isTop || above.inRepository;
    const own = this.#names
      .slice(0, isTop ? undefined : GIT_RANK + Number(inRepository))
      .map((name, rank) => ({ folder, rank, rules: this.#rulesIn(folder, name) }))
      .filter((layer) => layer.rules.length > 0);
    const inherited = above.layers.filter((layer) => !isTop || layer.rank < GIT_RANK);
    const here = { layers: [...own, ...inherited].sort((one, other) => one.rank - other.rank), inRepository };
    this.#byFolder.set(folder, here);
    return here;
  }

  #rulesIn(folder: string, name: string): Rule[] {
    const lines = this.#view.disk.text(childOf(folder, name))?.split("\n") ?? [];
    // ripgrep stops reading at the first line that is not UTF-8.
    const end = lines.findIndex((line) => line.includes("\ufffd"));
    const rules = lines.slice(0, end < 0 ? undefined : end).flatMap((line) => rulesOf(line) ?? []);
    if (folder.length >= this.#root.length) return rules;
    // Some versions misplace the anchor of a rule from above the searched folder, so none is relied on.
    return rules.filter((rule) => !rule.anchored || rule.negated).map((rule) => ({ ...rule, anchored: false }));
  }
}
