import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { fieldsOf, type GitReader } from "./reader.ts";
import { type Repository, repositoryAt } from "./repository.ts";

const SUBMODULE_ENTRY = /^160000 [^\t]*\t(.+)$/s;

/**
 * The checked-out submodules that these pathspecs reach from `folder`, and all that are nested in them.
 * Undefined if git cannot say.
 */
export async function submodulesOf(
  reader: GitReader,
  disk: Disk,
  repository: Repository,
  folder = repository.top,
  pathspecs: readonly string[] = [],
): Promise<Repository[] | undefined> {
  if (!disk.kind(join(repository.top, ".gitmodules")) && !disk.kind(join(repository.gitDir, "modules"))) return [];
  const listing = ["-C", folder, "ls-files", "-z", "--stage", "--full-name", "--", ...pathspecs];
  const entries = await fieldsOf(reader, repository, listing);
  if (!entries) return undefined;
  const names = new Set(entries.flatMap((entry) => SUBMODULE_ENTRY.exec(entry)?.[1] ?? []));
  // A link in a submodule's place could lead back here.
  const tops = [...names].map((name) => join(repository.top, name)).filter((top) => disk.kind(top) === "folder");
  const direct = tops.flatMap((top) => repositoryAt(top, disk) ?? []);
  const nested = allKnown(await Promise.all(direct.map((each) => submodulesOf(reader, disk, each))));
  return nested && [...direct, ...nested];
}

/** The lists joined, or undefined if one of them is. */
export function allKnown<T>(lists: (T[] | undefined)[]): T[] | undefined {
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}
