// What tells one folder or repository from another, whatever it is called. No git process is started.
import { chmodSync, lstatSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type Disk, realDisk } from "./disk.ts";
import { ancestorsOf, canonicalPath } from "./paths.ts";

/** A repository's main checkout, or one of its linked worktrees. */
export interface Checkout {
  top: string;
  /** The folder that all of the repository's checkouts share: the main `.git`, or a bare repository. */
  gitFolder: string;
  /** False when the folder claims to be a worktree, and the repository does not agree. */
  isGenuine: boolean;
  /** In a worktree, the files that tie it to the repository. */
  ties?: string[];
}

/** Files that one command writes are at most this far apart in time. */
const SAME_COMMAND_MS = 5000;

/**
 * A folder's inode and time of birth, which a rename keeps and a copy does not. Undefined where the volume keeps no
 * time of birth, because an inode alone is given to the next new folder.
 */
export function folderId(folder: string): string | undefined {
  try {
    const { ino, birthtimeNs } = statSync(folder, { bigint: true });
    return birthtimeNs > 0n ? `${ino}@${birthtimeNs}` : undefined;
  } catch {
    return undefined;
  }
}

/** The same for a folder and its counterparts in the repository's other checkouts. */
export function repositoryId(folder: string, checkout: Checkout | undefined): string | undefined {
  const id = checkout && folderId(checkout.gitFolder);
  return id && `${id}/${relative(checkout.top, folder)}`;
}

/** The ids to store for a folder that is being enrolled. */
export function idsToStore(folder: string): { folder?: string; repository?: string } {
  const checkout = nearestCheckout(folder);
  for (const path of [folder, checkout?.gitFolder ?? folder]) {
    try {
      // In a container, the first change to an image's folder makes it anew. This makes that change now.
      chmodSync(path, statSync(path).mode);
    } catch {
      // A folder that cannot be changed is not made anew.
    }
  }
  return { folder: folderId(folder), repository: repositoryId(folder, checkout) };
}

/** Whether a file has been as it is since a command that ran at `time`. A copy made later has not. */
export function isUnchangedSince(file: string, time: number): boolean {
  return (lstatSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= time + SAME_COMMAND_MS;
}

export function nearestCheckout(folder: string): Checkout | undefined {
  const top = ancestorsOf(folder).find((each) => realDisk.kind(join(each, ".git")));
  return top === undefined ? undefined : checkoutAt(top, realDisk);
}

/** The checkout whose top folder this is. */
export function checkoutAt(top: string, disk: Disk): Checkout | undefined {
  const claim = join(top, ".git");
  const kind = disk.kind(claim);
  if (!kind) return undefined;
  if (kind === "folder") return { top, gitFolder: claim, isGenuine: true };
  const entry = pointerIn(claim, "gitdir: ", disk);
  // Any folder can name a repository, so a claim counts only if the repository lists the folder in turn.
  if (entry === undefined || basename(dirname(entry)) !== "worktrees") {
    return { top, gitFolder: entry ?? claim, isGenuine: false };
  }
  const listing = join(entry, "gitdir");
  const listed = pointerIn(listing, "", disk);
  // After a plain `mv`, git goes on working and the listing names a folder that is gone.
  const wasMoved = () =>
    listed !== undefined && !disk.kind(listed) && isUnchangedSince(claim, statSync(listing).ctimeMs);
  return { top, gitFolder: dirname(dirname(entry)), isGenuine: listed === claim || wasMoved(), ties: [claim, listing] };
}

/** The checkout of a worktree whose repository is now `gitFolder`, if that lists it. */
export function relinked({ top, ties }: Checkout, gitFolder: string, disk: Disk): Checkout | undefined {
  const [claim, former] = ties ?? [];
  if (claim === undefined || former === undefined) return undefined;
  const listing = join(gitFolder, "worktrees", basename(dirname(former)), "gitdir");
  return pointerIn(listing, "", disk) === claim
    ? { top, gitFolder, isGenuine: true, ties: [claim, listing] }
    : undefined;
}

/** The top folders of a repository's checkouts, the main one first. */
export function checkoutsOf(gitFolder: string, disk: Disk): string[] {
  const entries = join(gitFolder, "worktrees");
  const linked = disk.list(entries).flatMap(({ name }) => pointerIn(join(entries, name, "gitdir"), "", disk) ?? []);
  return [...(basename(gitFolder) === ".git" ? [gitFolder] : []), ...linked].map(dirname);
}

function pointerIn(file: string, prefix: string, disk: Disk): string | undefined {
  const text = disk.text(file)?.trimEnd();
  if (!text?.startsWith(prefix)) return undefined;
  try {
    return canonicalPath(resolve(dirname(file), text.slice(prefix.length)), disk);
  } catch {
    return undefined;
  }
}
