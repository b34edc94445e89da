// One launch's view of the disk: the scan's regions, with caches, settings and the line's own openings.

import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { inSlices } from "../base/slices.ts";
import { isWithin } from "../engine/action.ts";
import { isListedSecret } from "../engine/secrets.ts";
import { greater, isLess } from "./access.ts";
import { nodePreload } from "./environment.ts";
import { linksFor } from "./links.ts";
import { type Mount, mountsOf, outermostFirst, Regions } from "./mounts.ts";
import type { Opening } from "./openings.ts";
import { PathJudge, type WalkState } from "./path-judge.ts";
import { isAnotherUsers, kindAt, Scan } from "./scan.ts";
import { addCaches, cacheAt } from "./tools/caches.ts";
import type { Overlays } from "./tools/overlays.ts";
import type { SandboxView } from "./view.ts";

export interface LayoutInput {
  view: SandboxView;
  /** The project's own folder for caches. */
  caches: string;
  overlays: Overlays;
  openings: Opening[];
  runsUnreadCode: boolean;
  emptyFiles: string[];
  /** Paths that must lead where they do outside. */
  spellings: string[];
  cwd: string;
  /** Sockets of the outside, and those that confined commands made. */
  sockets: { outer: string[]; isInner(path: string): boolean };
  /** Further mounts, for what exists only inside. */
  extras: Mount[];
  /** Has the last word on the regions, and gives more such mounts. */
  shape?(regions: Regions): Promise<Mount[]>;
}

export interface Layout {
  regions: Regions;
  mounts: Mount[];
  /** The empty files and folders that were made for the mounts to stand on. */
  created: string[];
}

export async function layOut(input: LayoutInput): Promise<Layout> {
  const { view, sockets, cwd } = input;
  const { home, state, temp } = view.profile.places;
  const regions = new Regions();
  for (const [path, entry] of view.scan.entries) {
    if (entry.kind !== "socket" || !sockets.isInner(path)) regions.set(path, entry);
  }
  // A home folder may lie in a toolchain's, which is not walked.
  if (view.profile.below(home).allowed === "none" && !regions.has(home))
    regions.set(home, { kind: "folder", access: "none" });
  // Where the policy does not share the temporary folder, the project gets one of its own too.
  const unshared = temp.filter((path) => !regions.has(path) && regions.accessTo(path) === "none");
  const caches = [...unshared.sort().map((path) => cacheAt(path)), ...view.toolchains.caches];
  await addCaches(regions, caches, input.caches, input.overlays);
  const created: string[] = [];
  // A folder that is opened for its names hides what its folders hold, unless that is open already.
  const inOrder = input.openings.toSorted((a, b) => Number(b.reach === "deep") - Number(a.reach === "deep"));
  for (const opening of inOrder) created.push(...(await open(regions, opening, input)));
  for (const path of regions.keys()) if (isWithin(path, state)) regions.delete(path);
  regions.set(state, { kind: "folder", access: "none" });
  for (const path of sockets.outer)
    if (isAbsolute(path) && regions.accessTo(path) !== "none" && isReachableSocket(path))
      regions.set(path, { kind: "socket", access: "none" });

  const shaped = (await input.shape?.(regions)) ?? [];
  const isOurs = (path: string) => regions.accessTo(dirname(path)) === "none";
  const mounts: Mount[] = [
    ...mountsOf(regions, (path) => view.maskOf(path)),
    ...["/dev", "/proc", home, cwd]
      .filter((path) => regions.accessTo(path) === "none")
      .map((path): Mount => ({ kind: "folder", path })),
    ...[...view.toolchains.links]
      .filter(([path]) => isOurs(path))
      .map(([path, value]): Mount => ({ kind: "link", path, value })),
    ...settingsOf(view).filter(({ path }) => isOurs(path) && regions.accessTo(path) === "none"),
    ...input.emptyFiles
      .filter((path) => isOurs(path) && regions.accessTo(path) === "none")
      .map((path): Mount => ({ kind: "text", path, value: "", creates: true })),
    nodePreload(),
    ...input.extras,
    ...shaped,
  ];
  mounts.push(...linksFor(input.spellings, view.profile, regions, mounts));
  return { regions, mounts: outermostFirst(mounts), created };
}

/** A file that is known to hold tokens is restricted for their sake. Any other restriction hides the copy too. */
function settingsOf({ profile, toolchains }: SandboxView): Mount[] {
  return [...toolchains.settings]
    .filter(([path]) => profile.of(path).ceiling !== "none" || isListedSecret(path, profile.places))
    .map(([path, value]) => ({ kind: "text", path, value, creates: true }));
}

/** Gives the paths that it had to create. */
async function open(regions: Regions, opening: Opening, { view, runsUnreadCode }: LayoutInput): Promise<string[]> {
  const { path, access, reach, creates } = opening;
  const created = creates && !kindAt(path) ? create(path, creates) : [];
  const kind = kindAt(path);
  if (!kind || kind === "socket") return created;
  // Leave to change a secret is no leave to read it.
  const isSecret = (each: string) =>
    runsUnreadCode && access === "write" && view.scan.entries.get(each)?.access === "none";
  if (kind !== "folder" || reach === "whole") {
    if (isSecret(path)) return created;
    const inner = kind === "folder" ? [...regions.keys()].filter((each) => isWithin(each, path)) : [];
    const granted = greater(access, regions.accessTo(path));
    for (const each of inner) if (!isSecret(each) && regions.get(each)?.kind !== "socket") regions.delete(each);
    regions.set(path, { kind, access: granted });
    return created;
  }
  if (!isLess(regions.accessTo(path), access)) return created;
  const wasHidden = regions.accessTo(path) === "none";

  const depth = reach === "deep" ? Number.POSITIVE_INFINITY : 1;
  const isApproved = reach === "deep" && isLess(view.profile.below(path).ceiling, access);
  const state: WalkState = { floor: access, depth, beyond: "hidden", isClosed: true, isApproved, opened: path };
  const judge = new PathJudge(view.profile, new Map([[path, state]]), () => false);
  for (const [root, profile] of view.judge.neighbours) judge.neighbours.set(root, profile);
  const scan = new Scan(judge, { isWatched: false });
  await inSlices(scan.catchUp());
  await view.loadNeighbours(scan, judge);
  const found = [...scan.entries].filter(([each]) => isWithin(each, path));
  const before = found.map(([each]) => regions.accessTo(each));
  found.forEach(([each, { kind, access, inode }], at) => {
    const granted = greater(access, before[at] ?? "none");
    // The patrol knows the view's own entries by their objects.
    if (regions.get(each)?.access === granted && regions.get(each) === view.scan.entries.get(each)) return;
    regions.set(each, { kind, access: granted, ...(granted === "none" && kind !== "socket" && { standsOn: inode }) });
  });
  regions.set(path, { kind, access });
  // Leave to see a folder's names is no leave to read what it holds.
  const isHidden = (scan.entries.get(path)?.access ?? "none") === "none";
  if (isHidden || (reach === "names" && runsUnreadCode && wasHidden)) {
    for (const { name, kind } of realDisk.list(path)) {
      const entry = join(path, name);
      if (kind !== "link" && !regions.has(entry))
        regions.set(entry, { kind: kind === "folder" ? kind : "file", access: "none" });
    }
  }
  return created;
}

function isReachableSocket(path: string): boolean {
  if (kindAt(path) !== "socket" || attempt(() => realpathSync.native(path)) !== path) return false;
  return !ancestorsOf(dirname(path)).some(isAnotherUsers);
}

function create(path: string, kind: "file" | "folder"): string[] {
  const made = attempt(() => {
    if (kind === "file") writeFileSync(path, "", { flag: "wx" });
    else mkdirSync(path, { recursive: true });
    return [path];
  });
  return made ?? [];
}
