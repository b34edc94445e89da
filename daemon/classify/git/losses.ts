// Which work exists only in a working tree or its index.
import { dirname, join, relative } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { inSlices, type Work } from "../../base/slices.ts";
import { plural } from "../../base/text.ts";
import { isWithin } from "../../engine/action.ts";
import { fieldsOf, type GitReader } from "./reader.ts";
import { type Repository, repositoryAt } from "./repository.ts";

export interface FileChange {
  path: string;
  /** Git's letters for the index against HEAD, then for the file against the index. `??` is untracked. */
  state: string;
}

export const LOSSES_UNKNOWN = "Git could not say whether it holds every change.";

const NAMES_IN_NOTE = 5;
const MAX_PATHSPECS = 64;

/**
 * What `git status` would list for these pathspecs, which are relative to `folder`; undefined if git cannot say.
 * Submodules are not entered, as git would read their configuration: ask about each by itself.
 */
export async function changesIn(
  reader: GitReader,
  repository: Repository,
  folder: string,
  pathspecs: readonly string[],
): Promise<FileChange[] | undefined> {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
  const entries = await fieldsOf(reader, repository, ["-C", folder, "status", ...options, "--", ...pathspecs]);
  return entries?.map((entry) => ({
    state: entry.slice(0, 2),
    path: join(repository.top, entry.slice(3).replace(/\/$/, "")),
  }));
}

/** Whether the file on disk has content that neither the index nor a commit holds. */
export function isUnsaved({ state }: FileChange): boolean {
  return /^.[^ D]$/.test(state);
}

/** For the person: what would be lost. */
export function lossNote(repository: Repository, lost: string[]): string {
  const names = lost.slice(0, NAMES_IN_NOTE).map((path) => relative(repository.top, path));
  const more = lost.length > names.length ? " and more" : "";
  return `Git does not hold the changes in ${plural(lost.length, "file")}: ${names.join(", ")}${more}.`;
}

/**
 * The work that deleting these canonical files and folders would lose: all of them where git cannot say.
 * Ignored files do not count.
 */
export async function unsavedAmong(reader: GitReader, disk: Disk, paths: string[]): Promise<string[]> {
  const lost: string[][] = [];
  for (const [repository, members] of await inSlices(groupByRepository(paths, disk))) {
    const pathspecs = (members.length > MAX_PATHSPECS ? [commonFolder(members)] : members).map(
      (path) => `:(literal)${relative(repository.top, path) || "."}`,
    );
    const changes = await changesIn(reader, repository, repository.top, pathspecs);
    lost.push(changes ? among(members, changes.filter(isUnsaved)) : members);
  }
  return lost.flat();
}

/** The changed files that are, or lie under, one of `members`. Git may compose a name's accents differently. */
function among(members: string[], changes: FileChange[]): string[] {
  if (changes.length === 0) return [];
  const named = new Map(members.map((path) => [path.normalize(), path]));
  const isUnder = (path: string): boolean => path !== "/" && (named.has(dirname(path)) || isUnder(dirname(path)));
  return changes.flatMap(({ path }) => named.get(path.normalize()) ?? (isUnder(path.normalize()) ? path : []));
}

function commonFolder(paths: string[]): string {
  let folder = paths[0] ?? "/";
  for (const path of paths) while (!isWithin(path, folder)) folder = dirname(folder);
  return folder;
}

function* groupByRepository(paths: string[], disk: Disk): Work<Map<Repository, string[]>> {
  const owners = new Map<string, Repository | undefined>();
  const ownerOf = (folder: string): Repository | undefined => {
    if (!owners.has(folder)) {
      owners.set(folder, repositoryAt(folder, disk) ?? (folder === "/" ? undefined : ownerOf(dirname(folder))));
    }
    return owners.get(folder);
  };
  const groups = new Map<Repository, string[]>();
  for (const [index, path] of paths.entries()) {
    // Many paths come from a walk, and are files.
    const repository = ownerOf(paths.length > MAX_PATHSPECS ? dirname(path) : path);
    if (repository && !repository.bare && !groups.get(repository)?.push(path)) groups.set(repository, [path]);
    if (index % 256 === 255) yield;
  }
  return groups;
}
