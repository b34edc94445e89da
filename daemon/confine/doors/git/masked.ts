// Tracked files that the sandbox hides. To git each must look unchanged, so that a mask is never shown or staged, and
// so that what the person has changed in a secret never reaches the repository's objects.
import { randomUUID } from "node:crypto";
import { renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { bytesOf } from "../../../base/bytes.ts";
import { stampOf } from "../../../base/files.ts";
import { Recent } from "../../../base/recent.ts";
import { isWithin } from "../../../engine/action.ts";
import type { Regions } from "../../mounts.ts";
import { readPlainFile } from "../../plain-file.ts";
import { kindAt } from "../../scan.ts";
import { DoorRefusal } from "../answers.ts";
import { GitAsker } from "./ask.ts";
import { belongsToWorkspace, repositoryFrom } from "./repository.ts";

interface Tracked {
  /** From the top of the checkout. */
  name: string;
  mode: string;
  object: string;
  /** Git has been told not to look at it, so it cannot say whether it has changed. */
  isUnwatched: boolean;
}

const MAX_INDEX_BYTES = 1 << 30;

const listings = new Recent<Tracked[]>(32);

/** The hidden files and folders of a checkout, from its top. */
export function hiddenIn(regions: Regions, top: string): string[] {
  const isHidden = (path: string) =>
    isWithin(path, top) && path !== top && regions.accessTo(dirname(path)) !== "none" && !/\/\.git(?:\/|$)/.test(path);
  const paths = [...regions].filter(
    ([path, { access, kind }]) => access === "none" && kind !== "socket" && kind !== "link" && isHidden(path),
  );
  return paths.map(([path]) => relative(top, path));
}

export async function trackedAmong(git: GitAsker, index: string, names: string[]): Promise<Tracked[]> {
  const stamp = names.length > 0 && stampOf(index);
  if (!stamp) return [];
  const key = JSON.stringify([index, stamp, names]);
  const known = listings.get(key);
  if (known) return known;
  const fields = mayList(index, names)
    ? await git.fields(["ls-files", "-z", "-v", "--stage", "--", ...names], { index })
    : [];
  const tracked = fields.map((field) => {
    const [, tag, mode = "", object = "", name = ""] = /^(\S) (\d+) (\w+) \d\t(.*)$/s.exec(field) ?? [];
    return { name, mode, object, isUnwatched: tag !== "H" };
  });
  return listings.set(key, tracked);
}

/** Most hidden files are ignored ones. An index that spells names in full shows that without starting git. */
function mayList(index: string, names: string[]): boolean {
  const bytes = readIndex(index);
  const spellsNames = bytes.readUInt32BE(4) < 4 && !bytes.includes("link\0");
  return !spellsNames || names.some((name) => ["\0", "/"].some((end) => bytes.includes(bytesOf(name + end))));
}

/** A script may keep an index of its own. */
function readIndex(index: string): Buffer {
  const bytes = readPlainFile(index, MAX_INDEX_BYTES);
  if (bytes) return bytes;
  throw new DoorRefusal("git did not run, because its index is not a regular file.");
}

/** The submodules, at any depth, that have hidden files. */
export function submodulesHiding({ git, repository, places }: GitAsker, regions: Regions): GitAsker[] {
  const { top, gitDir } = repository;
  const modules = join(gitDir, "modules");
  const folders = kindAt(modules) ? hiddenIn(regions, top).map((name) => dirname(join(top, name))) : [];
  const found = [...new Set(folders)].flatMap((folder) => repositoryFrom(folder) ?? []);
  const own = found.filter((each) => isWithin(each.gitDir, modules) && belongsToWorkspace(each, places));
  return [...new Map(own.map((each) => [each.gitDir, each])).values()].map((each) => new GitAsker(git, each, places));
}

/** Writes a copy of the index in which git is told not to look at these files. Confined commands cannot see `drafts`. */
export async function writeIndexWithout(
  git: GitAsker,
  index: string,
  tracked: Tracked[],
  copy: string,
  drafts: string,
): Promise<void> {
  const draft = join(drafts, `index-${randomUUID()}`);
  const { atime, mtime } = statSync(index);
  writeFileSync(draft, readIndex(index));
  utimesSync(draft, atime, mtime);
  // A file in conflict cannot be marked, and is listed once for each side.
  const names = tracked.map(({ name }) => name).filter((name, _, all) => all.indexOf(name) === all.lastIndexOf(name));
  const input = names.map((name) => `${name}\0`).join("");
  try {
    await git.output(["update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin"], { index: draft, input });
    renameSync(draft, copy);
  } finally {
    rmSync(draft, { force: true });
  }
}

/**
 * For a door. An unchanged file is there as it is, since the repository holds that text anyway, and a checkout can
 * replace it. Any other gives way to the index's own text, from a file made in `folder`. Without one it stays masked.
 */
export async function showTracked(git: GitAsker, index: string, regions: Regions, folder?: string): Promise<void> {
  const { top } = git.repository;
  const hidden = hiddenIn(regions, top);
  const tracked = await trackedAmong(git, index, hidden);
  if (tracked.length === 0) return;
  const holders = hidden.filter((each) => tracked.some(({ name }) => isWithin(name, each)));
  const differing = await git.fields(["ls-files", "-z", "--modified", "--others", "--", ...holders], { index });
  const unsure = new Set([...differing, ...tracked.filter(({ isUnwatched }) => isUnwatched).map(({ name }) => name)]);
  for (const holder of holders) {
    if (![...unsure].some((name) => isWithin(name, holder))) regions.delete(join(top, holder));
  }
  for (const { name, mode, object } of tracked) {
    const path = join(top, name);
    if (regions.accessTo(path) !== "none" || !kindAt(path) || mode === "160000") continue;
    if (!unsure.has(name)) regions.set(path, { kind: "file", access: "read" });
    else if (folder !== undefined) {
      const source = join(folder, `tracked-${mode}-${object}`);
      writeFileSync(source, await git.output(["cat-file", "blob", object]), {
        mode: mode === "100755" ? 0o755 : 0o644,
      });
      regions.set(path, { kind: "file", access: "read", source });
    }
  }
}
