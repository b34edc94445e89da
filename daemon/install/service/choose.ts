import { userInfo } from "node:os";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { type Home, locateHome } from "../../base/home.ts";
import { didYouMean } from "../../base/suggest.ts";
import { detached } from "./detached.ts";
import { hasLaunchd, launchd } from "./launchd.ts";
import type { Manager } from "./manager.ts";
import { hasSystemd, systemd } from "./systemd.ts";

const MANAGERS = new Map([
  ["systemd", systemd],
  ["launchd", launchd],
  ["none", detached],
]);

/** The one that `SHIIN_SERVICE` names, or else the system's. */
export function chooseManager(home: Home): Manager {
  const name = process.env.SHIIN_SERVICE || detectManager(home);
  const manager = MANAGERS.get(name);
  if (manager) return manager(home);
  throw new ShiinError(Code.invalidConfig, `SHIIN_SERVICE is \`${name}\`, which is no service manager.`, {
    remedy: didYouMean(name, [...MANAGERS.keys()]),
  });
}

function detectManager(home: Home): Manager["name"] {
  if (!isAccountsOwn(home)) return "none";
  if (process.platform === "darwin") return hasLaunchd() ? "launchd" : "none";
  return hasSystemd() ? "systemd" : "none";
}

/** An account has one service manager whatever HOME says, and a trial in another folder must not replace its service. */
function isAccountsOwn(home: Home): boolean {
  try {
    const own = locateHome({ HOME: userInfo().homedir });
    return home.dir === own.dir && home.socket === own.socket;
  } catch {
    // A container's user may have no account at all.
    return false;
  }
}
