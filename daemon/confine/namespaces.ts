// The namespaces that a workspace's commands share: users, network, processes and IPC. They last as long as their
// first process, which ends when the daemon does, and takes every other process with it.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { Backend } from "./launcher.ts";
import { linkOf } from "./processes.ts";

/** As the first process, it cannot be signalled from inside. It collects orphans, and waits for the daemon to go. */
const INIT = '$0 = "shiin-init"; $SIG{CHLD} = "IGNORE"; syswrite STDOUT, "ready"; close STDOUT; sysread STDIN, $_, 1';
const OPTIONS = "--unshare-user --unshare-net --unshare-pid --unshare-ipc --as-pid-1".split(" ");
const HOLDER_OPTIONS =
  "--die-with-parent --new-session --cap-drop ALL --info-fd 3 --ro-bind / / --dev-bind /dev/null /dev/null".split(" ");

export class Namespaces {
  private constructor(
    readonly holder: ChildProcess,
    /** The first process, by its id outside. */
    readonly init: number,
    /** What the kernel calls two of the namespaces. */
    readonly network: string,
    readonly processes: string,
  ) {}

  /** Rejects with bubblewrap's own words. */
  static async create(backend: Backend): Promise<Namespaces> {
    const { holder, pid } = await startHolder([backend.bubblewrap, ...OPTIONS], backend);
    return new Namespaces(holder, pid, linkOf(pid, "ns/net") ?? "", linkOf(pid, "ns/pid") ?? "");
  }

  close(): void {
    if (this.holder.exitCode === null && this.holder.signalCode === null) process.kill(this.init, "SIGKILL");
  }
}

/** Has bubblewrap start a process that only keeps its namespaces alive, until its input ends. */
export async function startHolder(
  [program = "", ...options]: string[],
  { perl }: Backend,
): Promise<{ holder: ChildProcess; pid: number }> {
  const args = [...options, ...HOLDER_OPTIONS, "--", perl, "-e", INIT];
  const holder = spawn(program, args, { cwd: "/", env: {}, stdio: ["pipe", "pipe", "pipe", "pipe"] });
  const [info, complaint] = [text(holder.stdio[3] as Readable), text(holder.stderr)];
  const isReady = await Promise.race([
    once(holder.stdout, "data").then(() => true),
    once(holder, "close").then(() => false),
  ]);
  if (!isReady) throw new Error((await complaint).trim() || "bubblewrap ended at once.");
  return { holder, pid: (JSON.parse(await info) as { "child-pid": number })["child-pid"] };
}
