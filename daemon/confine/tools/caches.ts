// The folders that tools write. Inside, what is written there goes to a folder of the project's own, so that no
// other project, and nothing outside, runs what a confined command has put there.
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digestOf } from "../../../proto/canonical.ts";
import { attempt } from "../../base/disk.ts";
import { ancestorsOf } from "../../base/paths.ts";
import { isWithin, type Places } from "../../engine/action.ts";
import type { Regions } from "../mounts.ts";
import { BASE_FOLDERS, DOWNLOADS, FETCHED, RARELY_WORKING, type ToolLocator, WORKING } from "./locations.ts";
import type { Overlays } from "./overlays.ts";

export interface Cache {
  path: string;
  /** What the project's own folder for it is called. */
  name: string;
  /** What the real folder holds is shown inside. Where no overlay can be made, an empty folder serves better. */
  holdsDownloads?: boolean;
}

export function cacheAt(path: string, holdsDownloads = false): Cache {
  return { path, name: `${basename(path).slice(0, 40)}-${digestOf(path).slice(-12)}`, holdsDownloads };
}

export function cachesOf(locator: ToolLocator, places: Places): Cache[] {
  const downloads = locator.locate([...DOWNLOADS, pnpmStoreOf(locator, places)]);
  const rare = locator.locate(RARELY_WORKING).filter((path) => locator.lookups.exists(path));
  const all = new Set([...locator.locate([...BASE_FOLDERS, ...WORKING, ...FETCHED]), ...rare, ...downloads]);
  return [...all]
    .filter((path) => !isWithin(places.home, path))
    .sort()
    .map((path) => cacheAt(path, downloads.includes(path)));
}

/** Where pnpm keeps its store outside: in its own folder, or else as high as it can on the project's file system. */
export function pnpmStoreOf(locator: ToolLocator, { root }: Places): string {
  const usual = locator.spell("$pnpm_config_store_dir");
  const deviceOf = (path: string) => attempt(() => statSync(path).dev);
  const isNear = (path: string) => deviceOf(path) === deviceOf(root);
  if (locator.chosen("pnpm_config_store_dir") || isNear(ancestorsOf(usual).find(deviceOf) ?? "/")) return usual;
  const isWritable = (folder: string) => attempt(() => accessSync(folder, constants.W_OK) ?? true);
  const top = ancestorsOf(root).findLast((folder) => isNear(folder) && isWritable(folder));
  return top === undefined || top === root ? usual : join(top, ".pnpm-store");
}

/** A cache that is visible gets an overlay, and one that is hidden gets an empty folder under `folder`. */
export async function addCaches(regions: Regions, caches: Cache[], folder: string, overlays: Overlays): Promise<void> {
  for (const cache of caches) {
    const { path, name, holdsDownloads } = cache;
    const access = regions.accessTo(path);
    const around = regions.at(access === "read" ? dirname(path) : path);
    if (access === "write" || around?.overlay || (access === "none" && around?.source)) {
      if (around?.overlay && regions.get(path)?.access === "read") regions.delete(path);
      continue;
    }
    const overlay = access === "read" ? await overlays.over(cache) : undefined;
    if (overlay) regions.set(path, { kind: "folder", access, overlay });
    else if (access === "read" ? holdsDownloads : regions.accessTo(dirname(path)) === "none") {
      const source = join(folder, name);
      mkdirSync(source, { recursive: true });
      regions.set(path, { kind: "folder", access: "write", source });
    }
  }
}
