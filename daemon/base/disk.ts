// Everything that Shiin asks about the files that an action may touch. Tests hand it a table instead.
import {
  accessSync,
  closeSync,
  constants,
  type Dirent,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  type Stats,
  statSync,
} from "node:fs";
import { errnoOf, readText } from "./files.ts";

/** A device, pipe or socket is `other`. */
export type Kind = "file" | "folder" | "link" | "other";

/** No method throws: what cannot be reached is absent, as it is for the agent, who is the same user. */
export interface Disk {
  /** What is at the path, without following a link at its end. */
  kind(path: string): Kind | undefined;
  linkTarget(path: string): string | undefined;
  list(folder: string): { name: string; kind: Kind }[];
  /** A regular file's text, if it has at most `maxBytes`, or 1 MiB. */
  text(path: string, maxBytes?: number): string | undefined;
  canEnter(folder: string): boolean;
  /**
   * Whether a folder cannot be listed here although an agent may be able to: macOS keeps Documents and the like from
   * background processes, and a folder's owner can give its permissions back.
   */
  isWithheld(folder: string): boolean;
  /** Whether this existing path is also found under another case. */
  ignoresCase(path: string): boolean;
}

const MAX_TEXT_BYTES = 1 << 20;
/** Some file systems keep times in steps of two seconds. */
const SETTLED_MS = 2500;
const QUIETLY = { throwIfNoEntry: false };

/** Undefined where `look` throws. */
export function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/**
 * Changes with a folder's entries. Undefined if they changed just now: file times are coarse, so they could change
 * again and keep the stamp. It also waits out a look that was taken earlier for the same action.
 */
export function settledStampOf(folder: string, stats = attempt(() => statSync(folder, QUIETLY))): string | undefined {
  return stats && stats.ctimeMs < Date.now() - SETTLED_MS ? `${stats.dev}:${stats.ino}:${stats.ctimeMs}` : undefined;
}

export function kindOf(entry: Stats | Dirent): Kind {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "other";
}

function ignoresCase(path: string): boolean {
  const last = /[a-z](?=[^a-z]*$)/i.exec(path);
  if (!last) return process.platform === "darwin";
  const swapped = last[0] === last[0].toLowerCase() ? last[0].toUpperCase() : last[0].toLowerCase();
  const twin = attempt(() => lstatSync(path.slice(0, last.index) + swapped + path.slice(last.index + 1), QUIETLY));
  return twin !== undefined && twin.ino === attempt(() => lstatSync(path).ino);
}

function isWithheld(folder: string): boolean {
  try {
    closeSync(openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY));
    return false;
  } catch (error) {
    if (errnoOf(error) !== "EACCES") return errnoOf(error) === "EPERM";
    return attempt(() => statSync(folder).uid) === process.getuid?.();
  }
}

export const realDisk: Disk = {
  kind(path) {
    const stats = attempt(() => lstatSync(path, QUIETLY));
    return stats && kindOf(stats);
  },
  linkTarget: (path) => attempt(() => readlinkSync(path)),
  list(folder) {
    const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    return entries.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
  },
  text(path, maxBytes = MAX_TEXT_BYTES) {
    const stats = attempt(() => statSync(path, QUIETLY));
    return stats?.isFile() && stats.size <= maxBytes ? attempt(() => readText(path)) : undefined;
  },
  canEnter: (folder) => attempt(() => accessSync(folder, constants.X_OK) ?? true) ?? false,
  isWithheld,
  ignoresCase,
};
