// The disk as a command may find it: what is there now, and whatever earlier commands of the line may have made of it.
import { basename, dirname, resolve } from "node:path";
import type { Disk, Kind } from "../../base/disk.ts";
import { isUnreachable, MAX_LINKS, PER_PROCESS, UNDECODABLE } from "../../base/paths.ts";
import { isWithin } from "../../engine/action.ts";
import { unmarked } from "../words.ts";

/** One thing that may be at a path. Without `kind`, nothing. */
export interface PathEntry {
  kind?: Kind;
  target?: string;
}

/** One place where a path may lead. */
export interface ResolvedPath {
  /** Canonical, in the disk's own spelling. */
  path: string;
  kind?: Kind;
  /** Absolute and without `..`, but with its links unresolved. */
  spelt: string;
  caseless: boolean;
  /** Why `path` may not be where the agent's process would end up. */
  unsure?: string;
}

interface Trail {
  at: string;
  kind?: Kind;
  /** The deepest path on the way that exists now. */
  real: string;
  /** Names still to take, last first. */
  rest: string[];
  links: number;
}

const MAX_SPOTS = 32;
const PROCESS_LINK = /^\/(?:dev\/(?:fd\/[^/]+|std\w+)\/|proc\/.*\/(?:cwd|root|exe|fd|map_files)(?:\/|$))/;

export function childOf(folder: string, name: string): string {
  return folder === "/" ? `/${name}` : `${folder}/${name}`;
}

/** Changes only add possibilities, since any command may fail or be skipped. */
export class View {
  readonly disk: Disk;
  /** Rises whenever a path gains a possibility. */
  version = 0;
  /** Rises whenever a path may have become a link. */
  links = 0;
  /** The base names of what the line may write, make or remove. */
  readonly touchedNames = new Set<string>();
  /** A folder that looked empty only because it could not be listed. */
  withheld: string | undefined;
  /** For the folders that a skim has listed, their names that start with a dot, in lower case. */
  readonly hiddenNames = new Map<string, string[]>();
  readonly #real = new Map<string, PathEntry>();
  readonly #caseless = new Map<string, boolean>();
  readonly #made = new Map<string, Map<string, PathEntry[]>>();
  readonly #assumed = new Map<string, { name: string; kind: Kind }[]>();
  /** Canonical folders that exist now. */
  readonly #passed = new Set<string>();
  readonly #moved: string[] = [];
  readonly #removed = new Set<string>();

  constructor(disk: Disk) {
    this.disk = disk;
  }

  /** What is at a canonical path before the line runs. */
  now(path: string): PathEntry {
    let entry = this.#real.get(path);
    if (!entry) {
      const kind = this.disk.kind(path);
      entry = {
        kind,
        target: kind === "link" ? unmarked(this.disk.linkTarget(path) ?? UNDECODABLE, UNDECODABLE) : undefined,
      };
      this.#real.set(path, entry);
    }
    return entry;
  }

  /** Everything that may be at a canonical path. */
  entries(path: string): PathEntry[] {
    const now = this.now(path);
    if (this.version === 0) return [now];
    const made = this.#made.get(dirname(path))?.get(basename(path)) ?? [];
    const all = [now, ...made.filter((entry) => !isSame(entry, now))];
    return now.kind && this.#mayBeGone(path) ? [...all, {}] : all;
  }

  /** Whether the line may have put something at the path. */
  isMade(path: string): boolean {
    return this.version > 0 && this.#made.get(dirname(path))?.has(basename(path)) === true;
  }

  /** Whether the line may have put something in the folder, at any depth. */
  hasMadeUnder(folder: string): boolean {
    for (const parent of this.#made.keys()) if (isWithin(parent, folder)) return true;
    return false;
  }

  /** Whether the path exists now, and the line leaves it so. */
  isSettled(path: string): boolean {
    return this.entries(path).every((entry) => entry.kind !== undefined);
  }

  /** A name comes once for each thing that it may be. */
  children(folder: string): { name: string; kind: Kind }[] {
    const children = this.disk.list(folder);
    if (children.length === 0 && this.disk.isWithheld(folder)) this.withheld = folder;
    for (const child of children) child.name = unmarked(child.name, UNDECODABLE);
    return children.concat(this.madeIn(folder));
  }

  /** What the line may add to a folder. */
  madeIn(folder: string): { name: string; kind: Kind }[] {
    const children = [...(this.#assumed.get(folder) ?? [])];
    for (const [name, entries] of this.#made.get(folder) ?? []) {
      const now = this.now(childOf(folder, name)).kind;
      for (const kind of new Set(entries.map((entry) => entry.kind)))
        if (kind && kind !== now) children.push({ name, kind });
    }
    return children;
  }

  make(path: string, entry: PathEntry): void {
    const [folder, name] = [dirname(path), basename(path)];
    this.touchedNames.add(name);
    const names = this.#made.get(folder) ?? new Map<string, PathEntry[]>();
    const known = names.get(name) ?? [];
    if (known.some((other) => isSame(other, entry))) return;
    this.#made.set(folder, names.set(name, [...known, entry]));
    this.version++;
    if (entry.kind === "link") this.links++;
  }

  /** Treats a fresh temporary name as existing before the line runs, since no command can fail to find it. */
  assume(path: string, kind: Kind): void {
    this.#real.set(path, { kind });
    this.#assumed.set(dirname(path), [...(this.#assumed.get(dirname(path)) ?? []), { name: basename(path), kind }]);
  }

  canEnter(folder: string): boolean {
    return this.disk.canEnter(folder) || (this.now(folder).kind === "folder" && this.disk.kind(folder) === undefined);
  }

  moveFolder(path: string): void {
    this.#moved.push(path);
  }

  mayHaveMoved(folder: string): boolean {
    return this.#moved.some((moved) => isWithin(folder, moved));
  }

  remove(path: string): void {
    this.touchedNames.add(path.slice(path.lastIndexOf("/") + 1));
    if (!this.#removed.has(path)) this.version++;
    this.#removed.add(path);
  }

  /** Everywhere an absolute path may lead. A link at its end is followed only with `follow`, or before a slash. */
  resolve(path: string, follow: boolean): ResolvedPath[] {
    const spelt = resolve(path);
    const lost = (unsure: string) => [{ path: spelt, spelt, caseless: false, unsure }];
    if (isUnreachable(path)) return lost("the path is too long, or not valid text");
    const spots: ResolvedPath[] = [];
    const trails = [this.#startOf(path)];
    const seen = new Set<string>();
    for (let trail = trails.pop(); trail; trail = trails.pop()) {
      if (trail.links > MAX_LINKS) return lost("its links form a loop");
      if (spots.length > MAX_SPOTS || seen.size > MAX_SPOTS ** 2) return lost("the line changes where it leads");
      const name = trail.rest.pop();
      if (name === undefined) {
        const { at, kind, real } = trail;
        const unsure =
          PROCESS_LINK.test(at) || isUnreachable(at) ? "it depends on the process that opens it" : undefined;
        if (spots.some((spot) => spot.path === at && spot.kind === kind)) continue;
        spots.push({ path: at, kind, spelt, caseless: this.#ignoresCase(real), unsure });
      } else {
        const next = this.#advance(trail, name, follow);
        if (next.length > 1 && !seen.has(forkOf(trail, name))) seen.add(forkOf(trail, name));
        else if (next.length > 1) continue;
        trails.push(...next.reverse());
      }
    }
    return spots;
  }

  /** Skips the folders that an earlier path went through, unless the line may have replaced one. */
  #startOf(path: string): Trail {
    let cut = this.links === 0 && this.#removed.size === 0 ? path.lastIndexOf("/") : 0;
    while (cut > 0 && !this.#passed.has(path.slice(0, cut))) cut = path.lastIndexOf("/", cut - 1);
    const at = path.slice(0, cut) || "/";
    return {
      at,
      kind: "folder",
      real: at,
      rest: path
        .slice(cut + 1)
        .split("/")
        .reverse(),
      links: 0,
    };
  }

  #advance(trail: Trail, name: string, follow: boolean): Trail[] {
    if (name === "" || name === ".") return [trail];
    if (PER_PROCESS.test(trail.at)) {
      // Where `..` leads from here cannot be told, so it is kept out of the path and the path made unsure.
      return [{ ...trail, at: childOf(trail.at, name === ".." ? UNDECODABLE : name), kind: "other" }];
    }
    if (name === "..") return [{ ...trail, at: dirname(trail.at), kind: "folder" }];
    const at = childOf(trail.at, this.#trueName(trail.at, name));
    if (PER_PROCESS.test(at)) return [{ ...trail, at, kind: "other" }];
    const present = this.now(at).kind;
    const real = present ? at : trail.real;
    if (present === "folder") this.#passed.add(at);
    return this.entries(at).map(({ kind, target }, _, all) => {
      const rest = all.length > 1 ? [...trail.rest] : trail.rest;
      if (target === undefined || (!follow && rest.length === 0)) return { at, kind, real, rest, links: trail.links };
      const from = target.startsWith("/") ? "/" : trail.at;
      rest.push(...target.split("/").reverse());
      return { at: from, kind: "folder", real: trail.real, rest, links: trail.links + 1 };
    });
  }

  /** The name as the folder holds it, where the volume ignores case or Unicode form. */
  #trueName(folder: string, name: string): string {
    const path = childOf(folder, name);
    if (PER_PROCESS.test(path)) return name;
    const exists = this.now(path).kind !== undefined;
    if (exists ? !this.#ignoresCase(path) : !(this.#made.has(folder) && this.#ignoresCase(folder))) return name;
    const folded = name.normalize().toLowerCase();
    const twins = this.children(folder).filter((child) => child.name.normalize().toLowerCase() === folded);
    return twins.some((twin) => twin.name === name) ? name : (twins[0]?.name ?? name);
  }

  #ignoresCase(path: string): boolean {
    // One name with a letter in it answers for all in its folder.
    const key = /[a-z][^/a-z]*$/i.test(path.slice(-16)) ? path.slice(0, path.lastIndexOf("/") + 1) : path;
    const answer = this.#caseless.get(key) ?? this.disk.ignoresCase(path);
    this.#caseless.set(key, answer);
    return answer;
  }

  #mayBeGone(path: string): boolean {
    if (this.#removed.size === 0) return false;
    for (let at = path; at !== "/"; at = dirname(at)) if (this.#removed.has(at)) return true;
    return false;
  }
}

function isSame(one: PathEntry, other: PathEntry): boolean {
  return one.kind === other.kind && one.target === other.target;
}

function forkOf(trail: Trail, name: string): string {
  return `${trail.at}\0${name}\0${trail.links}\0${trail.rest.join("/")}`;
}
