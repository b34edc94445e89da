import { lstatSync } from "node:fs";

/** Whether HushSpec's panic file is in this folder. If that cannot be found out, it counts as there. */
export function sentinelPresent(root: string): boolean {
  try {
    return lstatSync(`${root}/.hushspec_panic`, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}
