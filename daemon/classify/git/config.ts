// Git's configuration, read as data.
import { dirname, join, resolve } from "node:path";
import { type Disk, realDisk } from "../../base/disk.ts";
import { gitConfigEntries } from "../../base/git-config.ts";

/** `section.subsection.key`, with the section and key in lowercase, to every value given for it in order. */
export type GitConfig = Map<string, string[]>;

const MAX_FILES = 32;

const conditional = new WeakSet<string[]>();

/** The values of a setting that may be the one in force: its last, unless a conditional include gave any. */
export function possibleValues(config: GitConfig, key: string): (string | undefined)[] {
  const values = config.get(key) ?? [];
  return conditional.has(values) ? [undefined, ...values] : [values.at(-1)];
}

/** The machine's and the user's settings, then those in `files`. A conditional include counts whether or not its condition holds. */
export function readGitConfig(home: string, files: string[], disk: Disk = realDisk): GitConfig {
  const config: GitConfig = new Map();
  let filesLeft = MAX_FILES;
  const read = (file: string, isConditional = false) => {
    if (filesLeft-- <= 0) return;
    for (const [key, value] of gitConfigEntries(disk.text(file) ?? "")) {
      if (/^include(if\..*)?\.path$/.test(key))
        read(resolve(dirname(file), expandHome(value, home)), isConditional || key !== "include.path");
      else if (!config.get(key)?.push(value)) config.set(key, [value]);
      const values = isConditional ? config.get(key) : undefined;
      if (values) conditional.add(values);
    }
  };
  for (const file of ["/etc/gitconfig", join(home, ".config/git/config"), join(home, ".gitconfig"), ...files])
    read(file);
  return config;
}

/** Whether git takes this value for true. */
export function isTrue(value: string | undefined): boolean {
  return value !== undefined && !/^(false|no|off|0|)$/i.test(value);
}

export function expandHome(path: string, home: string): string {
  return path.startsWith("~/") ? join(home, path.slice(2)) : path;
}
