// Finds and ends the daemon's process, which works even when it does not answer.
import { setTimeout } from "node:timers/promises";
import { errnoOf, readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { tryToRun } from "./manager.ts";

const GRACE_MS = 5000;

/** The running daemon locks this file, and writes its process id there. */
export function socketLockOf(home: Home): string {
  return `${home.socket}.lock`;
}

/** The running daemon's process id. After a crash or a reboot its files may name some other program. */
export function daemonPid(home: Home): number | undefined {
  const pids = [socketLockOf(home), home.pidFile].map((file) => Number(textOrNothing(file)));
  return pids.find((pid) => pid > 0 && isDaemon(pid));
}

/** Asks the daemon to stop, and kills it if it does not. Returns once it has gone. */
export async function endDaemon(pid: number): Promise<void> {
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (errnoOf(error) !== "ESRCH") throw error;
    }
    const deadline = performance.now() + GRACE_MS;
    while (performance.now() < deadline) {
      if (!isDaemon(pid)) return;
      await setTimeout(20);
    }
  }
}

function isDaemon(pid: number): boolean {
  const commandLine =
    process.platform === "linux"
      ? textOrNothing(`/proc/${pid}/cmdline`)
      : tryToRun("ps", ["-ww", "-o", "args=", "-p", String(pid)]).output;
  return /(^|\/)shiind(\.js)?([\0 ]|$)/.test(commandLine);
}

function textOrNothing(path: string): string {
  try {
    return readText(path);
  } catch {
    return "";
  }
}
