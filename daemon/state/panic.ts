import { lstatSync, writeFileSync } from "node:fs";
import type { Home } from "../base/home.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";

/**
 * Whether every action must be denied. The document format's panic file in the workspace sets the latch, and removing it does
 * not lift it. A latch that cannot be examined throws, which denies too.
 */
export function isPanicked(home: Home, root: string | undefined): boolean {
  if (lstatSync(home.panic, { throwIfNoEntry: false })) return true;
  if (root === undefined || !DOCUMENT_FORMAT.hasPanicFile(root)) return false;
  writeFileSync(home.panic, `${new Date().toISOString()} ${DOCUMENT_FORMAT.title} sentinel in ${root}\n`, {
    flush: true,
  });
  return true;
}
