// From the access that each path is to have to the mounts that give it.
import { dirname } from "node:path";
import { ancestorsOf } from "../base/paths.ts";
import { type Access, isLess, lesser } from "./access.ts";
import type { EntryKind } from "./scan.ts";

/** One step of the launcher's. */
export interface Mount {
  /** bind: the real `value`. empty: a folder with nothing in it. text: a file that holds `value`. pin: see below. overlay: the one mounted at `value`. */
  kind: "bind" | "overlay" | "empty" | "text" | "folder" | "link" | "pin";
  path: string;
  value?: string;
  access?: Access;
  /** The path need not exist inside yet. */
  creates?: boolean;
  isProgram?: boolean;
}

/** The access from a path downwards, until another region says otherwise. */
export interface Region {
  kind: EntryKind;
  access: Access;
  /** A folder of Shiin's own that stands in for the path. */
  source?: string;
  /** Where an overlay of the path is mounted, which takes writes while the real folder is only read. */
  overlay?: string;
  /** For a mask in a folder that was opened for one line, and that no scan follows: the inode that it stands on. */
  standsOn?: string;
}

/** Holds what exists only inside. */
export const INSIDE = "/run/shiin";
export const PINS = `${INSIDE}/pins`;
/** Each mount costs a launch some microseconds, and the kernel has a limit. */
const MAX_MOUNTS = 4000;

export class Regions extends Map<string, Region> {
  /** The region that a path lies in. */
  at(path: string): Region | undefined {
    for (let each = path; ; each = dirname(each)) {
      const region = this.get(each);
      if (region || each === dirname(each)) return region;
    }
  }

  /** To the real file at the path. */
  accessTo(path: string): Access {
    const region = this.at(path);
    return region && !region.source ? region.access : "none";
  }
}

/** Outermost first. `maskOf` gives the text that stands in for a hidden file. */
export function mountsOf(regions: Regions, maskOf: (path: string) => string): Mount[] {
  const mounts = [...bounded(regions)].flatMap(([path, { kind, access, source, overlay }]): Mount | [] => {
    const above = regions.accessTo(dirname(path));
    if (source) return { kind: "bind", path, value: source, access, creates: above === "none" };
    if (overlay) return { kind: "overlay", path, value: overlay, creates: above === "none" };
    if (access === above) return [];
    // A link holds nothing to hide. Mounted on itself, it cannot be replaced.
    if (kind === "link") return above === "write" ? { kind: "bind", path, value: path, access: "read" } : [];
    if (access !== "none") return { kind: "bind", path, value: path, access, creates: above === "none" };
    return kind === "folder"
      ? { kind: "empty", path }
      : { kind: "text", path, value: kind === "file" ? maskOf(path) : "" };
  });
  return [...pinsFor(mounts, regions), ...mounts];
}

export function outermostFirst(mounts: Mount[]): Mount[] {
  // A path is longer than every folder above it.
  const rankOf = ({ kind, path }: Mount) => (kind === "pin" ? 0 : path.length);
  return mounts.sort((one, other) => rankOf(one) - rankOf(other));
}

/** What a running command's sandbox needs for `source` to stand in for the path. Without one, it is an empty folder. */
export function coverOf(regions: Regions, path: string, source: string | undefined): Mount[] {
  const cover: Mount = source === undefined ? { kind: "empty", path } : { kind: "bind", path, value: source };
  return [cover, ...pinsFor([cover], regions)];
}

/** A mount moves with the folders above it, and the next command would then find the file where no rule names it. */
function pinsFor(mounts: Mount[], regions: Regions): Mount[] {
  const mounted = new Set(mounts.map(({ path }) => path));
  const above = new Set(mounts.flatMap(({ path }) => ancestorsOf(dirname(path))));
  const movable = [...above].filter((path) => !mounted.has(path) && regions.accessTo(dirname(path)) === "write");
  const pins = movable.map((value): Mount => ({ kind: "pin", path: PINS, value }));
  return pins.length > 0 ? [...pins, { kind: "empty", path: PINS }] : [];
}

/** With too many regions, the deepest are merged into their folders, which get the least access of any. */
function bounded(regions: Regions): Regions {
  while (regions.size > MAX_MOUNTS) {
    const depths = [...regions.keys()].map((path) => [path, path.split("/").length] as const);
    const deepest = depths.reduce((most, [, depth]) => Math.max(most, depth), 0);
    for (const [path] of depths.filter(([, depth]) => depth === deepest)) {
      const { access } = regions.get(path) as Region;
      const above = regions.accessTo(dirname(path));
      regions.delete(path);
      if (isLess(access, above)) regions.set(dirname(path), { kind: "folder", access: lesser(access, above) });
    }
  }
  return regions;
}
