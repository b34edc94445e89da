// Reading a file whose path confined code can change meanwhile. A link there would lead the daemon to any file of the
// person's, and a pipe would stop it.
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { attempt } from "../base/disk.ts";

/** The regular file at a canonical path, if no link leads to it and it has at most `maxBytes`. */
export function readPlainFile(path: string, maxBytes: number): Buffer | undefined {
  const file = attempt(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW));
  if (file === undefined) return undefined;
  try {
    const stats = fstatSync(file);
    // The kernel marks the path of a file that has just been replaced.
    const isThere = [path, `${path} (deleted)`].includes(readlinkSync(`/proc/self/fd/${file}`));
    return isThere && stats.isFile() && stats.size <= maxBytes ? readFileSync(file) : undefined;
  } finally {
    closeSync(file);
  }
}
