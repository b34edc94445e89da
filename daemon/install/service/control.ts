import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Connection } from "../../../client/connection.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { readText } from "../../base/files.ts";
import type { Home } from "../../base/home.ts";
import { INSTALL_DIR } from "../../base/install.ts";
import { launchFor, type Manager } from "./manager.ts";
import { daemonPid, endDaemon } from "./process.ts";

const START_MS = 30_000;
/** How long a process that exists but does not answer is given, in case it is only starting. */
const PATIENCE_MS = 5000;

/** The answer to `shiin.status`. */
export interface DaemonStatus {
  version: string;
  pid: number;
  node: string;
  install: string;
  stale: boolean;
}

export interface Started {
  status: DaemonStatus;
  change: "started" | "restarted" | "already running";
}

/** Undefined when no daemon answers. */
export async function askStatus(home: Home, silenceMs?: number): Promise<DaemonStatus | undefined> {
  const connection = new Connection(home.socket, { silenceMs });
  try {
    return await connection.call<DaemonStatus>("shiin.status");
  } catch {
    return undefined;
  } finally {
    connection.close();
  }
}

/** Why a running daemon should be replaced by this installation's, if it should. */
export function whyOutdated(status: DaemonStatus): string | undefined {
  if (status.stale) return "Shiin was upgraded after the daemon started";
  if (!existsSync(status.node)) return `the Node that runs the daemon, ${status.node}, has been removed`;
  if (status.install !== INSTALL_DIR) return `the daemon belongs to another installation, in ${status.install}`;
  return undefined;
}

/**
 * Starts the daemon under the manager, unless it runs already. A hung, outdated or unmanaged one is replaced.
 * A hook's variables come from a launcher or a project, so they do not replace the person's proxy and certificates.
 */
export async function startDaemon(home: Home, manager: Manager, { isHook = false } = {}): Promise<Started> {
  const { hasSavedOutbound, saveOutbound } = await import("../../base/outbound.ts");
  if (!isHook || !hasSavedOutbound(home)) saveOutbound(home, process.env);
  // Read once, so that a daemon which another session starts meanwhile is not taken for a hung one.
  const pid = daemonPid(home);
  const running = await waitForStatus(home, PATIENCE_MS, () => pid === undefined);
  const isManaged = manager.name === "none" || manager.isInstalled();
  if (running && isManaged && !whyOutdated(running)) return { status: running, change: "already running" };

  // A daemon on a Node that cannot load SQLite would answer, deny everything, and so never be replaced.
  (await import("../../store/sqlite.ts")).openSqlite(":memory:", {}).close();
  const replaced = running?.pid ?? pid;
  await stopProcess(manager, replaced);
  const { errors } = launchFor(home);
  mkdirSync(home.runtime, { recursive: true, mode: 0o700 });
  writeFileSync(errors, "");
  const status = await waitForStatus(home, START_MS, await manager.start());
  if (status) return { status, change: replaced ? "restarted" : "started" };
  const said = readText(errors).trim();
  throw new ShiinError(Code.daemonUnavailable, "The daemon did not start.", {
    remedy: `${said ? `It said:\n${said}` : `See ${home.daemonLog}.`}\nOnce that is fixed, run \`shiin daemon start\`.`,
  });
}

/** Works on a daemon that is hung, or was started by hand. */
export function stopDaemon(home: Home, manager: Manager): Promise<void> {
  return stopProcess(manager, daemonPid(home));
}

async function stopProcess(manager: Manager, pid: number | undefined): Promise<void> {
  manager.stop();
  if (pid !== undefined) await endDaemon(pid);
}

async function waitForStatus(home: Home, ms: number, hasFailed: () => boolean): Promise<DaemonStatus | undefined> {
  const deadline = performance.now() + ms;
  for (;;) {
    const lastTry = performance.now() > deadline || hasFailed();
    const status = await askStatus(home, 1000);
    if (status || lastTry) return status;
    await setTimeout(40);
  }
}

export function describeStart({ status, change }: Started, manager: Manager): string {
  return `${change} as process ${status.pid}${manager.name === "none" ? "" : `, under ${manager.name}`}`;
}

export function describeSilence(home: Home): string {
  const pid = daemonPid(home);
  return pid === undefined ? "is not running" : `is process ${pid}, but does not answer`;
}
