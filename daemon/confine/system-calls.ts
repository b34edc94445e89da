// What differs between processors, and the few system calls that namespaces do not separate.

type LauncherCall =
  "capset" | "close" | "execve" | "exit_group" | "pivot_root" | "prctl" | "setns" | "setsid" | "umount2" | "unshare";

export interface Architecture {
  /** The kernel's AUDIT_ARCH value. */
  audit: number;
  /** What the launcher needs: system call numbers, and O_NOFOLLOW. */
  launcher: Record<LauncherCall | "nofollow", number>;
  socket: number;
  /** add_key, request_key and keyctl. */
  keyring: number[];
}

export const ARCHITECTURES: Partial<Record<string, Architecture>> = {
  x64: {
    audit: 0xc000003e,
    launcher: {
      capset: 126,
      close: 3,
      execve: 59,
      exit_group: 231,
      pivot_root: 155,
      prctl: 157,
      setns: 308,
      setsid: 112,
      umount2: 166,
      unshare: 272,
      nofollow: 0x20000,
    },
    socket: 41,
    keyring: [248, 249, 250],
  },
  arm64: {
    audit: 0xc00000b7,
    launcher: {
      capset: 91,
      close: 57,
      execve: 221,
      exit_group: 94,
      pivot_root: 41,
      prctl: 167,
      setns: 268,
      setsid: 157,
      umount2: 39,
      unshare: 97,
      nofollow: 0x8000,
    },
    socket: 198,
    keyring: [217, 218, 219],
  },
};

const IO_URING_SETUP = 425;
const AF_VSOCK = 40;
const X32_CALLS = 0x40000000;
const BPF = { LOAD: 0x20, IF_EQUAL: 0x15, IF_AT_LEAST: 0x35, RETURN: 0x06 };
const FIELD = { NUMBER: 0, ARCHITECTURE: 4, FIRST_ARGUMENT: 16 };
const ALLOW = 0x7fff0000;
const ENOSYS = 0x50000 + 38;

/**
 * A seccomp program that makes these look absent: the kernel's keyrings, which hold the person's keys; sockets to a
 * virtual machine's host; io_uring, which can open such a socket; and other processors' calls, whose numbers differ.
 */
export function systemCallFilter({ audit, socket, keyring }: Architecture): Buffer {
  const refuse = [BPF.RETURN, 0, 0, ENOSYS];
  const program = [
    [BPF.LOAD, 0, 0, FIELD.ARCHITECTURE],
    [BPF.IF_EQUAL, 1, 0, audit],
    refuse,
    [BPF.LOAD, 0, 0, FIELD.NUMBER],
    [BPF.IF_AT_LEAST, 0, 1, X32_CALLS],
    refuse,
    ...[...keyring, IO_URING_SETUP].flatMap((number) => [[BPF.IF_EQUAL, 0, 1, number], refuse]),
    [BPF.IF_EQUAL, 0, 3, socket],
    [BPF.LOAD, 0, 0, FIELD.FIRST_ARGUMENT],
    [BPF.IF_EQUAL, 0, 1, AF_VSOCK],
    refuse,
    [BPF.RETURN, 0, 0, ALLOW],
  ];
  const words = program.flatMap(([code = 0, ifSo = 0, ifNot = 0, value = 0]) => [
    code | (ifSo << 16) | (ifNot << 24),
    value,
  ]);
  return Buffer.from(Uint32Array.from(words).buffer);
}
