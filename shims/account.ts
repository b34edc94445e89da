// An administrator's hook is the same line for every account, so it has to find the account's Shiin folder.
import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";

/**
 * The home folder that the system has on record, because a project can set its hooks' HOME. That counts only for an
 * account with no Shiin folder there, as in a container. shim.pl does the same.
 */
export function accountHome(): string {
  try {
    const { homedir: recorded } = userInfo();
    if (existsSync(`${recorded}/.shiin`)) return recorded;
  } catch {
    // A container's user may have no account at all.
  }
  return homedir();
}
