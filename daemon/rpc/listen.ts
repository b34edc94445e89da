// The daemon's socket, and the lock beside it that keeps a second daemon away.
import { once } from "node:events";
import { lstatSync, mkdirSync, rmSync, statSync, unlinkSync, watch, writeFileSync } from "node:fs";
import type { Server } from "node:net";
import { basename, dirname, isAbsolute } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import type { Home } from "../base/home.ts";
import { socketLockOf } from "../install/service/process.ts";
import { lockForLife } from "./os.ts";

const FIRST_INHERITED_FD = 3;
const BACKLOG = 1024;
/** Lets an `rm -r` of the folder finish, so that no socket is put back while it runs. */
const SETTLE_MS = 250;
/** For what a watch does not report, such as the renaming of a parent folder. */
const RECHECK_MS = 60_000;

/** Makes this the only daemon for the socket. Create it before anything else touches shared state. */
export class SocketClaim {
  readonly #home: Home;
  readonly #lock: string;
  readonly #lockInode: bigint | undefined;
  #socketInode: bigint | undefined;
  #stopWatching = () => {};

  constructor(home: Home) {
    this.#home = home;
    this.#lock = socketLockOf(home);
    prepareFolder(home.socket);
    if (!lockForLife(this.#lock)) {
      const problem = `Another shiind is already running on ${home.socket}.`;
      throw cannotListen(problem, "Use it, or stop it with `shiin daemon stop`.");
    }
    this.#lockInode = inodeOf(this.#lock);
    this.#writePid();
  }

  /** Listens on the socket that systemd passed, or else binds it, replacing one that a dead daemon left. */
  async listen(server: Server, env: NodeJS.ProcessEnv): Promise<void> {
    if (env.LISTEN_PID !== String(process.pid) || !(Number(env.LISTEN_FDS) > 0)) return this.#bind(server);
    await once(server.listen({ fd: FIRST_INHERITED_FD }), "listening");
    this.#socketInode = inodeOf(this.#home.socket);
  }

  /** True once the socket and its lock were both removed or replaced. Their paths may then be another daemon's. */
  isLost(): boolean {
    return !this.#hasSocket() && inodeOf(this.#lock) !== this.#lockInode;
  }

  /** Binds the socket again whenever it alone is removed. Resolves when the claim is lost, or binding fails. */
  keep(server: Server): Promise<void> {
    return new Promise((lost) => {
      const check = () => {
        if (this.isLost()) lost();
        else if (!this.#hasSocket()) this.#rebind(server).catch(() => lost());
      };
      const timer = setInterval(check, RECHECK_MS);
      const settled = setTimeout(check, SETTLE_MS);
      const unwatch = watchEntries(this.#home.socket, () => settled.refresh());
      this.#stopWatching = () => {
        clearInterval(timer);
        clearTimeout(settled);
        unwatch();
      };
    });
  }

  /** Runs the daemon's shutdown, which closes the socket, and then removes the record of its process id. */
  async release(shutDown: () => Promise<void>): Promise<void> {
    this.#stopWatching();
    await shutDown();
    if (inodeOf(this.#lock) !== this.#lockInode) return;
    writeFileSync(this.#lock, "");
    rmSync(this.#home.pidFile, { force: true });
  }

  #hasSocket(): boolean {
    return this.#socketInode !== undefined && inodeOf(this.#home.socket) === this.#socketInode;
  }

  /** The lock holds it too, because that is the one file that no other daemon removes. */
  #writePid(): void {
    mkdirSync(this.#home.runtime, { recursive: true });
    for (const file of [this.#lock, this.#home.pidFile]) writeFileSync(file, `${process.pid}\n`);
  }

  async #rebind(server: Server): Promise<void> {
    this.#writePid();
    server.close();
    await this.#bind(server);
  }

  async #bind(server: Server): Promise<void> {
    const path = this.#home.socket;
    const left = lstatSync(path, { throwIfNoEntry: false });
    if (left && !left.isSocket()) throw cannotListen(`${path} exists, and is not a socket.`, "Move it away.");
    if (left) unlinkSync(path);
    // `listen` binds before it returns, so the socket is made with mode 600.
    const umask = process.umask(0o177);
    server.listen({ path, backlog: BACKLOG });
    process.umask(umask);
    this.#socketInode = inodeOf(path);
    await once(server, "listening");
  }
}

function prepareFolder(socket: string): void {
  if (!isAbsolute(socket) || Buffer.byteLength(socket) > LIMITS.socketPathBytes) {
    const problem = `The socket path ${socket} must be absolute, and at most ${LIMITS.socketPathBytes} bytes.`;
    throw cannotListen(problem, "Set SHIIN_HOME or SHIIN_SOCKET to a shorter, absolute path.");
  }
  const folder = dirname(socket);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { mode, uid } = statSync(folder);
  const sticky = (mode & 0o1000) !== 0;
  if (!sticky && (uid !== process.getuid?.() || (mode & 0o022) !== 0)) {
    const problem = `Another user could replace a socket in ${folder}.`;
    throw cannotListen(problem, "Make that folder your own, with mode 700.");
  }
}

/** Reports changes to the socket, its lock and their folder. Returns the function that stops it. */
function watchEntries(socket: string, onChange: () => void): () => void {
  const folder = dirname(socket);
  try {
    const watcher = watch(folder, (_, name) => {
      if (!name || name.startsWith(basename(socket)) || name === basename(folder)) onChange();
    });
    watcher.on("error", onChange);
    return () => watcher.close();
  } catch {
    // Editors can use up the user's watches. The periodic check remains.
    return () => {};
  }
}

/** The daemon keeps both files open, so neither's number is given to a new file. */
function inodeOf(path: string): bigint | undefined {
  try {
    return lstatSync(path, { bigint: true }).ino;
  } catch {
    return undefined;
  }
}

function cannotListen(message: string, remedy: string): ShiinError {
  return new ShiinError(Code.daemonUnavailable, message, { remedy });
}
