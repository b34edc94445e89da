// The TCP sockets of this process's network, from the kernel's sock_diag. Reading /proc/net/tcp would do the same,
// but it walks a table sized for the machine's memory, which takes longer than a whole launch may.
import { readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { isIPv4, SocketAddress } from "node:net";

export interface Listener {
  /** The loopback address at which it answers. */
  address: string;
  port: number;
  inode: number;
}

export interface TcpConnection {
  clientAddress: string;
  clientPort: number;
  serverAddress: string;
  serverPort: number;
}

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const RAW_CLOEXEC = 3 | 0o2000000;
const NETLINK_SOCK_DIAG = 4;
const SOCK_DIAG_BY_FAMILY = 20;
const [REQUEST, DUMP] = [1, 0x300];
const TCP = 6;
const LISTENING = 1 << 10;
/** Offsets in a request, and in a reply, each after its 16-byte netlink header. */
const ASK = {
  FAMILY: 16,
  PROTOCOL: 17,
  STATES: 20,
  PORT: 24,
  PEER_PORT: 26,
  ADDRESS: 28,
  PEER: 44,
  COOKIE: 64,
  END: 72,
};
const REPLY = { PORT: 20, ADDRESS: 24, INODE: 84 };

let netlink: number | undefined;
const buffer = Buffer.alloc(32 << 10);

/** The sockets that a connection to the loopback would reach. */
export function loopbackListeners(): Listener[] {
  return [AF_INET, AF_INET6].flatMap((family) =>
    ask(requestFor(family, DUMP, LISTENING)).flatMap((reply) => {
      const address = loopbackAt(reply.subarray(REPLY.ADDRESS, REPLY.ADDRESS + (family === AF_INET ? 4 : 16)));
      return address ? { address, port: reply.readUInt16BE(REPLY.PORT), inode: reply.readUInt32LE(REPLY.INODE) } : [];
    }),
  );
}

/** The inode of the client's end of a connection over the loopback. Undefined once the client has closed it. */
export function clientInodeOf({
  clientAddress,
  clientPort,
  serverAddress,
  serverPort,
}: TcpConnection): number | undefined {
  const request = requestFor(isIPv4(clientAddress) ? AF_INET : AF_INET6, 0, ~LISTENING);
  request.writeUInt16BE(clientPort, ASK.PORT);
  request.writeUInt16BE(serverPort, ASK.PEER_PORT);
  request.set(bytesOfLoopback(clientAddress), ASK.ADDRESS);
  request.set(bytesOfLoopback(serverAddress), ASK.PEER);
  return ask(request)[0]?.readUInt32LE(REPLY.INODE) || undefined;
}

function bytesOfLoopback(address: string): number[] {
  return isIPv4(address) ? address.split(".").map(Number) : [...Array<number>(15).fill(0), 1];
}

function loopbackAt(bytes: Buffer): string | undefined {
  if (bytes.length === 4) return bytes[0] === 127 ? bytes.join(".") : bytes.some(Boolean) ? undefined : "127.0.0.1";
  const { address } = new SocketAddress({
    address: bytes.toString("hex").replace(/.{4}(?=.)/g, "$&:"),
    family: "ipv6",
  });
  return address === "::" || address === "::1" ? "::1" : /^::ffff:(127\..*)/.exec(address)?.[1];
}

function requestFor(family: number, flags: number, states: number): Buffer {
  const request = Buffer.alloc(ASK.END).fill(0xff, ASK.COOKIE);
  request.writeUInt32LE(ASK.END, 0);
  request.writeUInt16LE(SOCK_DIAG_BY_FAMILY, 4);
  request.writeUInt16LE(REQUEST | flags, 6);
  request.set([family, TCP], ASK.FAMILY);
  request.writeInt32LE(states, ASK.STATES);
  return request;
}

/** The kernel answers at once. A dump ends with a message of another type, and so does a failure. */
function ask(request: Buffer): Buffer[] {
  netlink ??= (createRequire(import.meta.url)("koffi") as typeof import("koffi"))
    .load(null)
    .func("int socket(int, int, int)")(AF_NETLINK, RAW_CLOEXEC, NETLINK_SOCK_DIAG) as number;
  writeSync(netlink, request);
  const replies: Buffer[] = [];
  do {
    const length = readSync(netlink, buffer);
    for (let at = 0; at < length; at += (buffer.readUInt32LE(at) + 3) & ~3) {
      if (buffer.readUInt16LE(at + 4) !== SOCK_DIAG_BY_FAMILY) return replies;
      replies.push(Buffer.from(buffer.subarray(at, at + buffer.readUInt32LE(at))));
    }
  } while (request.readUInt16LE(6) & DUMP);
  return replies;
}
