// Carries out an undo's steps. A file is written beside its place and renamed into it, so it is never half written,
// and no link, hard or symbolic, is written through.
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import { printable } from "../base/text.ts";
import { savedBytes } from "./chunks.ts";
import type { UndoDatabase } from "./database.ts";
import { lastSeen } from "./journal.ts";
import { decodePath, foldersBetween, forFs, lstatOf, type RawPath, splitPath } from "./paths.ts";
import { OWNER_ALL, type UndoStep } from "./plan.ts";
import { modeOf, type PathState, versionOf } from "./state.ts";

const IS_LINUX = process.platform === "linux";
/** Opens what its owner may not even read. */
const O_PATH = 0o10000000;
const PIN_FLAGS = constants.O_NOFOLLOW | (IS_LINUX ? O_PATH : constants.O_RDONLY);

export function draftNameOf(pid: number): string {
  return `.shiin-undo-${pid}.tmp`;
}

/** Gives the steps that could not be taken because a folder still holds other files. Throws at any other obstacle. */
export function restore(db: UndoDatabase, root: RawPath, steps: UndoStep[]): UndoStep[] {
  const stuck = new Set<UndoStep>();
  const each = (some: UndoStep[], take: (step: UndoStep) => void) => {
    for (const step of some) {
      try {
        take(step);
      } catch (cause) {
        const path = printable(decodePath(step.path.slice(root.length + 1)));
        throw new ShiinError(Code.undoStopped, `The undo stopped at ${path}: ${reasonOf(cause)}.`, {
          remedy: "Nothing is lost. Mend that, then run the same command again to finish.",
          cause,
        });
      }
    }
  };
  const isFolder = (state: PathState | undefined) => state?.kind === "folder";
  const isUnderStuck = ({ path }: UndoStep) => [...stuck].some((step) => path.startsWith(`${step.path}/`));
  const childrenFirst = steps.toReversed();
  // A moved file must leave its folder before that can go, and needs its old folder first.
  const clear = (step: UndoStep) => {
    if (step.now && !(step.target && isFolder(step.now) === isFolder(step.target))) {
      if (remove(db, step)) stuck.delete(step);
      else stuck.add(step);
    }
  };

  each(
    steps.filter(({ now }) => isFolder(now)),
    ({ path, now }) => setFolderMode(path, (now as { mode: number }).mode | OWNER_ALL),
  );
  each(childrenFirst, clear);
  each(
    steps.filter((step) => step.target && !stuck.has(step) && !isUnderStuck(step)),
    (step) => put(db, root, step),
  );
  each(
    [...stuck].filter(({ target }) => !target),
    clear,
  );
  each(childrenFirst, (step) => {
    const state = stuck.has(step) ? step.now : step.target;
    if (state?.kind === "folder") setFolderMode(step.path, state.mode);
  });
  return [...stuck];
}

/** Removes what an undo that was killed may have left in these folders. */
export function removeDrafts(folders: Iterable<RawPath>, pid: number): void {
  for (const folder of folders) {
    const name = draftNameOf(pid);
    if (lstatOf(`${folder}/${name}`)) inFolder(folder, (at) => rmSync(forFs(`${at}/${name}`), { force: true }));
  }
}

/** False for a folder that is not empty. */
function remove(db: UndoDatabase, { path, now }: UndoStep): boolean {
  const [folder, name] = splitPath(path);
  return inFolder(folder, (at) => {
    const place = `${at}/${name}`;
    requireUnchanged(db, path, place, now);
    if (now?.kind !== "folder") unlinkSync(forFs(place));
    else if (readdirSync(forFs(place)).length > 0) return false;
    else rmdirSync(forFs(place));
    return true;
  });
}

function put(db: UndoDatabase, root: RawPath, { path, now, target, movedTo }: UndoStep): void {
  if (now?.kind === "folder" && target?.kind === "folder") return;
  for (const parent of foldersBetween(root, path)) {
    const [folder, name] = splitPath(parent);
    if (!lstatOf(parent)) inFolder(folder, (at) => mkdirSync(forFs(`${at}/${name}`)));
  }
  const [folder, name] = splitPath(path);
  inFolder(folder, (at) => {
    const place = `${at}/${name}`;
    const draft = forFs(`${at}/${draftNameOf(process.pid)}`);
    if (target?.kind === "folder") {
      mkdirSync(forFs(place), target.mode | OWNER_ALL);
      return setFolderMode(path, target.mode | OWNER_ALL);
    }
    const requireRoom = () => requireUnchanged(db, path, place, now?.kind === "folder" ? undefined : now);
    if (movedTo) {
      const [from, stray] = splitPath(movedTo);
      return inFolder(from, (there) => {
        requireUnchanged(db, movedTo, `${there}/${stray}`, target);
        requireRoom();
        renameSync(forFs(`${there}/${stray}`), forFs(place));
      });
    }
    if (target?.kind === "file" && target.unsaved) {
      return pinned(place, 0, (file) => {
        requireRoom();
        chmodSync(forFs(file), target.mode);
      });
    }
    try {
      if (target?.kind === "link") symlinkSync(Buffer.from(target.target, "latin1"), draft);
      else if (target?.kind === "file") writeDraft(draft, savedBytes(db, target.content ?? ""), target.mode);
      requireRoom();
      renameSync(draft, forFs(place));
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  });
}

function writeDraft(draft: string | Buffer, chunks: Iterable<Buffer>, mode: number): void {
  const fd = openSync(draft, "wx", 0o600);
  try {
    for (const bytes of chunks) writeFileSync(fd, bytes);
    fchmodSync(fd, mode);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

function setFolderMode(path: RawPath, mode: number): void {
  inFolder(path, (at, stats) => modeOf(stats) === mode || chmodSync(forFs(at), mode));
}

/** What is at `place` must be what the last look saved of `path`. */
function requireUnchanged(db: UndoDatabase, path: RawPath, place: RawPath, state: PathState | undefined): void {
  const stats = lstatOf(place);
  const isThere = typeof stats === "object";
  let isSame = stats === undefined;
  if (state?.kind === "folder") isSame = isThere && stats.isDirectory();
  else if (state) isSame = isThere && lastSeen(db, path)?.stamp.startsWith(`${versionOf(stats)}:`) === true;
  if (!isSame) throw new Error("it changed while the undo ran");
}

/** Runs `work` with a path to the folder, having checked that no link leads there. */
function inFolder<T>(folder: RawPath, work: (at: RawPath, stats: Stats) => T): T {
  return pinned(folder, constants.O_DIRECTORY, (at, stats) => {
    const real = IS_LINUX ? readlinkSync(at, "latin1") : realpathSync.native(forFs(at), "latin1");
    if (real !== folder) throw new Error("a link has taken the place of a folder on the way");
    return work(at, stats);
  });
}

/** On Linux, the path that `work` gets goes through a descriptor, so a link that is planted meanwhile changes nothing. */
function pinned<T>(path: RawPath, flags: number, work: (at: RawPath, stats: Stats) => T): T {
  const fd = openSync(forFs(path), PIN_FLAGS | flags);
  try {
    const stats = fstatSync(fd);
    if (stats.isSymbolicLink()) throw new Error("a link has taken its place");
    return work(IS_LINUX ? `/proc/self/fd/${fd}` : path, stats);
  } finally {
    closeSync(fd);
  }
}

/** Node's own message would name the descriptor's path. */
function reasonOf(error: unknown): string {
  const message = messageOf(error);
  return errnoOf(error) ? (/^\w+: ([^,]+)/.exec(message)?.[1] ?? message) : message;
}
