// The panic latch: a file whose mere presence denies every action. It needs no daemon, database or room on the disk.
import { closeSync, lstatSync, mkdirSync, openSync, rmSync } from "node:fs";
import { syncFolder } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";

/**
 * Whether every action must be denied. The document format's panic file in the workspace sets the latch, and removing
 * that file does not lift it.
 */
export function isPanicked(home: Home, root: string | undefined): boolean {
  if (isLatched(home)) return true;
  if (root === undefined || !DOCUMENT_FORMAT.hasPanicFile(root)) return false;
  setLatch(home);
  return true;
}

/** A latch that cannot be examined throws, which denies too. */
export function isLatched(home: Home): boolean {
  return lstatSync(home.panic, { throwIfNoEntry: false }) !== undefined;
}

/** The file is left empty, so that a full disk can take it. */
export function setLatch(home: Home): void {
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  closeSync(openSync(home.panic, "a", 0o600));
  try {
    syncFolder(home.dir);
  } catch {
    // The latch holds all the same, short of a power cut.
  }
}

export function liftLatch(home: Home): void {
  rmSync(home.panic, { force: true });
}
