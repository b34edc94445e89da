// One look at the disk: it saves what is new, and appends each difference from the last look to the journal.
import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Work } from "../base/slices.ts";
import { secretKindOf } from "../classify/secrets/names.ts";
import { isWithin } from "../engine/action.ts";
import { isRemade, mayBeRemade } from "../workspace/remade.ts";
import type { Activity } from "./activity.ts";
import { CHUNK_BYTES, readChunks } from "./chunks.ts";
import type { Coverage } from "./coverage.ts";
import type { UndoDatabase } from "./database.ts";
import { addChange, bytesUnder, eachSeenUnder, lastSeen, RECHECK, type Seen, setSeen, stampsIn } from "./journal.ts";
import {
  decodePath,
  encodePath,
  foldersBetween,
  forFs,
  isOutOfReach,
  lstatOf,
  type RawPath,
  splitPath,
} from "./paths.ts";
import { Secrets } from "./secrets.ts";
import {
  contentOf,
  type FileState,
  isSameState,
  modeOf,
  type PathState,
  type Unsaved,
  unsavedOf,
  versionOf,
} from "./state.ts";

/** A file that must be read. A first save has one for every file, so those of a folder share its path. */
interface Unread {
  folder: RawPath;
  name: string;
  size: number;
  ino: number;
  /** All its folder's entries were known, so if it was not among them it is new. */
  inListed: boolean;
}

/** Whether all of a folder's entries were known before this look. */
type Listing = "listed" | "unlisted" | "no folder";

/** A file that an undo is writing, and has yet to rename. */
export const DRAFT_NAME = /^\.shiin-undo-\d+\.tmp$/;

/** Bounds time and memory. */
const MAX_ENTRIES = 500_000;
const ENTRIES_PER_STEP = 64;
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
/** A second write within one tick of the file system's clock would leave the same times. */
const TICK_MS = 25;
const COARSE_TICK_MS = 2000;

export class WorkspaceScan {
  readonly secrets: Secrets;
  /** How many entries it has met. */
  entries = 0;
  /** How many files did not fit in the store. */
  unfitted = 0;
  /** It met a file with a second name that the activity did not know of. The other name may have changed unseen. */
  metNewLink = false;
  readonly #db: UndoDatabase;
  readonly #coverage: Coverage;
  readonly #activity: Activity | undefined;
  readonly #isNamed: boolean;
  readonly #root: RawPath;
  readonly #neverSaved: RawPath[];
  readonly #entered = new Map<RawPath, Listing>();
  #unread: Unread[] = [];
  #unlisted: RawPath[] = [];
  #device: number | undefined;

  /** A look at the whole workspace may fill half the store. One at named paths may fill all of it. */
  constructor(db: UndoDatabase, coverage: Coverage, reach: "workspace" | "named", activity?: Activity) {
    this.#isNamed = reach === "named";
    this.#db = db;
    this.#coverage = coverage;
    this.#activity = activity;
    this.#root = encodePath(coverage.places.root);
    this.#neverSaved = [`${this.#root}/.git`, `${this.#root}/.shiin`, encodePath(coverage.places.state)];
    this.secrets = new Secrets(db, coverage);
  }

  /** Looks at these paths of the workspace, and at all under them. */
  *look(paths: Iterable<RawPath>): Work<void> {
    const all = new Set(paths);
    for (const path of all) {
      if (this.#neverSaved.some((folder) => isWithin(path, folder))) continue;
      const above = path === this.#root ? [] : [this.#root, ...foldersBetween(this.#root, path)];
      if (above.some((folder) => all.has(folder))) continue;
      let parent = "unlisted" as Listing;
      for (const folder of above) {
        parent = this.#entered.get(folder) ?? (yield* this.#enter(folder, parent === "listed"));
        if (parent === "no folder") break;
      }
      if (parent !== "no folder") yield* this.#tree(path, parent === "listed");
      if (all.size > 1) yield;
    }
    yield* this.#readAll();
    for (const folder of this.#unlisted.splice(0)) {
      const seen = lastSeen(this.#db, folder);
      if (seen?.state?.kind === "folder") setSeen(this.#db, folder, seen, { ...seen, stamp: settled(seen.stamp) });
      if (++this.entries % ENTRIES_PER_STEP === 0) yield;
    }
  }

  *#enter(folder: RawPath, inListed: boolean): Work<Listing> {
    const stats = lstatOf(folder);
    if (typeof stats === "object") this.#device ??= stats.dev;
    const found = yield* this.#entry(folder, stats, inListed);
    this.#entered.set(folder, found);
    return found;
  }

  *#tree(top: RawPath, inListed: boolean): Work<void> {
    const waiting = [{ folder: top, found: yield* this.#enter(top, inListed) }];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const { folder, found } = next;
      const names = found === "no folder" ? undefined : this.#list(folder);
      if (!names) continue;
      const stamps = stampsIn(this.#db, folder);
      for (const name of names) {
        const path = `${folder}/${name}`;
        const stamp = stamps.get(name);
        stamps.delete(name);
        if (++this.entries % ENTRIES_PER_STEP === 0) yield* this.#pause();
        if (this.#neverSaved.includes(path)) continue;
        const stats = lstatOf(path);
        const isPlain = typeof stats === "object" && stats.isFile() && stats.nlink === 1;
        if (isPlain && !this.#isNamed && stamp === stampOf(stats)) continue;
        const inner = yield* this.#entry(path, stats, found === "listed", [folder, name]);
        if (inner !== "no folder") waiting.push({ folder: path, found: inner });
      }
      for (const name of stamps.keys()) {
        // It was not in the listing, but may have been made since.
        yield* this.#entry(`${folder}/${name}`, lstatOf(`${folder}/${name}`), found === "listed");
        yield;
      }
      if (found === "unlisted") this.#unlisted.push(folder);
    }
  }

  *#pause(): Work<void> {
    if (this.entries > MAX_ENTRIES) {
      const problem = `The workspace has more than ${MAX_ENTRIES.toLocaleString("en-US")} files to save.`;
      throw new ShiinError(Code.undoStore, problem, { remedy: "Name its largest folders in undo.exclude." });
    }
    yield;
  }

  #list(folder: RawPath): string[] | undefined {
    this.#activity?.watch(folder);
    try {
      return readdirSync(forFs(folder), "latin1");
    } catch (error) {
      if (isOutOfReach(error)) return undefined;
      throw error;
    }
  }

  /** Brings one path up to date, but not what is under it. */
  *#entry(
    path: RawPath,
    stats: ReturnType<typeof lstatOf>,
    inListed: boolean,
    [folder, name] = splitPath(path),
  ): Work<Listing> {
    if (stats === "unreachable" || DRAFT_NAME.test(name)) return "no folder";
    const old = lastSeen(this.#db, path);
    if (stats) this.#noteUnwatchable(path, stats);
    const why = stats && path !== this.#root ? this.#whySkipped(path, name, stats, old) : undefined;
    if (!stats || why) {
      yield* this.#record(path, { stamp: "", state: why && { kind: "skipped", why } }, inListed);
    } else if (stats.isDirectory()) {
      const wasFolder = old?.state?.kind === "folder";
      const isListed = wasFolder ? !old.stamp.endsWith(RECHECK) : isKnown(old, inListed);
      const stamp = `${modeOf(stats)}${isListed ? "" : RECHECK}`;
      if (stamp !== old?.stamp) {
        yield* this.#record(path, { stamp, state: { kind: "folder", mode: modeOf(stats) } }, inListed);
      }
      return isListed ? "listed" : "unlisted";
    } else if (stats.isSymbolicLink()) {
      const target = linkTargetOf(path);
      const link: Seen = { stamp: stampOf(stats), state: { kind: "link", target: target ?? "" } };
      if (target && !(link.stamp === old?.stamp && isSameState(link.state, old.state))) {
        yield* this.#record(path, link, inListed);
      }
    } else if (stampOf(stats) !== old?.stamp || (this.#isNamed && unsavedOf(old.state) === "full")) {
      this.#unread.push({ folder, name, size: stats.size, ino: stats.ino, inListed });
    }
    return "no folder";
  }

  #noteUnwatchable(path: RawPath, stats: Stats): void {
    if (!this.#activity || this.#activity.unwatchable.has(path)) return;
    const isLinked = stats.isFile() && stats.nlink > 1;
    if (isLinked || (stats.isDirectory() && stats.dev !== this.#device)) this.#activity.unwatchable.add(path);
    this.metNewLink ||= isLinked;
  }

  #whySkipped(path: RawPath, name: string, stats: Stats, old: Seen | undefined) {
    if (this.#coverage.isExcluded(decodePath(path))) return "excluded";
    if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink() ? undefined : "special";
    // A folder that is being saved stays so, or one line in an ignore file could strip it of its copy.
    if (old?.state?.kind === "folder" || !mayBeRemade(name) || !isRemade(decodePath(path))) return undefined;
    this.#activity?.remade.add(path);
    return "remade";
  }

  /** Likely secrets come first, so that their copies are known. Where room is short, small files come next. */
  *#readAll(): Work<void> {
    const maxBytes = this.#coverage.maxStoreBytes / (this.#isNamed ? 1 : 2);
    const files = this.#unread;
    this.#unread = [];
    const wanted = files.reduce((sum, { size }) => sum + (size > this.#coverage.maxFileBytes ? 0 : size), 0);
    let room = wanted > maxBytes / 1000 ? maxBytes - bytesUnder(this.#db, this.#root) : Number.POSITIVE_INFINITY;
    if (wanted > room) files.sort((a, b) => a.size - b.size);
    const others: Unread[] = [];
    for (const file of files) {
      const path = decodePath(`${file.folder}/${file.name}`);
      const isLikely =
        files.length > 1 && (secretKindOf(splitPath(path)[1]) !== undefined || this.#coverage.isForbidden(path));
      if (isLikely) room -= yield* this.#read(file, room);
      else others.push(file);
      yield;
    }
    for (const file of others) {
      room -= yield* this.#read(file, room);
      yield;
    }
  }

  /** Gives how many more bytes the workspace's saved files now take. */
  *#read({ folder, name, ino, inListed }: Unread, room: number): Work<number> {
    const path = `${folder}/${name}`;
    const seen = lastSeen(this.#db, path);
    const old = seen?.state;
    const fd = openToRead(path);
    try {
      const stats = fd === undefined ? lstatOf(path) : fstatSync(fd);
      // It was replaced after it was listed. If a link took a folder's place, it is not even in the workspace.
      if (typeof stats !== "object" || !stats.isFile() || (stats.ino !== ino && !this.#isDirect(path))) return 0;
      const tick = stats.ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS;
      const stamp = stampOf(stats) + (Date.now() - stats.ctimeMs < tick ? RECHECK : "");
      const had = old?.kind === "file" && !old.unsaved ? old.size : 0;
      const state = yield* this.#stateOf(path, fd, stats, old, room + had);
      // Another look may have seen a later version while this one paused.
      if (stats.size > CHUNK_BYTES && lastSeen(this.#db, path)?.stamp !== seen?.stamp) return 0;
      yield* this.#record(path, { stamp, state }, inListed);
      return (state.unsaved ? 0 : state.size) - had;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  *#stateOf(
    path: RawPath,
    fd: number | undefined,
    stats: Stats,
    old: PathState | undefined,
    room: number,
  ): Work<FileState> {
    const file = { kind: "file", mode: modeOf(stats), size: stats.size } as const;
    const unsaved = (why: Unsaved) => ({ ...file, unsaved: why, version: versionOf(stats) });
    if (fd === undefined) {
      // After `chmod 000`, the copy is still good.
      const isUnchanged = lastSeen(this.#db, path)?.stamp.startsWith(`${versionOf(stats)}:`);
      return isUnchanged && contentOf(old) !== undefined ? { ...file, content: contentOf(old) } : unsaved("unreadable");
    }
    let whole: string | undefined;
    const text = (maxBytes: number) => {
      if (stats.size > maxBytes) return undefined;
      whole ??= new TextDecoder().decode(readFileSync(fd));
      return whole;
    };
    if (yield* this.secrets.isSecret({ path, fd, stats, text }, unsavedOf(old) === "secret")) return unsaved("secret");
    if (stats.size > this.#coverage.maxFileBytes) return unsaved("large");
    if (stats.size > room) {
      this.unfitted++;
      return unsaved("full");
    }
    return { kind: "file", mode: file.mode, size: file.size, content: yield* readChunks(fd, stats.size, this.#db) };
  }

  #isDirect(path: RawPath): boolean {
    return foldersBetween(this.#root, path).every((folder) => {
      const stats = lstatOf(folder);
      return typeof stats === "object" && stats.isDirectory();
    });
  }

  *#record(path: RawPath, seen: Seen, inListed: boolean): Work<void> {
    const db = this.#db;
    const isExcluded = seen.state?.kind === "skipped" && seen.state.why === "excluded";
    let old = lastSeen(db, path);
    if (old?.state?.kind === "folder" && seen.state?.kind !== "folder") {
      yield* eachSeenUnder(db, path, (inner, was) => {
        if (!isExcluded) addChange(db, inner, was.state, undefined);
        setSeen(db, inner, was, undefined);
      });
      old = lastSeen(db, path);
    }
    // The same file may come to be saved, or stop being so.
    const isSameFile =
      settled(old?.stamp ?? "") === settled(seen.stamp) && (unsavedOf(old?.state) || unsavedOf(seen.state));
    if (isKnown(old, inListed) && !isExcluded && !isSameFile) addChange(db, path, old?.state, seen.state);
    // In a folder that is not listed, only a row can say that there was nothing.
    if (seen.state || !inListed) setSeen(db, path, old, seen);
    else if (old) setSeen(db, path, old, undefined);
  }
}

/** Whether it is known what was at a path before. If not, what is there now is no change. */
function isKnown(old: Seen | undefined, inListed: boolean): boolean {
  return old ? old.state?.kind !== "skipped" || old.state.why === "special" : inListed;
}

function stampOf(stats: Stats): string {
  return `${versionOf(stats)}:${stats.ctimeMs}`;
}

function settled(stamp: string): string {
  return stamp.replace(RECHECK, "");
}

function openToRead(path: RawPath): number | undefined {
  try {
    return openSync(forFs(path), READ_FLAGS);
  } catch (error) {
    if (isOutOfReach(error)) return undefined;
    throw error;
  }
}

function linkTargetOf(path: RawPath): string | undefined {
  try {
    return readlinkSync(forFs(path), "latin1");
  } catch (error) {
    if (isOutOfReach(error)) return undefined;
    throw error;
  }
}
