// Where a profile's answers change on the disk as it is. The folders are walked once, and from then on only the
// entries that inotify names are looked at again, so a launch costs the same in a project of any size.
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { bytesOf, nameOf } from "../base/bytes.ts";
import { attempt } from "../base/disk.ts";
import { errnoOf } from "../base/files.ts";
import type { Work } from "../base/slices.ts";
import { FolderWatcher } from "../base/watch.ts";
import { isWithin } from "../engine/action.ts";
import type { Access } from "./access.ts";

export type EntryKind = "folder" | "file" | "link" | "socket";

/** A path whose access differs from its folder's. The object is replaced when the file is. */
export interface Entry {
  kind: EntryKind;
  access: Access;
  /** Tells the file from one that later has its path. */
  inode: string;
}

/** What is decided about one path. `State` is handed on to a folder's entries. */
export interface Judgement<State> {
  access: Access;
  /** Set for a folder whose entries are to be judged too. */
  inside?: State;
}

export interface Judge<State> {
  /** The paths that are judged whether or not a walk reaches them, each with the state to judge it in. */
  starts(): Map<string, State>;
  judge(path: string, kind: EntryKind, state: State): Judgement<State>;
  /** Whether a change to the file's content could change its access. */
  dependsOnContent(path: string): boolean;
}

interface Folder<State> {
  path: string;
  access: Access;
  state: State;
  /** The folder that holds it. A start has none. */
  above?: Folder<State>;
}

const ENTRIES_PER_STEP = 64;

export class Scan<State> {
  readonly entries = new Map<string, Entry>();
  /** Grows with each change to `entries`. */
  version = 0;
  readonly #judge: Judge<State>;
  readonly #watcher: FolderWatcher | undefined;
  readonly #watched = new Map<number, Folder<State>>();
  /** Past the system's limit on watches, a folder's time says whether to list it again. */
  readonly #unwatched = new Map<string, Folder<State> & { stamp: number | undefined }>();
  /** What could not be looked at, because a folder was closed at the time. Each catch-up tries again. */
  readonly #closed = new Map<string, Folder<State>>();
  /** Entries that were forgotten in this catch-up. One whose file is still there is taken back as it was. */
  readonly #forgotten = new Map<string, Entry>();
  #starts = new Map<string, State>();
  readonly #seenStarts = new Map<string, string>();

  constructor(judge: Judge<State>, { isWatched = true } = {}) {
    this.#judge = judge;
    this.#watcher = isWatched ? new FolderWatcher() : undefined;
  }

  /** Takes in every change that was made before the call. Without `isThorough`, only those in the folders that are walked. */
  *catchUp(isThorough = true): Work<void> {
    const { events = [], overflowed = false } = this.#watcher?.take() ?? {};
    const changed = new Map<string, { folder: Folder<State>; isReplaced: boolean }>();
    for (const [path, folder] of this.#closed) changed.set(path, { folder, isReplaced: false });
    this.#closed.clear();
    for (const { watch, name, kind } of events) {
      const folder = this.#watched.get(watch);
      if (kind === "unwatched") this.#watched.delete(watch);
      else if (folder) {
        const path = childOf(folder.path, nameOf(name));
        if (kind === "entry") changed.set(path, { folder, isReplaced: true });
        else if (!changed.has(path) && this.#judge.dependsOnContent(path))
          changed.set(path, { folder, isReplaced: false });
      }
    }
    let count = 0;
    for (const [path, { folder, isReplaced }] of changed) {
      if (++count % ENTRIES_PER_STEP === 0) yield;
      if (this.#starts.has(path)) {
        this.#seenStarts.delete(path);
        isThorough = true;
      }
      if (isReplaced) {
        this.#forget(path);
        // A file that is removed and made again can get its old inode, and the mount on it is gone all the same.
        this.#forgotten.delete(path);
      }
      const kind = kindAt(path);
      if (!kind && isClosed(path)) this.#closed.set(path, folder);
      else if (!this.#starts.has(path)) yield* this.#visit(path, kind, folder.state, folder);
    }
    if (overflowed) this.#seenStarts.clear();
    if (isThorough || overflowed) yield* this.#lookAround();
    yield* this.#lookAtUnwatched(overflowed);
    this.#forgotten.clear();
  }

  /** Makes the next thorough catch-up judge a start, and all under it, again. */
  invalidate(start: string): void {
    if (this.#seenStarts.has(start)) this.#seenStarts.set(start, "");
  }

  close(): void {
    this.#watcher?.close();
  }

  *#lookAround(): Work<void> {
    const previous = this.#starts;
    this.#starts = this.#judge.starts();
    for (const path of previous.keys())
      if (!this.#starts.has(path) && this.#seenStarts.delete(path)) this.#set(path, undefined);
    for (const [path, state] of this.#starts) {
      const stats = statsAt(path);
      const identity = stats ? inodeOf(stats) : "absent";
      if (this.#seenStarts.get(path) === identity) continue;
      if (this.#seenStarts.has(path)) this.#forget(path);
      this.#seenStarts.set(path, identity);
      yield* this.#visit(path, stats && kindOf(stats), state, undefined);
    }
  }

  *#lookAtUnwatched(hasLostEvents: boolean): Work<void> {
    for (const folder of [...this.#unwatched.values()]) {
      if (statsAt(folder.path)?.ctimeMs !== folder.stamp) yield* this.#list(folder, true);
    }
    if (!hasLostEvents && this.#unwatched.size === 0) return;
    for (const path of this.entries.keys()) if (!statsAt(path) && !isClosed(path)) this.#set(path, undefined);
  }

  /** A start has no folder above it, and is always an entry. */
  *#visit(path: string, kind: EntryKind | undefined, state: State, above: Folder<State> | undefined): Work<void> {
    const { access, inside } = kind ? this.#judge.judge(path, kind, state) : { access: undefined, inside: undefined };
    const stats = kind && access && access !== above?.access ? statsAt(path) : undefined;
    this.#set(path, kind && access && stats ? { kind, access, inode: inodeOf(stats) } : undefined);
    if (access && inside !== undefined) yield* this.#list({ path, access, state: inside, above }, false);
  }

  /** The watch comes first, so that no entry can slip in between. `isAgain` skips the folders that are known. */
  *#list(folder: Folder<State>, isAgain: boolean): Work<void> {
    if (isAnotherUsers(folder.path)) return;
    const bytes = bytesOf(folder.path);
    const watch = this.#watcher?.add(bytes);
    const stats = watch === undefined ? statsAt(folder.path) : undefined;
    this.#unwatched.delete(folder.path);
    if (watch !== undefined) this.#watched.set(watch, folder);
    else if (stats && this.#watcher) this.#unwatched.set(folder.path, { ...folder, stamp: settledTime(stats.ctimeMs) });
    let count = 0;
    for (const entry of this.#entriesOf(folder, bytes)) {
      if (count++ % ENTRIES_PER_STEP === 0) yield;
      const path = childOf(folder.path, nameOf(entry.name));
      if (this.#starts.has(path) || (isAgain && this.#unwatched.has(path))) continue;
      yield* this.#visit(path, kindOf(entry), folder.state, folder);
    }
  }

  /** What cannot be listed cannot be judged, and may still be entered, so it is hidden. */
  #entriesOf({ path, above }: Folder<State>, bytes: Buffer) {
    try {
      return readdirSync(bytes, { withFileTypes: true, encoding: "buffer" }) as unknown as ({ name: Buffer } & Typed)[];
    } catch (error) {
      const stats = ["ENOENT", "ENOTDIR"].includes(errnoOf(error) ?? "") ? undefined : statsAt(path);
      if (stats) this.#set(path, { kind: "folder", access: "none", inode: inodeOf(stats) });
      if (stats && above) this.#closed.set(path, above);
      if (!stats && errnoOf(error) === "ENAMETOOLONG") this.#hideNearest(dirname(path));
      return [];
    }
  }

  #hideNearest(folder: string): void {
    const stats = statsAt(folder);
    if (stats) this.#set(folder, { kind: "folder", access: "none", inode: inodeOf(stats) });
  }

  #set(path: string, entry: Entry | undefined): void {
    const known = this.entries.get(path);
    if (known?.inode === entry?.inode && known?.access === entry?.access) return;
    const earlier = this.#forgotten.get(path);
    if (entry)
      this.entries.set(path, earlier?.inode === entry.inode && earlier.access === entry.access ? earlier : entry);
    else this.entries.delete(path);
    this.version++;
  }

  #forget(path: string): void {
    for (const [known, entry] of this.entries) {
      if (!isWithin(known, path)) continue;
      this.#forgotten.set(known, entry);
      this.#set(known, undefined);
      this.#seenStarts.delete(known);
    }
  }
}

interface Typed {
  isDirectory(): boolean;
  isSymbolicLink(): boolean;
  isSocket(): boolean;
}

function kindOf(entry: Typed): EntryKind {
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : entry.isSocket() ? "socket" : "file";
}

export function statsAt(path: string) {
  return attempt(() => lstatSync(bytesOf(path), { throwIfNoEntry: false }));
}

/** Whether only another user may enter the folder. Inside the sandbox that holds for root too. */
export function isAnotherUsers(folder: string): boolean {
  const stats = statsAt(folder);
  if (!stats || stats.uid === process.getuid?.() || stats.mode & 0o001) return false;
  return !(stats.mode & 0o010 && [process.getgid?.(), ...(process.getgroups?.() ?? [])].includes(stats.gid));
}

export function inodeOf({ ino, birthtimeMs }: Stats): string {
  return `${ino}:${birthtimeMs}`;
}

function isClosed(path: string): boolean {
  try {
    lstatSync(bytesOf(path), { throwIfNoEntry: false });
    return false;
  } catch (error) {
    return errnoOf(error) === "EACCES";
  }
}

export function kindAt(path: string): EntryKind | undefined {
  const stats = statsAt(path);
  return stats && kindOf(stats);
}

function childOf(folder: string, name: string): string {
  return folder === "/" ? `/${name}` : `${folder}/${name}`;
}

/** File times are coarse, so a folder that has only just changed could change again and keep its time. */
function settledTime(ctimeMs: number): number | undefined {
  return ctimeMs < Date.now() - 20 ? ctimeMs : undefined;
}
