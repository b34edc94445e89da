// Which folders hold a file that git tracks. The index is read directly, because a hook may start no process.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { type Disk, realDisk } from "../base/disk.ts";
import { stampOf } from "../base/files.ts";
import { ancestorsOf } from "../base/paths.ts";
import { Recent } from "../base/recent.ts";

/** A working tree, the folder with its HEAD and index, and the folder that all the repository's working trees share. */
export interface GitFolders {
  top: string;
  gitDir: string;
  commonDir: string;
}

const HEADER_BYTES = 12;
export const STAT_BYTES = 40;
const EXTENDED_FLAG = 0x4000;
const SLASH = 0x2f;

const byIndex = new Recent<{ stamp: string; folders: Set<string> | undefined }>(16);

/** The nearest working tree that holds a folder. */
export function gitFoldersOf(folder: string, disk: Disk = realDisk): GitFolders | undefined {
  const top = ancestorsOf(folder).find((each) => disk.kind(join(each, ".git")));
  if (top === undefined) return undefined;
  const gitDir = resolve(top, /^gitdir: (.+)/.exec(disk.text(join(top, ".git")) ?? "")?.[1] ?? ".git");
  return { top, gitDir, commonDir: resolve(gitDir, disk.text(join(gitDir, "commondir"))?.trim() ?? ".") };
}

/** Whether the index lists a file under `folder`. An index that cannot be read may list anything. */
export function tracksUnder(git: GitFolders, folder: string): boolean {
  const stamp = stampOf(join(git.gitDir, "index"));
  if (stamp === undefined) return false;
  let known = byIndex.get(git.gitDir);
  if (known?.stamp !== stamp) known = byIndex.set(git.gitDir, { stamp, folders: trackedFolders(git) });
  return known.folders?.has(folded(relative(git.top, folder))) ?? true;
}

/** A volume may ignore case and Unicode form. */
function folded(path: string): string {
  return path.normalize().toLowerCase();
}

/** The size of the repository's object ids. */
export function hashBytesOf(commonDir: string): number {
  return /objectformat\s*=\s*sha256/i.test(realDisk.text(join(commonDir, "config")) ?? "") ? 32 : 20;
}

function trackedFolders({ gitDir, commonDir }: GitFolders): Set<string> | undefined {
  const hashBytes = hashBytesOf(commonDir);
  const folders = new Set<string>();
  try {
    // A split index keeps most of its entries in a shared file.
    for (const name of readdirSync(gitDir).filter((each) => /^(index$|sharedindex\.)/.test(each))) {
      for (const folder of foldersIn(readFileSync(join(gitDir, name)), hashBytes)) {
        const path = folded(folder);
        for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) folders.add(path.slice(0, end));
      }
    }
    return folders;
  } catch {
    return undefined;
  }
}

function foldersIn(index: Buffer, hashBytes: number): string[] {
  const folders: string[] = [];
  let folderLength = 0;
  eachIndexEntry(index, hashBytes, (name, length, unchanged) => {
    const slash = length === 0 ? 0 : Math.max(0, name.lastIndexOf(SLASH, length - 1));
    if (unchanged <= folderLength || slash !== folderLength) folders.push(name.toString("utf8", 0, slash));
    folderLength = slash;
  });
  return folders;
}

/**
 * Reads an index's entries, as gitformat-index(5) lays them out. Throws if the file is not an index. `take` gets a
 * buffer that starts with the name, the name's length, how much of it the previous one shares, and the entry's offset.
 */
export function eachIndexEntry(
  index: Buffer,
  hashBytes: number,
  take: (name: Buffer, length: number, unchanged: number, start: number) => void,
): void {
  const version = index.readUInt32BE(4);
  if (index.toString("latin1", 0, 4) !== "DIRC" || version < 2 || version > 4) throw new Error("Not a git index.");
  const name = Buffer.alloc(1 << 16);
  let length = 0;
  for (let at = HEADER_BYTES, left = index.readUInt32BE(8); left > 0; left--) {
    const start = at;
    at += STAT_BYTES + hashBytes;
    at += index.readUInt16BE(at) & EXTENDED_FLAG ? 4 : 2;
    // Version 4 says how many bytes to take off the previous name, and gives only the rest.
    let dropped = version === 4 ? -1 : length;
    for (let byte = version === 4 ? 0x80 : 0; byte & 0x80; ) {
      byte = index.readUInt8(at++);
      dropped = (dropped + 1) * 128 + (byte & 0x7f);
    }
    length -= dropped;
    let unchanged = length;
    for (; index.readUInt8(at) !== 0; length++, at++) {
      const byte = index[at] as number;
      if (unchanged === length && name[length] === byte) unchanged++;
      name[length] = byte;
    }
    at = version === 4 ? at + 1 : start + ((at - start + 8) & ~7);
    take(name, length, unchanged, start);
  }
}
