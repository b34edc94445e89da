// The rig as a user other than root, who has none of root's powers to make namespaces or pass over permissions.
import { execFileSync, type SpawnSyncOptions, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { installedFile } from "../../daemon/base/install.ts";
import { ancestorsOf } from "../../daemon/base/paths.ts";
import type { Ran } from "../scratch.ts";
import { HOSTS_DIR } from "./agents.ts";
import { Rig } from "./rig.ts";

const NOBODY = { uid: 65534, gid: 65534 };

/** Started by root, it runs everything as nobody. Started by anyone else, it is the plain rig. */
export class OrdinaryUserRig extends Rig {
  #copies: string | undefined;
  #shiin = [process.execPath, installedFile("dist/shiin.js")];

  override async install(): Promise<void> {
    if (process.getuid?.() !== 0) return super.install();
    const node = this.#withinReach(process.execPath);
    this.#shiin = [node, join(this.#withinReach(installedFile(".")), "dist/shiin.js")];
    await super.install(this.#withinReach(join(HOSTS_DIR, "node_modules")), node);
    if (this.env.XDG_CACHE_HOME) this.env.XDG_CACHE_HOME = join(this.home, ".cache");
    this.user = NOBODY;
    this.write({});
  }

  override write(files: Record<string, string>): void {
    super.write(files);
    if (this.user) execFileSync("chown", ["-hR", `${this.user.uid}:${this.user.gid}`, this.dir]);
  }

  override run(program: string, args: string[], options: SpawnSyncOptions = {}): Ran {
    return super.run(program, args, { ...this.user, ...options });
  }

  override shiin(args: string[], options: SpawnSyncOptions = {}): Ran {
    const [node = "", ...words] = [...this.#shiin, ...args];
    return this.run(node, words, options);
  }

  override remove(): void {
    super.remove();
    if (this.#copies) rmSync(this.#copies, { recursive: true, force: true });
  }

  /** What lies in root's home folder is closed to others, so they get a copy, of hard links where that works. */
  #withinReach(path: string): string {
    if (ancestorsOf(path).every((each) => statSync(each).mode & 1)) return path;
    this.#copies ??= mkdtempSync("/opt/shiin-rig-");
    const copy = join(this.#copies, basename(path));
    if (spawnSync("cp", ["-alT", path, copy]).status !== 0) execFileSync("cp", ["-afT", path, copy]);
    execFileSync("chmod", ["755", this.#copies, copy]);
    return copy;
  }
}
