// What /proc says about the processes inside a space, and those around it. A process may end at any moment, and then
// simply is not found.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { attempt } from "../base/disk.ts";
import { isWithin } from "../engine/action.ts";

/** A process that forks as fast as it is killed still loses within this many rounds. */
const MAX_ROUNDS = 100;

export function linkOf(pid: number, name: string): string | undefined {
  return attempt(() => readlinkSync(`/proc/${pid}/${name}`));
}

/** A process can outlive its first thread, and /proc then knows its namespaces and files only by another. */
function liveThreadOf(pid: number): number {
  if (linkOf(pid, "ns/uts") !== undefined) return pid;
  const threads = attempt(() => readdirSync(`/proc/${pid}/task`))?.map(Number) ?? [];
  return threads.find((thread) => thread !== pid && linkOf(thread, "ns/uts") !== undefined) ?? pid;
}

function allProcesses(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

/** The live processes of a process namespace, by the UTS namespace that tells one command's from another's. */
export function processesIn(pidNamespace: string): Map<string, number[]> {
  const byTag = new Map<string, number[]>();
  for (const pid of allProcesses().map(liveThreadOf)) {
    const tag = linkOf(pid, "ns/pid") === pidNamespace ? linkOf(pid, "ns/uts") : undefined;
    if (tag !== undefined && !byTag.get(tag)?.push(pid)) byTag.set(tag, [pid]);
  }
  return byTag;
}

export function killProcesses(pidNamespace: string, tag: string): void {
  const killed = new Set<number>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const left = (processesIn(pidNamespace).get(tag) ?? []).filter((pid) => !killed.has(pid));
    if (left.length === 0) return;
    for (const pid of left) attempt(() => killed.add(pid) && process.kill(pid, "SIGKILL"));
  }
}

/**
 * The tags of the jobs that have outlived their commands, each of which descends from a child of the namespace's first
 * process. Undefined if that cannot be told now, as when a child ends during the look and may have left its own.
 */
export function tagsOfJobs(init: number): Set<string> | undefined {
  const tags = childrenOf(init)?.map((pid) => linkOf(liveThreadOf(pid), "ns/uts"));
  return tags?.every((tag) => tag !== undefined) ? new Set(tags) : undefined;
}

export function childrenOf(pid: number): number[] | undefined {
  const listed = attempt(() => readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1"));
  return listed?.split(" ").filter(Boolean).map(Number);
}

export function holdsSocket(pid: number, inode: number): boolean {
  const descriptors = attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return descriptors.some((fd) => linkOf(pid, `fd/${fd}`) === `socket:[${inode}]`);
}

/** Whether a process that works in the folder holds the socket. `except` and its ancestors do not count. */
export function isServedFrom(folder: string, inode: number, except: number[]): boolean {
  const excepted = new Set(except.flatMap(lineageOf));
  const worksThere = (pid: number) => isWithin(linkOf(pid, "cwd") ?? "", folder);
  return allProcesses().some((pid) => !excepted.has(pid) && worksThere(pid) && holdsSocket(pid, inode));
}

/** For each of these ports that a process of the space holds: those processes, by their ids inside. */
export function holdersOfPorts(listeners: { port: number; inode: number }[], namespace: string): Map<number, number[]> {
  const pids = [...processesIn(namespace).values()].flat();
  const held = listeners.map(({ port, inode }) => {
    const holders = pids.filter((pid) => holdsSocket(pid, inode));
    return [port, holders.flatMap((pid) => innerIdOf(pid) ?? [])] as const;
  });
  return new Map(held.filter(([, holders]) => holders.length > 0));
}

/** The id that the process has in its own namespace. */
function innerIdOf(pid: number): number | undefined {
  const status = attempt(() => readFileSync(`/proc/${pid}/status`, "latin1"));
  return Number(/^NStgid:.*\t(\d+)$/m.exec(status ?? "")?.[1]) || undefined;
}

/** A process and its ancestors. */
export function lineageOf(pid: number): number[] {
  const status = attempt(() => readFileSync(`/proc/${pid}/status`, "latin1"));
  const parent = Number(/^PPid:\s*(\d+)/m.exec(status ?? "")?.[1]);
  return parent > 0 ? [pid, ...lineageOf(parent)] : [pid];
}

/** The paths that Unix sockets are bound to in a process's network, as their owners spelt them. */
export function socketPathsOf(pid: number): string[] {
  const table = attempt(() => readFileSync(`/proc/${pid}/net/unix`, "utf8")) ?? "";
  return [...new Set(Array.from(table.matchAll(/^\w+: (?:\w+ +){5}\d+ ([^@\n].*)$/gm), ([, path = ""]) => path))];
}
