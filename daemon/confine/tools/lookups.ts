// Looks at the disk and remembers what it saw, so that a result made from it can be kept until that changes.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { attempt, realDisk } from "../../base/disk.ts";
import { stampOf } from "../../base/files.ts";
import { MAX_LINKS } from "../../base/paths.ts";

/** Where a path leads, whether or not it exists, and the symlinks on the way. */
export interface Resolved {
  path: string;
  links: [path: string, target: string][];
}

export function resolveLinks(absolutePath: string): Resolved {
  const rest = absolutePath.split("/").reverse();
  const resolved: Resolved = { path: "/", links: [] };
  for (let name = rest.pop(); name !== undefined && resolved.links.length <= MAX_LINKS; name = rest.pop()) {
    const next = join(resolved.path, name);
    const target = realDisk.kind(next) === "link" ? realDisk.linkTarget(next) : undefined;
    if (target === undefined) resolved.path = next;
    else {
      resolved.links.push([next, target]);
      if (isAbsolute(target)) resolved.path = "/";
      rest.push(...target.split("/").reverse());
    }
  }
  return resolved;
}

export class Lookups {
  /** Every symlink that was followed, with its target. */
  readonly links = new Map<string, string>();
  readonly #stamps = new Map<string, string | undefined>();
  /** Of each missing path, the first name on the way to it that is missing. */
  readonly #missing = new Set<string>();

  /** A symlink that lies where `isTrusted` is false could have been aimed anywhere by a confined command. */
  constructor(readonly isTrusted: (path: string) => boolean) {}

  get isCurrent(): boolean {
    for (const path of this.#missing) if (existsSync(path)) return false;
    for (const [path, stamp] of this.#stamps) if (attempt(() => stampOf(path)) !== stamp) return false;
    for (const [path, target] of this.links) if (realDisk.linkTarget(path) !== target) return false;
    return true;
  }

  /** The canonical path, unless it or a symlink on the way is not trusted. */
  resolve(spelled: string): string | undefined {
    if (!isAbsolute(spelled)) return undefined;
    const { path, links } = resolveLinks(spelled);
    for (const [link, target] of links) {
      if (!this.isTrusted(link)) return undefined;
      this.links.set(link, target);
    }
    return links.length <= MAX_LINKS && this.isTrusted(path) ? path : undefined;
  }

  exists(path: string): boolean {
    if (existsSync(path)) return true;
    if (this.exists(dirname(path))) this.#missing.add(path);
    return false;
  }

  text(path: string): string | undefined {
    return this.#watch(path) ? realDisk.text(path) : undefined;
  }

  list(folder: string): ReturnType<typeof realDisk.list> {
    return this.#watch(folder) ? realDisk.list(folder) : [];
  }

  #watch(path: string): boolean {
    if (!this.exists(path)) return false;
    this.#stamps.set(
      path,
      attempt(() => stampOf(path)),
    );
    return true;
  }
}
