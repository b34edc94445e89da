import { dirname, join } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { type Disk, realDisk } from "./disk.ts";
import { printable } from "./text.ts";

export const MAX_LINKS = 40;
const MAX_PATH_BYTES = process.platform === "darwin" ? 1023 : 4095;

/** What Node.js makes of a name that is not UTF-8. Such a name cannot be looked up again. */
export const UNDECODABLE = "\ufffd";

/** These mean something else in the agent's process than in ours, so the disk is not asked. */
export const PER_PROCESS = /^\/(?:dev\/(?:fd|stdin|stdout|stderr)|proc\/(?:self|thread-self|\d+))(?:\/|$)/;

export function isUnreachable(path: string): boolean {
  return path.includes(UNDECODABLE) || (path.length * 3 > MAX_PATH_BYTES && Buffer.byteLength(path) > MAX_PATH_BYTES);
}

/**
 * Where an absolute path leads on the disk, with every link followed, dangling ones too. It need not exist.
 * Names keep the disk's own spelling, so the result can be opened.
 */
export function canonicalPath(absolutePath: string, disk: Disk = realDisk): string {
  const unresolved = (why: string) =>
    new ShiinError(Code.unresolvablePath, `${printable(absolutePath, 200)} cannot be resolved: ${why}.`, {
      remedy: "Name the file or folder by its real path.",
    });
  const rest = absolutePath.split("/").reverse();
  let reached = "/";
  let links = 0;
  for (let name = rest.pop(); name !== undefined; name = rest.pop()) {
    if (name === "..") reached = dirname(reached);
    if (name === "" || name === "." || name === "..") continue;
    const path = spelledAsOnDisk(reached, name, disk);
    if (isUnreachable(path)) throw unresolved("the path is too long, or not valid text");
    if (PER_PROCESS.test(path)) throw unresolved("it depends on the process that opens it");
    if (disk.kind(path) !== "link") {
      reached = path;
      continue;
    }
    if (++links > MAX_LINKS) throw unresolved("its links form a loop");
    const target = disk.linkTarget(path) ?? UNDECODABLE;
    if (target.startsWith("/")) reached = "/";
    rest.push(...target.split("/").reverse());
  }
  return reached;
}

/** Nearest first, starting with the folder itself. */
export function ancestorsOf(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}

/** A volume may ignore case and Unicode form. */
function spelledAsOnDisk(folder: string, name: string, disk: Disk): string {
  const path = folder === "/" ? `/${name}` : `${folder}/${name}`;
  if (!disk.kind(path) || !disk.ignoresCase(path)) return path;
  const fold = (text: string) => text.normalize().toLowerCase();
  const names = disk.list(folder).map((entry) => entry.name);
  return names.includes(name) ? path : join(folder, names.find((other) => fold(other) === fold(name)) ?? name);
}
