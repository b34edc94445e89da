// The two system calls that Node does not offer.
import { openSync } from "node:fs";
import type { Socket } from "node:net";
import koffi from "koffi";

const libc = koffi.load(process.platform === "darwin" ? "libSystem.B.dylib" : null);
const getsockopt = libc.func(
  "int getsockopt(int fd, int level, int name, _Out_ void *value, _Inout_ uint32_t *length)",
);
const flock = libc.func("int flock(int fd, int operation)");

const LINUX = { SOL_SOCKET: 1, SO_PEERCRED: 17 };
const MACOS = { SOL_LOCAL: 0, LOCAL_PEERCRED: 1, LOCAL_PEERPID: 2 };
const LOCK_EX_NB = 2 | 4;

export interface Peer {
  pid: number;
  uid: number;
}

/** The process at the other end of a Unix socket, as the kernel saw it connect. Undefined if the lookup fails. */
export function peerOf(socket: Socket): Peer | undefined {
  const fd = (socket as Socket & { _handle?: { fd?: number } })._handle?.fd;
  const option = (level: number, name: number, words: number) => {
    const value = new Uint32Array(words);
    return fd !== undefined && getsockopt(fd, level, name, value, [value.byteLength]) === 0 ? value : [];
  };
  // Linux gives `struct ucred` {pid, uid, gid}; macOS gives `struct xucred` {version, uid, ...} and the pid apart.
  const [pid, uid] =
    process.platform === "darwin"
      ? [option(MACOS.SOL_LOCAL, MACOS.LOCAL_PEERPID, 1)[0], option(MACOS.SOL_LOCAL, MACOS.LOCAL_PEERCRED, 19)[1]]
      : option(LINUX.SOL_SOCKET, LINUX.SO_PEERCRED, 3);
  return pid === undefined || uid === undefined ? undefined : { pid, uid };
}

/** Takes a lock that lasts until this process ends, however it ends. False if another holds it. */
export function lockForLife(file: string): boolean {
  return flock(openSync(file, "a", 0o600), LOCK_EX_NB) === 0;
}
