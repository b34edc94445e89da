// Guarded files in the index, such as a host's settings. A checkout may put in the workspace what a commit holds, so
// confined code must get no text of its own into a commit, and nothing but a commit's text out of the index.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { nameOf } from "../../../base/bytes.ts";
import { attempt, realDisk } from "../../../base/disk.ts";
import { stampOf } from "../../../base/files.ts";
import { isWithin } from "../../../engine/action.ts";
import { eachIndexEntry, hashBytesOf, STAT_BYTES } from "../../../workspace/tracked.ts";
import type { Profile } from "../../profile.ts";
import { kindAt, statsAt } from "../../scan.ts";
import type { GitAsker } from "./ask.ts";

const STAGED = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--ita-visible-in-index", "--diff-filter=du"];
/** Past this, asking git is quicker than reading the index here. */
const MAX_READ_BYTES = 256 << 10;
const MODE_AT = 24;
const [REGULAR_FILE, FOLDER] = [0o10, 0o04];

/**
 * The staged files that no command may write, and whose text the patrol has not seen in the workspace. `settle` sets
 * aside what was planted. It runs last, so a file counts only if it stood there unchanged from before until after.
 */
export async function stagedUnseen(
  git: GitAsker,
  index: string,
  profile: Profile,
  settle: () => Promise<void>,
): Promise<string[]> {
  const { top, gitDir } = git.repository;
  const isGuarded = guardedIn(top, profile);
  const isPatrolled = isWithin(top, profile.places.root) || isWithin(profile.places.root, top);
  const listed = isPatrolled ? attempt(() => objectsIn(git, index, isGuarded)) : undefined;
  if (listed) {
    const names = [...listed.keys()];
    const differing = () => names.filter((name) => !holdsObject(join(top, name), listed.get(name)));
    if ((await unseenAmong(top, names, differing, settle)).length === 0) return [];
  }
  const staged = (await git.fields(STAGED, { index })).filter(isGuarded);
  if (staged.length > 0 && !isPatrolled && !kindAt(join(gitDir, "MERGE_HEAD"))) return staged;
  const differing = async () => {
    const listed = await git.fields(["ls-files", "-z", "-v", "--cached", "--modified", "--", ...staged], { index });
    return listed.filter((field) => !field.startsWith("H")).map((field) => field.slice(2));
  };
  return unseenAmong(top, staged, differing, settle);
}

/** The tracked files that no command may write, and on which no mount can stand, since they are not in the workspace. */
export async function missingGuarded(
  git: GitAsker,
  index: string,
  profile: Profile,
  settle: () => Promise<void>,
  isSparse: boolean,
): Promise<string[]> {
  const { top } = git.repository;
  const isGuarded = guardedIn(top, profile);
  const listed = attempt(() => objectsIn(git, index, isGuarded));
  // A file that a sparse checkout leaves out does not count as modified.
  const listing = ["ls-files", "-z", isSparse ? "--cached" : "--modified"];
  const names = listed ? [...listed.keys()] : (await git.fields(listing, { index })).filter(isGuarded);
  const missing = () => names.filter((name) => !kindAt(join(top, name)));
  return names.length > 0 ? unseenAmong(top, names, missing, settle) : [];
}

function guardedIn(top: string, profile: Profile): (name: string) => boolean {
  return (name) =>
    name.split("/").some((part) => profile.isTelling(part)) &&
    [profile.places.root, top].some((folder) => profile.of(join(folder, name)).ceiling === "read");
}

/** Those of the files that `differing` gives, and those that change while that and `settle` run. */
async function unseenAmong(
  top: string,
  names: string[],
  differing: () => string[] | Promise<string[]>,
  settle: () => Promise<void>,
): Promise<string[]> {
  const stampsOf = () => names.map((name) => attempt(() => stampOf(join(top, name))));
  const before = stampsOf();
  const different = names.length > 0 ? await differing() : [];
  await settle();
  const after = stampsOf();
  return names.filter((name, at) => different.includes(name) || before[at] !== after[at]);
}

/**
 * Of these files and folders, those that hold exactly what the index says, or a conflict that git left there. Unless
 * the call merges commits, the last commit must say the same, since confined code can make a tree to check out.
 */
export async function checkedOutAmong(git: GitAsker, paths: string[], merges: boolean): Promise<string[]> {
  const { top } = git.repository;
  const names = paths.filter((path) => isWithin(path, top)).map((path) => relative(top, path));
  if (names.length === 0) return [];
  const [listed, uncommitted] = await Promise.all([
    git.fields(["ls-files", "-z", "-v", "--cached", "--modified", "--others", "--", ...names]),
    merges ? [] : git.fields([...STAGED, "--", ...names]),
  ]);
  const tagged = (tags: string) =>
    listed.filter((field) => tags.includes(field.charAt(0))).map((field) => field.slice(2));
  const [cached, conflicts] = [tagged("HM"), tagged("M")];
  const foreign = [...tagged("C?hS"), ...uncommitted].filter(
    (name) => !conflicts.includes(name) && kindAt(join(top, name)),
  );
  const holds = (list: string[], name: string) => list.some((each) => isWithin(each, name));
  return names.filter((name) => holds(cached, name) && !holds(foreign, name)).map((name) => join(top, name));
}

/**
 * The object id of each wanted entry that is a regular file. Undefined for an index that is large, or that may not list
 * every file, as a split or a sparse one does not.
 */
function objectsIn({ repository }: GitAsker, index: string, isWanted: (name: string) => boolean) {
  const bytes = (statsAt(index)?.size ?? 0) <= MAX_READ_BYTES ? readFileSync(index) : undefined;
  if (!bytes || bytes.includes("link\0")) return undefined;
  const hashBytes = hashBytesOf(repository.commonDir);
  const objects = new Map<string, Buffer | undefined>();
  let isSparse = false;
  eachIndexEntry(bytes, hashBytes, (spelt, length, _, start) => {
    const [name, type] = [nameOf(spelt.subarray(0, length)), bytes.readUInt32BE(start + MODE_AT) >> 12];
    const object = bytes.subarray(start + STAT_BYTES, start + STAT_BYTES + hashBytes);
    isSparse ||= type === FOLDER;
    if (isWanted(name)) objects.set(name, type === REGULAR_FILE ? object : undefined);
  });
  return isSparse ? undefined : objects;
}

function holdsObject(path: string, object: Buffer | undefined): boolean {
  const stats = statsAt(path);
  const bytes = Buffer.from(realDisk.text(path) ?? "");
  if (!object || !stats?.isFile() || stats.size !== bytes.length) return false;
  const hash = createHash(object.length === 32 ? "sha256" : "sha1");
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest().equals(object);
}
