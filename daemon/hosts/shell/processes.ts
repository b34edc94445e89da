// What Linux shows of the processes around a hook or a launcher.
import { readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { attempt } from "../../base/disk.ts";
import { inspectProcess } from "../../identity/processes.ts";
import type { HostShell } from "./rewrite.ts";

const SHELLS = /^(?:bash|zsh|dash|sh)(?:-[\d.]+)?$/;

export function wordsOf(pid: number, file: "cmdline" | "environ"): string[] {
  return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0").slice(0, -1);
}

/** A hook inherits its host's variables, such as those that move the host's settings. Without /proc, this process's stand in. */
export function environmentOf(pid: number): NodeJS.ProcessEnv {
  if (process.platform !== "linux") return process.env;
  const entries = wordsOf(pid, "environ").map((entry) => entry.split(/=(.*)/s, 2));
  return Object.fromEntries(entries);
}

/** The nearest process above a hook that runs this program. Throws where there is no /proc. */
export function hostAbove(hookPid: number, name: string): { pid: number; options: string[] } | undefined {
  for (let pid = hookPid; pid > 0; pid = inspectProcess(pid)?.parent ?? 0) {
    const [program = "", ...options] = wordsOf(pid, "cmdline");
    if (basename(program) === name) return { pid, options };
  }
  return undefined;
}

/** The values of an option that takes any number of them. */
export function valuesOf(options: string[], name: RegExp): string[] {
  let isTaking = false;
  return options.flatMap((word) => {
    if (!word.startsWith("-")) return isTaking ? word : [];
    const [option = "", value] = word.split(/=(.*)/s, 2);
    isTaking = name.test(option);
    return isTaking && value !== undefined ? value : [];
  });
}

/** The shell that started a launcher, if a shell did. */
export function shellAbove(launcherPid: number): HostShell | undefined {
  return attempt(() => {
    const pid = inspectProcess(launcherPid)?.parent ?? 0;
    const program = readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "");
    if (!SHELLS.test(basename(program))) return undefined;
    const hostProgram = inspectProcess(inspectProcess(pid)?.parent ?? 0)?.files[0];
    return { program, text: wordsOf(pid, "cmdline").at(-1) ?? "", hostProgram };
  });
}
