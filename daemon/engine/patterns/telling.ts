import { braceExpand, Minimatch } from "minimatch";
import { GLOB_MAGIC, GLOB_OPTIONS, longestLiteral, splitGlob } from "./paths.ts";

/**
 * The names by which some globs can tell a path from the others in its folder: the last name that each one spells.
 * Case and Unicode form are ignored, as a volume may ignore them.
 */
export class TellingNames {
  readonly #last = new NameSet();
  readonly #dense = new NameSet();

  /**
   * `names` are telling as they stand, such as those on the way to the folders that globs are anchored to.
   * `aliases` are the other paths that symlinks give to a folder.
   */
  constructor(globs: readonly string[], names: readonly string[], aliases: { names: string[]; of: string }[]) {
    for (const name of names) this.#last.addLiteral(name);
    for (const glob of globs.flatMap((each) => braceExpand(each))) {
      const spelt = splitGlob(glob).segments.filter((segment) => segment !== "**");
      const last = spelt.at(-1);
      const folder = last === "*" ? spelt.findLast((segment) => segment !== "*") : undefined;
      if (last !== undefined) this.#last.add(folder ?? last);
      if (folder !== undefined) this.#dense.add(folder);
    }
    for (const { names, of } of aliases) if (names.some((name) => this.isDense(name))) this.#dense.addLiteral(of);
  }

  has(name: string): boolean {
    return this.#last.has(name);
  }

  /** Whether every name is telling below a folder of this name, as below `vault` for `vault/*`. */
  isDense(name: string): boolean {
    return this.#dense.has(name);
  }
}

class NameSet {
  readonly #literal = new Set<string>();
  readonly #wild = new Map<string, { glob: Minimatch; clue: string }>();

  addLiteral(name: string): void {
    this.#literal.add(fold(name));
  }

  add(segment: string): void {
    if (!GLOB_MAGIC.test(segment)) this.addLiteral(segment);
    else {
      const glob = new Minimatch(segment.normalize(), { ...GLOB_OPTIONS, nocase: true });
      this.#wild.set(segment, { glob, clue: fold(longestLiteral([segment])) });
    }
  }

  has(name: string): boolean {
    const folded = fold(name);
    if (this.#literal.has(folded)) return true;
    for (const { glob, clue } of this.#wild.values()) {
      if (folded.includes(clue) && glob.match(name.toWellFormed().normalize())) return true;
    }
    return false;
  }
}

function fold(name: string): string {
  return name.toWellFormed().normalize().toLowerCase();
}
