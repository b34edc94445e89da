// A file's name is bytes, and need not be UTF-8. Undo holds a path as a string with one character for each byte.
import { lstatSync, type Stats } from "node:fs";
import { errnoOf } from "../base/files.ts";

/** An absolute path, with one character for each byte. */
export type RawPath = string;

const NOT_ASCII = /[^\0-\x7f]/;
const QUIETLY = { throwIfNoEntry: false };

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function encodePath(text: string): RawPath {
  return isAscii(text) ? text : Buffer.from(text).toString("latin1");
}

/** Bytes that are not UTF-8 become U+FFFD, so the result is for matching and showing, not for opening. */
export function decodePath(path: RawPath): string {
  return isAscii(path) ? path : Buffer.from(path, "latin1").toString();
}

/** As `node:fs` takes it. */
export function forFs(path: RawPath): string | Buffer {
  return isAscii(path) ? path : Buffer.from(path, "latin1");
}

export function splitPath(path: RawPath): [folder: RawPath, name: string] {
  const slash = path.lastIndexOf("/");
  return [path.slice(0, slash), path.slice(slash + 1)];
}

/** The folders strictly between `root` and a path under it, outermost first. */
export function foldersBetween(root: RawPath, path: RawPath): RawPath[] {
  const folders: RawPath[] = [];
  for (let end = path.indexOf("/", root.length + 1); end >= 0; end = path.indexOf("/", end + 1)) {
    folders.push(path.slice(0, end));
  }
  return folders;
}

/** The bounds between which every path under a folder sorts. */
export function rangeUnder(folder: RawPath): [RawPath, RawPath] {
  return [`${folder}/`, `${folder}0`];
}

/** What is at the path, without following a link at its end. `unreachable`: there may be something, out of sight. */
export function lstatOf(path: RawPath): Stats | "unreachable" | undefined {
  try {
    return lstatSync(forFs(path), QUIETLY);
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    if (isOutOfReach(error)) return "unreachable";
    throw error;
  }
}

/** Whether an error is about one file's own state, so that the rest can still be saved. */
export function isOutOfReach(error: unknown): boolean {
  return /^E(ACCES|PERM|NAMETOOLONG|LOOP|NOENT|NOTDIR|INVAL|NXIO)$/.test(errnoOf(error) ?? "");
}
