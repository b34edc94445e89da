import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where Shiin keeps a user's state. */
export interface Home {
  dir: string;
  config: string;
  userPolicy: string;
  /** The package registries that the person has listed. */
  registries: string;
  database: string;
  /** Encrypts the database's copies of what agents wrote. */
  databaseKey: string;
  runtime: string;
  socket: string;
  /** Holds the running daemon's process id. */
  pidFile: string;
  shims: string;
  panic: string;
  daemonLog: string;
  /** One folder per project, with its audit log and evidence. */
  projects: string;
}

export function locateHome(env: NodeJS.ProcessEnv = process.env): Home {
  const dir = resolve(env.SHIIN_HOME || join(env.HOME || homedir(), ".shiin"));
  const runtime = join(dir, "runtime");
  return {
    dir,
    config: join(dir, "config.toml"),
    userPolicy: join(dir, "policy.toml"),
    registries: join(dir, "registries"),
    database: join(dir, "state.db"),
    databaseKey: join(dir, "state.key"),
    runtime,
    socket: env.SHIIN_SOCKET || join(runtime, "shiind.sock"),
    pidFile: join(runtime, "shiind.pid"),
    shims: join(dir, "shims"),
    panic: join(dir, "panic"),
    daemonLog: join(dir, "shiind.log"),
    projects: join(dir, "projects"),
  };
}

/** A project's share of the user's state. All worktrees of a repository have the same one. */
export interface Project {
  /** The enrolled folder. */
  root: string;
  dir: string;
  log: string;
  evidence: string;
}

/** Whether the environment says that no approver can be reached. */
export function isUnattended(env: NodeJS.ProcessEnv = process.env): boolean {
  return Boolean(env.SHIIN_UNATTENDED || env.CI);
}

/** Whether the environment requires the daemon, so that deciding in process would be a fallback. */
export function requiresDaemon(env: NodeJS.ProcessEnv = process.env): boolean {
  return Boolean(env.SHIIN_SOCKET) || (Boolean(env.SHIIN_DAEMON) && env.SHIIN_DAEMON !== "0");
}
