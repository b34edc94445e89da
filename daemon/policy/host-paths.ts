// The names that stand for hosts' files in a rule. A snapshot holds the globs themselves, so a replay needs no host.
import type { Rule } from "../../proto/policy.ts";
import { type HostPaths, hostFacts } from "../base/host-facts.ts";

const SETS = new Map<string, keyof HostPaths | "settingsFolders">([
  ["$HOST_SETTINGS", "settings"],
  ["$HOST_FOLDERS", "settingsFolders"],
  ["$HOST_NOTES", "notes"],
  ["$HOST_LIBRARY", "library"],
]);

/** Those that a policy may use. The others are for the built-in protections. */
export const HOST_PATH_NAMES = ["$HOST_NOTES", "$HOST_LIBRARY"];

export function expandHostPaths(rule: Rule): Rule {
  const expand = (globs: string[]) =>
    globs.flatMap((glob) => {
      const kind = SETS.get(glob);
      return kind ? hostFacts()[kind] : glob;
    });
  const { resources, except } = rule;
  return { ...rule, ...(resources && { resources: expand(resources) }), ...(except && { except: expand(except) }) };
}
