// The writes to a log's file. All but the sync are made under the database's write lock.
import {
  appendFileSync,
  closeSync,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  truncateSync,
} from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { stampOf, syncFolder } from "../base/files.ts";
import { type Head, saveHead } from "../store/log-heads.ts";
import { explainStoreError, type Store } from "../store/store.ts";
import { firstAfter, segmentPath, segmentsOf } from "./segments.ts";

const syncData = promisify(fdatasync);

export interface Appended {
  head: Head;
  /** The file's size before. */
  from: number;
  /** Its stamp after. */
  stamp: string;
}

/** Appends lines that end at `head`, and saves the head. `synced` is the last event known to be on the disk. */
export function extendLog(store: Store, path: string, text: string, head: Head, synced: Head): Appended {
  const fd = openSync(path, "a", 0o600);
  try {
    const { size } = fstatSync(fd);
    try {
      appendFileSync(fd, text);
      const stamp = stampOf(path) ?? "";
      if (size === 0) for (const folder of [dirname(path), dirname(dirname(path))]) syncFolder(folder);
      saveHead(store, path, { synced, written: head, writtenAt: Date.now(), stamp });
      return { head, from: size, stamp };
    } catch (error) {
      // These actions will be denied, so no line may be left to say that they were allowed.
      ftruncateSync(fd, size);
      throw error;
    }
  } finally {
    closeSync(fd);
  }
}

/** Makes a file of at least `limit` bytes, which ends at `head`, the newest segment. The next append starts a new one. */
export function rotateLog(path: string, head: Head, limit: number): boolean {
  const stats = lstatSync(path);
  if (stats.size < limit || !stats.isFile()) return false;
  const first = firstAfter(segmentsOf(path));
  if (first > head.seq) return false;
  const segment = segmentPath(path, first, head.seq);
  // Later syncs reach only the new file, and a power cut must not leave a hole before it.
  const fd = openSync(path, "r+");
  try {
    fdatasyncSync(fd);
  } finally {
    closeSync(fd);
  }
  mkdirSync(dirname(segment), { recursive: true, mode: 0o700 });
  renameSync(path, segment);
  syncFolder(dirname(segment));
  return true;
}

/** Removes lines whose transaction failed to commit, unless another writer has adopted them since. */
export function takeBack(store: Store, path: string, { from, stamp }: Appended): void {
  store.exclusively(() => {
    if (stampOf(path) === stamp) truncateSync(path, from);
  });
}

/** On another thread, and with no lock held: other actions are decided meanwhile. */
export async function syncLog(path: string): Promise<void> {
  const fd = openSync(path, "r+");
  try {
    await syncData(fd);
  } finally {
    closeSync(fd);
  }
}

export function explainWriteError(store: Store, path: string, error: unknown): ShiinError {
  const explained = explainStoreError(store.home, error);
  if (explained instanceof ShiinError) return explained;
  return new ShiinError(Code.logUnwritable, `The audit log ${path} could not be written: ${messageOf(error)}.`, {
    remedy:
      "Make the file and its folder writable, with room on the disk. Or run `shiin audit repair` in the project to start a new log.",
    cause: error,
  });
}
