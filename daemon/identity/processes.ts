// What the operating system says a process is running.
import { readFileSync, readlinkSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../engine/action.ts";

export interface RunningProcess {
  parent: number;
  /** Canonical: the executable, and the script when the executable is Node running nothing else. */
  files: string[];
}

const SYSTEM_NODES = ["/usr/bin/node", "/usr/local/bin/node", process.execPath];

/** Node's options that load no code and take no separate value. */
const HARMLESS_OPTION =
  /^--(max[-_](old|semi)[-_]space[-_]size=\d+|no-warnings(=\w+)?|no-deprecation|disable-warning=\w+|enable-source-maps|use-(system|openssl)-ca|dns-result-order=\w+)$/;

/** Undefined when the process has gone, or is not ours to inspect. */
export function inspectProcess(pid: number): RunningProcess | undefined {
  try {
    return process.platform === "darwin" ? inspectOnMacOs(pid) : inspectOnLinux(pid);
  } catch {
    return undefined;
  }
}

function inspectOnLinux(pid: number): RunningProcess {
  // The process names itself, between the brackets, and may put anything there.
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const parent = Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
  // A host that updates itself goes on running from the file that it replaced.
  const executable = readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "");
  const script = basename(executable) === "node" ? scriptOf(pid, executable) : undefined;
  return { parent, files: script ? [executable, script] : [executable] };
}

/** A process chooses its own arguments, so they count only where a genuine Node would have run that file and no other. */
function scriptOf(pid: number, node: string): string | undefined {
  const words = (file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  const preloads = words("environ").flatMap((entry) => /^NODE_OPTIONS=(.*)/s.exec(entry)?.[1]?.match(/\S+/g) ?? []);
  if (!preloads.every((option) => HARMLESS_OPTION.test(option))) return undefined;
  const [, ...args] = words("cmdline");
  const named = args.find((word) => !HARMLESS_OPTION.test(word));
  // A relative name is no evidence either: the process may have changed folder since.
  if (!named?.startsWith("/")) return undefined;
  try {
    const script = realpathSync(named);
    const itsPackages = join(resolve(dirname(node), ".."), "lib/node_modules");
    const installedIt = basename(dirname(node)) === "bin" && isWithin(script, itsPackages);
    return installedIt || SYSTEM_NODES.includes(node) ? script : undefined;
  } catch {
    return undefined;
  }
}

const PROC_PIDT_SHORTBSDINFO = 13;
let libproc: { path: (...args: unknown[]) => number; info: (...args: unknown[]) => number } | undefined;

function inspectOnMacOs(pid: number): RunningProcess | undefined {
  if (!libproc) {
    const koffi = createRequire(import.meta.url)("koffi") as typeof import("koffi");
    const system = koffi.load("/usr/lib/libSystem.B.dylib");
    libproc = {
      path: system.func("int proc_pidpath(int, void *, uint32_t)"),
      info: system.func("int proc_pidinfo(int, int, uint64_t, void *, int)"),
    };
  }
  const [path, info] = [Buffer.alloc(4096), Buffer.alloc(64)];
  const length = libproc.path(pid, path, path.length);
  if (length <= 0 || libproc.info(pid, PROC_PIDT_SHORTBSDINFO, 0, info, info.length) !== info.length) return undefined;
  return { parent: info.readUInt32LE(4), files: [path.toString("utf8", 0, length)] };
}
