import type { Analysis } from "../analysis.ts";
import type { Steps } from "../steps.ts";
import { NUMBER } from "../words.ts";
import { walk } from "./walk.ts";
import { hasWildcard, unescaped, wildcard } from "./wildcard.ts";

export interface Matches {
  /** Spelt as the pattern was, and sorted. */
  words: string[];
  /** False when some may be missing at run time: the line makes or removes them, or shells disagree. */
  isExact: boolean;
  /** The folders where it looked. */
  folders: Set<string>;
}

/** What a pattern matches from the canonical folder `cwd`. `**` is read as zsh does, which covers what bash finds. */
export function* glob(analysis: Analysis, cwd: string, pattern: string): Steps<Matches> {
  const search = new Search(analysis, pattern.startsWith("/") ? "" : `${cwd}/`);
  const segments = pattern.split("/");
  const first = segments.findIndex(isPattern);
  let words = [""];
  for (const [index, segment] of segments.entries()) {
    const slash = index < segments.length - 1 ? "/" : "";
    const next: string[] = [];
    for (const word of words) {
      if (!isPattern(segment)) next.push(word + unescaped(segment) + slash);
      else if (!analysis.budget.mustStopWalking()) yield* search.extend(word, segment, slash, next);
    }
    words = index > first ? yield* search.existing(next) : next;
  }
  return { words: [...new Set(words)].sort(), isExact: search.isExact, folders: search.folders };
}

function isPattern(segment: string): boolean {
  return hasWildcard(segment) || segment.includes(NUMBER);
}

class Search {
  isExact = true;
  readonly folders = new Set<string>();
  readonly #analysis: Analysis;
  readonly #base: string;

  constructor(analysis: Analysis, base: string) {
    this.#analysis = analysis;
    this.#base = base;
  }

  *extend(word: string, segment: string, slash: string, into: string[]): Steps {
    const { view } = this.#analysis;
    const isDeep = slash !== "" && /^\*{2,3}$/.test(segment);
    const showsHidden = /^\\?\./.test(segment);
    const matches = wildcard(segment);
    // Before 5.2, bash let `.*` match these too.
    const dots = showsHidden ? [".", ".."].filter(matches) : [];
    if (isDeep || dots.length > 0) this.isExact = false;
    into.push(...dots.map((name) => word + name + slash), ...(isDeep ? [word] : []));
    for (const spot of view.resolve(`${this.#base}${word}.`, true)) {
      if (spot.unsure || spot.kind === "other") this.#analysis.collector.markUnfinished("a pattern cannot be followed");
      if (spot.kind !== "folder") continue;
      this.folders.add(spot.path);
      const admits = ({ name }: { name: string }) => (showsHidden || !name.startsWith(".")) && matches(name);
      const sweep = { admits, follow: segment === "***", maxDepth: isDeep ? undefined : 1 };
      yield* walk(this.#analysis, spot.path, sweep, ({ relative, path, kind }) => {
        if (slash && !(kind === "folder" || (kind === "link" && this.#leadsToFolder(path)))) return;
        if (view.version > 0 && !view.isSettled(path)) this.isExact = false;
        into.push(word + relative + slash);
      });
    }
  }

  *existing(words: string[]): Steps<string[]> {
    const kept: string[] = [];
    for (const word of words) {
      this.#analysis.budget.spend("path");
      const spots = this.#analysis.view.resolve(this.#base + word, false);
      const there = spots.filter(({ kind, unsure }) => unsure || (word.endsWith("/") ? kind === "folder" : kind));
      if (there.length > 0) kept.push(word);
      if (there.length > 0 && there.length < spots.length) this.isExact = false;
      yield;
    }
    return kept;
  }

  #leadsToFolder(link: string): boolean {
    const spots = this.#analysis.view.resolve(link, true);
    if (spots.length > 1) this.isExact = false;
    return spots.some((spot) => spot.kind === "folder" || spot.kind === "other");
  }
}
