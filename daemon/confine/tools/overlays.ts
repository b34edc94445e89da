// An overlay shows a real cache and takes every write into a folder of the workspace's own. Two mounts may not share
// such a folder, so each overlay is mounted once, among the mounts of the space's first process, and launches copy it.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { statsAt } from "../scan.ts";
import type { Cache } from "./caches.ts";

export class Overlays {
  readonly #mounted = new Map<string, Promise<string | undefined>>();

  constructor(
    readonly namespaces: string,
    readonly init: number,
    readonly folder: string,
  ) {}

  /** Where the overlay is mounted. Undefined if the file systems allow none. */
  async over({ path, name }: Cache): Promise<string | undefined> {
    const real = statsAt(path);
    // The space knows only the person's own user and group, and cannot copy what belongs to another.
    if (!real?.isDirectory() || real.uid !== process.getuid?.() || real.gid !== process.getgid?.()) return undefined;
    const own = join(this.folder, name);
    if (!statsAt(`${own}/upper`))
      for (const part of ["upper", "work", "merged"]) mkdirSync(join(own, part), { recursive: true });
    // A mount keeps to the folders that it began with, so one that is made anew needs another.
    const key = `${name} ${real.ino} ${statsAt(`${own}/upper`)?.ino}`;
    if (!this.#mounted.has(key)) this.#mounted.set(key, this.#mount(path, own));
    return this.#mounted.get(key);
  }

  #mount(path: string, own: string): Promise<string | undefined> {
    return promisify(execFile)(this.namespaces, ["overlay", String(this.init), path, own], { cwd: "/", env: {} }).then(
      () => join(own, "merged"),
      () => undefined,
    );
  }
}
