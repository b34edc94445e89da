// A walk for a sweep that reads, lists, or deletes what a build remakes. Its result does not grow with the number of files.
//
// A pattern tells two paths apart only by a name that it spells. So below the nearest folder with such a telling name,
// all files with other names get the same decision, and one path, `folder/**/*`, stands for them.
import { diskFor } from "../../base/bytes.ts";
import type { Kind } from "../../base/disk.ts";
import { isUnreachable } from "../../base/paths.ts";
import type { TellingNames } from "../../engine/patterns/telling.ts";
import type { Analysis } from "../analysis.ts";
import { SecretFinder } from "../secrets/files.ts";
import { secretKindOf } from "../secrets/names.ts";
import type { Steps } from "../steps.ts";
import { type Listing, listingOf } from "./listings.ts";
import { childOf, type ResolvedPath } from "./view.ts";
import { childEntry, followed, isAncestor, type Sweep, topEntry, type WalkEntry } from "./walk.ts";

/** What ends the path that stands for a folder's other files. */
export const THE_REST = "/**/*";

/** An action's first paths are all reported, so that the log of a small sweep names its files. */
const REPORTED_IN_FULL = 500;
const MAX_ENTRIES = 3_000_000;
const ENTRIES_PER_STEP = 128;
const NOTHING: Listing = { others: [], files: "", size: 0, hidden: [] };

/** A folder and all below it, down to the next folder with a telling name. */
interface Region {
  top: WalkEntry;
  isReported?: boolean;
}

interface Folder {
  found: WalkEntry;
  parent?: Folder;
  region: Region;
  /** A pattern tells everything below it apart. */
  isDense: boolean;
}

export class Skim {
  readonly #waiting: Folder[] = [];
  #telling: TellingNames | undefined;
  #finder: SecretFinder | undefined;

  /** `wanted` is what the sweep touches. `report` gets each path that must be decided. */
  constructor(
    readonly analysis: Analysis,
    readonly root: ResolvedPath,
    readonly sweep: Sweep,
    readonly wanted: "files" | "folders" | "everything",
    readonly tellingNames: () => TellingNames,
    readonly report: (spot: ResolvedPath, isSecret: boolean) => void,
  ) {}

  *run(): Steps {
    const { budget, collector, skimmed } = this.analysis;
    const top = topEntry(this.root.path);
    this.#waiting.push({ found: top, region: { top }, isDense: false });
    for (let folder = this.#waiting.pop(); folder; folder = this.#waiting.pop()) {
      if (folder.found.depth >= (this.sweep.maxDepth ?? Number.POSITIVE_INFINITY)) continue;
      if (skimmed.entries > MAX_ENTRIES || budget.mustSkipFound()) {
        collector.markUnfinished("it reaches more files than could be examined");
        break;
      }
      yield* this.#enter(folder);
      yield;
    }
  }

  *#enter(folder: Folder): Steps {
    const { view, collector, skimmed } = this.analysis;
    const { path } = folder.found;
    if (isUnreachable(path)) collector.markUnfinished("a folder's name is too long");
    const listed = yield* listingOf(path);
    if (!listed && diskFor(path, view.disk).isWithheld(path)) view.withheld = path.toWellFormed();
    const listing = listed ?? NOTHING;
    if (listed) view.hiddenNames.set(path, listed.hidden);
    skimmed.entries += listing.size;
    // It may be another project, whose policy is found from the paths that are reported.
    if (listing.hidden.includes(".git") || listing.hidden.includes(".shiin")) folder.region = { top: folder.found };

    if (!this.#telling && skimmed.reported + listing.size > REPORTED_IN_FULL) this.#startThinning(folder);
    const chosen = this.#telling && !folder.isDense ? yield* choose(listing, this.#telling) : undefined;
    let seen = 0;
    for (const { name, kind } of listing.others) {
      const isFollowed = kind === "link" && this.sweep.follow === true;
      this.#meet(
        folder,
        name,
        kind,
        !chosen ||
          isFollowed ||
          chosen.others.includes(name) ||
          (kind !== "folder" && secretKindOf(name) !== undefined),
      );
      if (++seen % ENTRIES_PER_STEP === 0) yield;
    }
    for (const { name, kind } of view.madeIn(path)) this.#meet(folder, name, kind, true);
    if (this.wanted === "folders") return;

    for (const name of chosen?.files ?? namesIn(listing)) {
      const isSpelt = !chosen || this.#telling?.has(name) === true;
      this.#meet(folder, name, "file", isSpelt, true);
      if (++seen % ENTRIES_PER_STEP === 0) yield;
    }
    if (!chosen || folder.region.isReported) return;
    const special = new Set(chosen.files);
    for (const name of namesIn(listing)) {
      if (!special.has(name)) this.#meet(folder, name, "file", false);
      if (folder.region.isReported) return;
      if (++seen % ENTRIES_PER_STEP === 0) yield;
    }
  }

  /** Until now every folder was a region of its own, and none was asked whether it is dense. */
  #startThinning(current: Folder): void {
    const telling = this.tellingNames();
    this.#telling = telling;
    for (const folder of [current, ...this.#waiting]) {
      const names = `${folder.found.path}/${this.#spotOf(folder.found).spelt}`.split("/");
      folder.isDense = names.some((name) => telling.isDense(name));
    }
  }

  #meet(folder: Folder, name: string, kind: Kind, isTelling: boolean, mayBeSecret = false): void {
    const child = childEntry(folder.found, name, kind);
    const isFollowed = kind === "link" && this.sweep.follow;
    for (const found of isFollowed ? followed(this.analysis, child) : [child]) {
      if ((found.kind === "link" && this.wanted !== "everything") || this.sweep.admits?.(found) === false) continue;
      const isFolder = found.kind === "folder";
      if (isFolder && !isAncestor(found.path, folder)) {
        const names = isTelling && this.#telling ? [name, ...(isFollowed ? found.path.split("/") : [])] : [];
        const isDense = folder.isDense || names.some((each) => this.#telling?.isDense(each));
        this.#waiting.push({ found, parent: folder, region: isTelling ? { top: found } : folder.region, isDense });
      }
      const isWanted = isFolder
        ? this.wanted !== "files" && found.depth !== this.sweep.maxDepth
        : this.wanted !== "folders";
      if (!isWanted) {
        if (isFolder && isFollowed) this.report(this.#spotOf(found), false);
        continue;
      }
      // A reported path is examined later, unless its name cannot be spelt.
      const isSecret = mayBeSecret && (!isTelling || !found.path.isWellFormed()) && this.#isSecret(found.path);
      if (isTelling || isSecret) {
        this.analysis.skimmed.reported++;
        this.report(this.#spotOf(found), isSecret);
      } else this.#reportRest(folder.region, found.kind);
    }
  }

  #reportRest(region: Region, kind: Kind): void {
    if (region.isReported) return;
    region.isReported = true;
    const { path, spelt, caseless } = this.#spotOf(region.top);
    const restOf = (folder: string) => (folder === "/" ? "" : folder) + THE_REST;
    this.report({ path: restOf(path), spelt: restOf(spelt), kind, caseless }, false);
  }

  #isSecret(path: string): boolean {
    const { places, view } = this.analysis;
    if (!path.isWellFormed()) return new SecretFinder(places.root, diskFor(path, view.disk)).isSecretByItself(path);
    this.#finder ??= new SecretFinder(places.root, view.disk);
    return this.#finder.isSweptSecret(path);
  }

  #spotOf({ path, relative, kind }: WalkEntry): ResolvedPath {
    const { spelt, caseless } = this.root;
    return {
      path: path.toWellFormed(),
      kind,
      spelt: relative ? childOf(spelt, relative).toWellFormed() : spelt,
      caseless,
    };
  }
}

function* namesIn({ files }: Listing): Generator<string> {
  for (let start = 0; start < files.length; ) {
    const slash = files.indexOf("/", start);
    const end = slash < 0 ? files.length : slash;
    yield files.slice(start, end);
    start = end + 1;
  }
}

/** The names that a pattern spells, and the files that their content could make secret. */
function* choose(listing: Listing, telling: TellingNames): Steps<NonNullable<Listing["chosen"]>> {
  if (listing.chosen?.by === telling) return listing.chosen;
  const chosen = { by: telling, files: [] as string[], others: [] as string[] };
  let seen = 0;
  for (const name of namesIn(listing)) {
    if (telling.has(name) || secretKindOf(name) !== undefined) chosen.files.push(name);
    if (++seen % ENTRIES_PER_STEP === 0) yield;
  }
  for (const { name } of listing.others) {
    if (telling.has(name)) chosen.others.push(name);
    if (++seen % ENTRIES_PER_STEP === 0) yield;
  }
  listing.chosen = chosen;
  return chosen;
}
