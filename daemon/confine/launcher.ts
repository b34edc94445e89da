// The launcher as it is installed, and the plan that the daemon sends it. shims/launch.pl is the other half.
import { join } from "node:path";
import { bytesOf } from "../base/bytes.ts";
import { readText, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { installedFile } from "../base/install.ts";
import type { Mount } from "./mounts.ts";
import { type Architecture, systemCallFilter } from "./system-calls.ts";

/** The programs that confinement needs, by their absolute paths. */
export interface Backend {
  perl: string;
  bubblewrap: string;
  architecture: Architecture;
}

export interface Plan {
  /** The first process of the workspace's space, and what its network namespace is called. */
  init: number;
  network: string;
  cwd: string;
  variables: Record<string, string>;
  dropped: string[];
  argv: string[];
  mounts: Mount[];
}

/** Namespaces that the daemon lends a launcher, each as a file that it can open. */
export interface Lent {
  users: string;
  mounts?: { file: string; table: string };
  /** What mounts that the launcher makes itself are kept under. */
  key: string;
}

/** Loading a locale slows Perl's start, and it warns of one that is not installed. The command still gets the locale. */
export const NO_LOCALE = "PERL_SKIP_LOCALE_INIT=1";

/** `confine TOKEN [WORD...]` runs the command that the token stands for. */
export function launcherPath({ runtime }: Home): string {
  return join(runtime, "confine");
}

/** The program with which the daemon works in a space's namespaces: shims/namespaces.pl. */
export function namespacesPath({ runtime }: Home): string {
  return join(runtime, "namespaces");
}

/** One program from Perl files in shims/, with the values that they need in front, and no comments to read past. */
export function perlProgram(files: string[], home: Home, { launcher }: Architecture): string {
  return [
    `sub SOCKET { pack 'H*', '${Buffer.from(home.socket).toString("hex")}' }`,
    `my %SYSCALL = qw(${Object.entries(launcher).flat().join(" ")});`,
    ...["daemon.pl", ...files].map((file) => readText(installedFile(`shims/${file}`)).replace(/^ *#.*\n/gm, "")),
  ].join("\n");
}

export function installLauncher(home: Home, { perl, architecture }: Backend): void {
  const install = (path: string, ...files: string[]) =>
    replaceFile(path, `#!/usr/bin/env -S ${NO_LOCALE} ${perl} -T\n${perlProgram(files, home, architecture)}`, 0o700);
  install(namespacesPath(home), "sandbox.pl", "namespaces.pl");
  install(launcherPath(home), "launch-request.pl", "sandbox.pl", "launch.pl");
}

export function planWords(plan: Plan, { users, mounts }: Lent, { architecture }: Backend): string[] {
  const lists = [Object.entries(plan.variables).flat(), plan.dropped, plan.argv, plan.mounts.flatMap(stepOf)];
  const filter = systemCallFilter(architecture).toString("hex");
  const single = [String(plan.init), plan.network, users, mounts?.file ?? "", mounts?.table ?? "", plan.cwd, filter];
  return single.concat(...lists.map((list) => [`${list.length}`, ...list]));
}

export function stepOf({ kind, path, value = "", access, creates, isProgram }: Mount): string[] {
  return [kind, path, value, `${creates ? "c" : ""}${access === "write" ? "w" : ""}${isProgram ? "x" : ""}`];
}

export function encodeWords(words: string[]): string {
  return bytesOf(words.map((word) => `${word.replaceAll("\0", "")}\0`).join("")).toString("hex");
}
