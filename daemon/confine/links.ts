// The links in hidden folders by which a line reaches what it may see, such as `~/code` where that leads to another disk.
import { dirname, isAbsolute, resolve } from "node:path";
import { attempt } from "../base/disk.ts";
import { type Action, isWithin } from "../engine/action.ts";
import { INSIDE, type Mount, type Regions } from "./mounts.ts";
import type { Profile } from "./profile.ts";
import { resolveLinks } from "./tools/lookups.ts";

const MAX_SPELLINGS = 64;
const MAX_READ = 4000;
const QUOTED = /(?<=(["']))[~$./][^"'\n]*(?=\1)/g;
const BARE = /(?<![\w./:~-])(?:~|\$HOME|\.\.)?\/[^\s;:&|<>()"'`]+/g;
/** The sandbox has its own of these. */
const REPLACED = ["/dev", "/proc", INSIDE];

/** Paths as the line writes them. A `cd` and inline code have no effects, so its text is searched too. */
export function pathsWrittenIn({ effects, line = "", places, cwd = places.root }: Action): string[] {
  const text = line.slice(0, MAX_READ);
  const written = [QUOTED, BARE]
    .flatMap((pattern) => text.match(pattern) ?? [])
    .map((word) =>
      resolve(
        cwd,
        word.replace(/^(?:~|\$HOME)(?=\/)/, () => places.home),
      ),
    )
    .filter((path) => !isWithin(path, places.root));
  const named = effects.flatMap(({ spelt, swept }) => (swept ? [] : (spelt ?? [])));
  return [...new Set([...written, ...named])].slice(0, MAX_SPELLINGS);
}

/** A link opens nothing. None is made that leads to something hidden, or that another mount is in the way of. */
export function linksFor(spellings: string[], profile: Profile, regions: Regions, mounts: Mount[]): Mount[] {
  const { root, home, state } = profile.places;
  const links = spellings.filter(isAbsolute).flatMap((spelt) => {
    const { path, links } = attempt(() => resolveLinks(spelt)) ?? { path: spelt, links: [] };
    const isShown = regions.accessTo(path) !== "none" || path === home || isWithin(root, path);
    return isShown && !links.some(([link]) => REPLACED.some((folder) => isWithin(link, folder))) ? links : [];
  });
  const isFree = (path: string) =>
    regions.accessTo(dirname(path)) === "none" &&
    !regions.at(path)?.source &&
    !isWithin(path, state) &&
    profile.of(path).ceiling !== "none" &&
    !mounts.some((mount) => isWithin(mount.path, path));
  return [...new Map(links)].filter(([path]) => isFree(path)).map(([path, value]) => ({ kind: "link", path, value }));
}
