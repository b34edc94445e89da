// The two ways in which a host is told to let the launcher start: a file of Shiin's own, or entries in a list of its.
import { existsSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, realDisk } from "../../base/disk.ts";
import { replaceFile } from "../../base/files.ts";
import type { Wiring } from "../host.ts";
import { readSetting } from "../host-files.ts";
import { appendToList, removeFromList } from "../settings.ts";
import type { LauncherSetting } from "./rewrite.ts";

type Edits = Pick<LauncherSetting, "isMissing" | "apply" | "revert">;

export function ownFile(wiring: Wiring, name: string, textFor: (launcher: string) => string): Edits {
  return {
    isMissing: ({ env, launcher }) => realDisk.text(join(wiring.folder(env), name)) !== textFor(launcher),
    apply: ({ env, launcher }) => replaceFile(join(wiring.folder(env), name), textFor(launcher)),
    revert(folder) {
      const file = join(folder, name);
      if (!existsSync(file)) return undefined;
      rmSync(file);
      attempt(() => rmdirSync(dirname(file)));
      return file;
    },
  };
}

function isOurs(entry: unknown): boolean {
  return /\/runtime\/confine'? run:\*\)?$/.test(String(entry));
}

/** Whether `listEntries` wrote this entry. An `exit` that does not follow the launcher's is the person's own. */
export function isLauncherEntry(entry: unknown, before: unknown): boolean {
  return isOurs(entry) || (isOurs(before) && /^(?:exit|\w+\(exit\))$/.test(String(entry)));
}

/** The launcher's entry and then `exit`, in a list of the host's hook file. */
export function listEntries(
  wiring: Wiring,
  key: string[],
  entryFor: (launcher: string) => string,
  exit: string,
): Edits {
  const without = (text: string) => removeFromList(text, key, isLauncherEntry);
  return {
    isMissing({ env, launcher }) {
      const list = [readSetting(join(wiring.folder(env), wiring.file), key)].flat();
      return !list.includes(entryFor(launcher)) || !list.includes(exit);
    },
    apply({ env, launcher }) {
      const file = join(wiring.folder(env), wiring.file);
      replaceFile(file, appendToList(without(readFileSync(file, "utf8")), key, [entryFor(launcher), exit]));
    },
    revert(folder) {
      const file = join(folder, wiring.file);
      if (![readSetting(file, key)].flat().some(isOurs)) return undefined;
      replaceFile(file, without(readFileSync(file, "utf8")));
      return file;
    },
  };
}
