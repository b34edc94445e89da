// Looks at the disk and remembers what it saw, so that a result made from it can be kept until that changes.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { attempt, realDisk } from "../../base/disk.ts";
import { stampOf } from "../../base/files.ts";
import { MAX_LINKS } from "../../base/paths.ts";

/** Where a path leads, whether or not it exists, and the symlinks on the way. */
export interface FollowedPath {
  path: string;
  links: [path: string, target: string][];
}

export function resolveLinks(absolutePath: string, targetOf = linkTargetOf): FollowedPath {
  const rest = absolutePath.split("/").reverse();
  const resolved: FollowedPath = { path: "/", links: [] };
  for (let name = rest.pop(); name !== undefined && resolved.links.length <= MAX_LINKS; name = rest.pop()) {
    const next = join(resolved.path, name);
    const target = targetOf(next);
    if (target === undefined) resolved.path = next;
    else {
      resolved.links.push([next, target]);
      if (isAbsolute(target)) resolved.path = "/";
      rest.push(...target.split("/").reverse());
    }
  }
  return resolved;
}

function linkTargetOf(path: string): string | undefined {
  return realDisk.kind(path) === "link" ? realDisk.linkTarget(path) : undefined;
}

export class Lookups {
  /** Every symlink that was followed, with its target. */
  readonly links = new Map<string, string>();
  readonly #targets = new Map<string, string | undefined>();
  /** By path: the stamp of a file or folder, and what must still hold if that has changed. */
  readonly #watched = new Map<string, { stamp: string | undefined; checks: (() => boolean)[] }>();

  /** A symlink that lies where `isTrusted` is false could have been aimed anywhere by a confined command. */
  constructor(readonly isTrusted: (path: string) => boolean) {}

  get isCurrent(): boolean {
    for (const [path, watched] of this.#watched) {
      const stamp = attempt(() => stampOf(path));
      if (stamp !== watched.stamp && !watched.checks.every((holds) => holds())) return false;
      watched.stamp = stamp;
    }
    return true;
  }

  /** The canonical path, unless it or a symlink on the way is not trusted. */
  resolve(spelled: string): string | undefined {
    if (!isAbsolute(spelled)) return undefined;
    const { path, links } = resolveLinks(spelled, (each) => this.#targetOf(each));
    for (const [link, target] of links) {
      if (!this.isTrusted(link)) return undefined;
      this.links.set(link, target);
    }
    return links.length <= MAX_LINKS && this.isTrusted(path) ? path : undefined;
  }

  exists(path: string): boolean {
    if (existsSync(path)) return true;
    if (this.exists(dirname(path))) this.#watch(dirname(path), () => !existsSync(path));
    return false;
  }

  text(path: string): string | undefined {
    if (!this.exists(path)) return undefined;
    this.#watch(path, () => false);
    return realDisk.text(path);
  }

  list(folder: string): ReturnType<typeof realDisk.list> {
    this.#watch(folder, () => false);
    return realDisk.list(folder);
  }

  #targetOf(path: string): string | undefined {
    if (this.#targets.has(path)) return this.#targets.get(path);
    const target = linkTargetOf(path);
    if (target !== undefined) this.#watch(dirname(path), () => linkTargetOf(path) === target);
    this.#targets.set(path, target);
    return target;
  }

  #watch(path: string, holds: () => boolean): void {
    const watched = this.#watched.get(path) ?? { stamp: attempt(() => stampOf(path)), checks: [] };
    watched.checks.push(holds);
    this.#watched.set(path, watched);
  }
}
