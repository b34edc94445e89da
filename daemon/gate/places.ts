import { homedir, tmpdir } from "node:os";
import { type Disk, realDisk } from "../base/disk.ts";
import { locateHome } from "../base/home.ts";
import { hostFacts } from "../base/host-facts.ts";
import { INSTALL_DIR } from "../base/install.ts";
import { canonicalPath } from "../base/paths.ts";
import { linkedTargets } from "../classify/host-files.ts";
import type { Places } from "../engine/action.ts";

/** The places that are the same for every workspace. */
export type MachinePlaces = Omit<Places, "root" | "guarded">;

export function machineOf(env: NodeJS.ProcessEnv): MachinePlaces {
  return {
    home: canonicalPath(env.HOME || homedir()),
    temp: [...new Set([env.TMPDIR || tmpdir(), "/tmp"].map((folder) => canonicalPath(folder)))],
    state: canonicalPath(locateHome(env).dir),
    install: canonicalPath(INSTALL_DIR),
  };
}

let protectedGlobs: string[] | undefined;

/** The real places of the protected files that symlinks lead elsewhere. */
export function linkedProtections(places: Places, disk: Disk = realDisk): string[] {
  protectedGlobs ??= [...hostFacts().settings, "**/.shiin/policy.toml"];
  return linkedTargets(protectedGlobs, places, disk);
}
