// Which paths of a workspace may have changed since the last look, so that the rest need not be examined.
import { statfsSync } from "node:fs";
import { readText, stampOf } from "../base/files.ts";
import { FolderWatcher } from "../base/watch.ts";
import { gitFoldersOf } from "../workspace/tracked.ts";
import { decodePath, forFs, type RawPath } from "./paths.ts";

/** ext2 to 4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs. On others, a change may come from another machine. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x1021994, 0x794c7630];

/** Editors and development servers need watches too. */
const SHARE_OF_WATCHES = 1 / 4;

/** A user may have as few as 128 inotify instances. */
const MAX_ACTIVITIES = 16;
/** An activity that has not been asked for this long gives way to a new one. */
const STALE_MS = 5 * 60 * 1000;

let watchesInUse = 0;
/** Each that is open, with when it was last asked. */
const lastUses = new Map<Activity, number>();

export class Activity {
  /** Paths that can change with no event: files with another hard link, and other file systems' folders. */
  readonly unwatchable = new Set<RawPath>();
  /** Folders that are left out as remade, which an ignore file or git's index can change. */
  readonly remade = new Set<RawPath>();
  readonly #folders = new Map<number, RawPath>();
  readonly #maxWatches = Number(readText("/proc/sys/fs/inotify/max_user_watches")) * SHARE_OF_WATCHES;
  readonly #watcher = new FolderWatcher({ everyWrite: true });
  readonly #index: string | undefined;
  #indexStamp: string | undefined;
  #isClosed = false;

  /** `identity` tells the folder from another that takes its place. */
  private constructor(
    root: RawPath,
    readonly identity: string,
  ) {
    const git = gitFoldersOf(decodePath(root));
    this.#index = git && `${git.gitDir}/index`;
    this.#indexStamp = this.#index && stampOf(this.#index);
    lastUses.set(this, performance.now());
  }

  /** Undefined where the system cannot report every change, or too many workspaces are in use. */
  static start(root: RawPath, identity: string): Activity | undefined {
    if (lastUses.size >= MAX_ACTIVITIES) [...lastUses].find(([, at]) => performance.now() - at > STALE_MS)?.[0].close();
    if (lastUses.size >= MAX_ACTIVITIES) return undefined;
    try {
      const isLocal = process.platform === "linux" && LOCAL_FILE_SYSTEMS.includes(statfsSync(forFs(root)).type);
      return isLocal ? new Activity(root, identity) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Call it before listing the folder, so that nothing falls between the two. */
  watch(folder: RawPath): void {
    if (this.#isClosed) return;
    const watch = watchesInUse < this.#maxWatches ? this.#watcher.add(Buffer.from(folder, "latin1")) : undefined;
    if (watch === undefined) this.unwatchable.add(folder);
    else {
      if (!this.#folders.has(watch)) watchesInUse++;
      this.#folders.set(watch, folder);
    }
  }

  /** The paths to examine, each with all under it. Undefined when events were lost. */
  take(): Set<RawPath> | undefined {
    const { events, overflowed } = this.#watcher.take();
    if (overflowed || this.#isClosed) return undefined;
    lastUses.set(this, performance.now());
    const paths = new Set(this.unwatchable);
    const indexStamp = this.#index && stampOf(this.#index);
    let mayBeTracked = indexStamp !== this.#indexStamp;
    this.#indexStamp = indexStamp;
    for (const { watch, name, kind } of events) {
      const folder = this.#folders.get(watch);
      if (folder === undefined) continue;
      if (kind === "unwatched") {
        this.#folders.delete(watch);
        watchesInUse--;
        paths.add(folder);
      } else if (name.length > 0) {
        const entry = name.toString("latin1");
        paths.add(`${folder}/${entry}`);
        mayBeTracked ||= entry === ".gitignore" || entry === ".git";
      }
    }
    if (mayBeTracked) for (const folder of this.remade) paths.add(folder);
    return paths;
  }

  close(): void {
    this.#isClosed = true;
    lastUses.delete(this);
    watchesInUse -= this.#folders.size;
    this.#folders.clear();
    this.#watcher.close();
  }
}
