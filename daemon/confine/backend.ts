// Whether this machine has what confinement needs, and what to do about it if not.
import { accessSync, constants } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { installedFile } from "../base/install.ts";
import { shellQuote } from "../base/text.ts";
import type { Places } from "../engine/action.ts";
import type { Backend } from "./launcher.ts";
import { ARCHITECTURES } from "./system-calls.ts";
import { type Environment, findProgram } from "./toolchains.ts";

/** Why commands cannot be confined here. */
export interface Obstacle {
  problem: string;
  remedy?: string;
}

/** The first that can restrict a whole tree of mounts at once. */
const OLDEST_KERNEL = "5.12";
const INSTALL =
  "`sudo apt install bubblewrap` on Debian or Ubuntu, `sudo dnf install bubblewrap` on Fedora, `sudo pacman -S bubblewrap` on Arch";
const THEN = "Then run `shiin doctor`.";

export function findBackend(env: Environment, places: Places): Backend | Obstacle {
  const architecture = ARCHITECTURES[process.arch];
  if (process.platform !== "linux" || !architecture) return { problem: "Confinement needs Linux on x64 or arm64." };
  if (release().localeCompare(OLDEST_KERNEL, "en", { numeric: true }) < 0) {
    return { problem: `Confinement needs Linux ${OLDEST_KERNEL} or later, and this is ${release()}.` };
  }
  const bubblewrap = findProgram("bwrap", env, places);
  const perl = findProgram("perl", { PATH: `/usr/bin:${env.PATH}` }, places);
  if (!bubblewrap) return { problem: "bubblewrap is not installed.", remedy: `Install it: ${INSTALL}. ${THEN}` };
  if (!perl) return { problem: "Perl is not installed.", remedy: `Install your system's perl package. ${THEN}` };
  return { perl, bubblewrap, architecture };
}

export function isBackendPresent({ bubblewrap, perl }: Backend): boolean {
  return [bubblewrap, perl].every((file) => attempt(() => accessSync(file, constants.X_OK) ?? true));
}

/** The remedy for a failed self-test. `setting` reads a file under /proc/sys. */
export function obstacleFor(
  complaint: string,
  setting = (name: string) => realDisk.text(join("/proc/sys", name))?.trim(),
): Obstacle {
  const problem = `The sandbox failed its self-test: ${complaint}`;
  if (/Unknown option/.test(complaint)) return { problem, remedy: `Install bubblewrap 0.8 or later. ${THEN}` };
  if (setting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    const profile = shellQuote(installedFile("ops/apparmor/shiin-bwrap"));
    const load = `sudo install -m 644 ${profile} /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/shiin-bwrap`;
    return { problem, remedy: `AppArmor keeps bubblewrap from making namespaces. Allow it with \`${load}\`. ${THEN}` };
  }
  for (const [name, value] of [
    ["kernel/unprivileged_userns_clone", 1],
    ["user/max_user_namespaces", 15000],
  ] as const) {
    const sysctl = `sudo sysctl -w ${name.replace("/", ".")}=${value}`;
    if (setting(name) === "0")
      return { problem, remedy: `User namespaces are switched off. Switch them on with \`${sysctl}\`. ${THEN}` };
  }
  return {
    problem,
    remedy:
      "In a container, it must allow user namespaces and mounting /proc: with Docker, `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.",
  };
}
