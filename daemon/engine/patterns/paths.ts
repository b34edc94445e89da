import { braceExpand, Minimatch } from "minimatch";
import { Recent } from "../../base/recent.ts";
import { checkoutOf, isWithin, type Places, temporaryFolderOf } from "../action.ts";
import { trueNamesOf } from "./spellings.ts";

export const GLOB_OPTIONS = { dot: true, nonegate: true, nocomment: true, noext: true, nobrace: true };
export const GLOB_MAGIC = /[*?[\]\\]/;

/** A glob that matches just this path. Braces have no escape. */
export function escapeGlob(path: string): string {
  return path.replace(/[*?[\]\\]/g, "\\$&");
}

export const WORKTREES = "$WORKTREES/";

type Anchor = (path: string, places: Places) => string | undefined;

// A folder is never pasted into a pattern, where its name could be read as glob syntax.
// It is stripped from the path instead, and the remainder is matched.
const ANCHORS: Record<string, Anchor> = {
  "./": (_, places) => places.root,
  "~/": (_, places) => places.home,
  "$TMPDIR/": temporaryFolderOf,
  [WORKTREES]: (path, places) => (isWithin(path, places.root) ? undefined : checkoutOf(path, places)),
  "$SHIIN_HOME/": (_, places) => places.state,
  "$SHIIN_INSTALL/": (_, places) => places.install,
  "/": () => "/",
};

/** Sets of paths that no glob can spell. Only the built-in protections use them. */
const SETS: Record<string, (path: string, places: Places) => boolean> = {
  $GUARDED: (path, { guarded = [] }) => guarded.some((file) => isWithin(path, file)),
  $PARENTS: (path, { root, home, state, install, guarded = [] }) =>
    [root, home, state, install, ...guarded].some((held) => isWithin(held, path)),
};

interface Entry<Tag> {
  tag: Tag;
  /** Text that every matching path contains: a cheap test to run before the real one. */
  clue: string;
  matches(path: string, places: Places): boolean;
}

interface Matcher extends Omit<Entry<never>, "tag"> {
  /** The segments with no wildcard. */
  literals: string[];
}

/** Policies share those of the built-in protections and of their preset. */
const matchers = new Recent<Matcher[]>(1024);

/**
 * Many path globs, matched at once. A lookup costs about the same however many there are,
 * because each glob is filed under one of its literal segments.
 */
export class PathIndex<Tag> {
  readonly #bySegment = new Map<string, Entry<Tag>[]>();
  readonly #unfiled: Entry<Tag>[] = [];
  readonly #globs: [string, Tag, boolean][] = [];
  #caseless: PathIndex<Tag> | undefined;

  /** A glob with no anchor is relative to the workspace. With `inWorktrees`, that is also the project's other worktrees. */
  add(glob: string, tag: Tag, inWorktrees = false): this {
    this.#globs.push([glob, tag, inWorktrees]);
    const set = SETS[glob.toUpperCase()];
    if (set) this.#unfiled.push({ tag, clue: "", matches: set });
    else for (const matcher of matchersOf(glob, inWorktrees)) this.#file(matcher, tag);
    return this;
  }

  /** The tags of the globs that match a canonical path. May repeat one. */
  match(path: string, places: Places): Tag[] {
    const tags: Tag[] = [];
    const test = (entries: Entry<Tag>[] | undefined) => {
      if (!entries) return;
      for (const entry of entries) if (path.includes(entry.clue) && entry.matches(path, places)) tags.push(entry.tag);
    };
    test(this.#unfiled);
    if (this.#bySegment.size > 0) for (const segment of path.split("/")) test(this.#bySegment.get(segment));
    return tags;
  }

  /** As `match`, on a volume that ignores case. */
  matchCaseless(path: string, places: Places): Tag[] {
    if (!this.#caseless) {
      this.#caseless = new PathIndex();
      for (const [glob, ...rest] of this.#globs) this.#caseless.add(glob.toLowerCase(), ...rest);
    }
    return this.#caseless.match(path.toLowerCase(), lowercased(places));
  }

  #file({ clue, matches, literals }: Matcher, tag: Tag): void {
    const entry = { tag, clue, matches };
    const crowd = (segment: string) => this.#bySegment.get(segment)?.length ?? 0;
    const [key] = literals.toSorted((a, b) => crowd(a) - crowd(b));
    if (key === undefined) this.#unfiled.push(entry);
    else if (crowd(key) === 0) this.#bySegment.set(key, [entry]);
    else this.#bySegment.get(key)?.push(entry);
  }
}

/** One for each alternative of the glob's braces. */
function matchersOf(glob: string, inWorktrees: boolean): Matcher[] {
  const key = `${Number(inWorktrees)}${glob}`;
  const compile = () => braceExpand(glob.normalize("NFC")).map((each) => matcherOf(each, inWorktrees));
  return matchers.get(key) ?? matchers.set(key, compile());
}

function matcherOf(glob: string, inWorktrees: boolean): Matcher {
  const { start, segments } = splitGlob(glob);
  const anchor = inWorktrees && start === "./" ? checkoutOf : (ANCHORS[start] as Anchor);
  const matchesRest = compileGlob(segments);
  return {
    clue: longestLiteral(segments),
    literals: segments.filter((segment) => !GLOB_MAGIC.test(segment)),
    matches(path, places) {
      const base = anchor(path, places);
      return base !== undefined && isWithin(path, base) && matchesRest(path.slice(base === "/" ? 1 : base.length + 1));
    },
  };
}

/** A glob without braces: the anchor that it starts at, such as `~/`, and its segments from there. */
export function splitGlob(glob: string): { start: string; segments: string[] } {
  const prefix = Object.keys(ANCHORS).find((name) => glob.slice(0, name.length).toUpperCase() === name);
  const segments = glob
    .slice(prefix?.length)
    .split("/")
    .filter((segment) => segment !== "" && segment !== ".");
  // People write a folder with a trailing slash to mean all that is in it.
  if (glob.endsWith("/") && segments.at(-1) !== "**") segments.push("**");
  return { start: prefix ?? (glob.startsWith("**") ? "/" : "./"), segments };
}

/** Tests whether a canonical path is in a scope, such as a task's or a grant's. */
export function anyPath(globs: readonly string[]): (path: string, places: Places) => boolean {
  const index = indexOf(globs);
  return (path, places) => trueNamesOf(path, places).some((name) => index.match(name, places).length > 0);
}

export function indexOf(globs: readonly string[]): PathIndex<true> {
  const index = new PathIndex<true>();
  for (const glob of globs) index.add(glob, true);
  return index;
}

/** Matches a path relative to the anchor, which is itself "". `dir/**` matches `dir` too. */
function compileGlob(segments: string[]): (relative: string) => boolean {
  const wholeFolder = segments.at(-1) === "**";
  const stem = (wholeFolder ? segments.slice(0, -1) : segments).join("/");
  if (!GLOB_MAGIC.test(stem))
    return wholeFolder ? (path) => stem === "" || isWithin(path, stem) : (path) => path === stem;
  let globs: Minimatch[] | undefined;
  return (path) => {
    globs ??= (wholeFolder ? [stem, `${stem}/**`] : [stem]).map((glob) => new Minimatch(glob, GLOB_OPTIONS));
    return path !== "" && globs.some((glob) => glob.match(path));
  };
}

export function longestLiteral(segments: string[]): string {
  const runs = segments.flatMap((segment) => (/[[\\]/.test(segment) ? [] : segment.split(/[*?]/)));
  return runs.reduce((longest, run) => (run.length > longest.length ? run : longest), "");
}

function lowercased({ root, home, temp, state, install, guarded = [], worktrees }: Places): Places {
  const lower = (path: string) => path.toLowerCase();
  return {
    root: lower(root),
    home: lower(home),
    temp: temp.map(lower),
    state: lower(state),
    install: lower(install),
    guarded: guarded.map(lower),
    worktrees: worktrees?.map(lower),
  };
}

/** A path that a glob matches only by covering everything under the folder. */
export function anyPathUnder(folder: string): string {
  return `${folder === "/" ? "" : folder}${"/\uFFFD\uFFFD".repeat(8)}`;
}
