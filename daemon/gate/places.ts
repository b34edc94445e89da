import { homedir, tmpdir } from "node:os";
import { type Disk, realDisk } from "../base/disk.ts";
import { locateHome } from "../base/home.ts";
import { INSTALL_DIR } from "../base/install.ts";
import { canonicalPath } from "../base/paths.ts";
import { childOf, View } from "../classify/files/view.ts";
import type { Places } from "../engine/action.ts";
import { builtInLayer } from "../policy/snapshot.ts";

/** The places that are the same for every workspace. */
export type Machine = Omit<Places, "root" | "guarded">;

export function machineOf(env: NodeJS.ProcessEnv): Machine {
  return {
    home: canonicalPath(env.HOME || homedir()),
    temp: [...new Set([env.TMPDIR || tmpdir(), "/tmp"].map((folder) => canonicalPath(folder)))],
    state: canonicalPath(locateHome(env).dir),
    install: canonicalPath(INSTALL_DIR),
  };
}

interface Named {
  /** The entry of the home or workspace that leads to it. */
  entry: string;
  name: string;
  inWorkspace: boolean;
}

let protectedNames: Named[] | undefined;

/** The protected files that have one fixed name. */
function listProtectedNames(): Named[] {
  const settings = builtInLayer().rules.find(({ id }) => id === "protect-host-settings")?.resources ?? [];
  return [...settings, "**/.shiin/policy.toml"].flatMap((glob) => {
    const [, anchor, name, entry] = /^(~|\*\*)\/(([^*{/]+)[^*{]*?)(?:\/\*\*)?$/.exec(glob) ?? [];
    return name && entry ? [{ entry, name, inWorkspace: anchor === "**" }] : [];
  });
}

/**
 * Where protected files really are, or would be created, when a symlink leads elsewhere, as dotfile managers arrange.
 * Without this, such a file could be changed under its other name.
 */
export function linkedProtections({ root, home }: Places, disk: Disk = realDisk): string[] {
  protectedNames ??= listProtectedNames();
  const view = new View(disk);
  return protectedNames.flatMap(({ entry, name, inWorkspace }) =>
    (inWorkspace ? [home, root] : [home])
      .filter((folder) => view.now(childOf(folder, entry)).kind)
      .flatMap((folder) => view.resolve(childOf(folder, name), true))
      .flatMap(({ path, spelt }) => (path === spelt ? [] : [path])),
  );
}
