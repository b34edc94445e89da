// Files that a door program is told to read. The daemon reads each as the caller sees it, and the program gets a copy,
// so that no link can be swapped in between.
import { constants, readFileSync, readlinkSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { printable } from "../../base/text.ts";
import { DoorRefusal } from "./answers.ts";
import type { Visit } from "./visit.ts";

const MAX_BYTES = 16 << 20;
const DESCRIPTOR = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/;

/** The words, with a copy's path in place of each value of one of the options. `-` still means standard input. */
export async function withCopies(visit: Visit, words: string[], cwd: string, options: string[]): Promise<string[]> {
  const copied = [...words];
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    const word = words[at] ?? "";
    const attached = options
      .map((name) => (name.startsWith("--") ? `${name}=` : name))
      .find((each) => word.startsWith(each));
    if (options.includes(word) && ++at < words.length) copied[at] = await copyOf(visit, words[at] ?? "", cwd, at);
    else if (attached && word !== attached)
      copied[at] = attached + (await copyOf(visit, word.slice(attached.length), cwd, at));
  }
  return copied;
}

export async function copyOf(visit: Visit, name: string, cwd: string, number: number): Promise<string> {
  if (name === "-" || name === "/dev/stdin") return "-";
  if (name === "/dev/null") return name;
  const descriptor = DESCRIPTOR.exec(name)?.[1];
  const caller = `/proc/${visit.standIn.pid}`;
  const path = descriptor === undefined ? `${caller}/root${resolve(cwd, name)}` : `${caller}/fd/${descriptor}`;
  const refusal = new DoorRefusal(
    `${printable(name, 200)} is missing, hidden from the sandbox, or larger than 16 MiB.`,
  );
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => Promise.reject(refusal));
  try {
    const real = readlinkSync(`/proc/self/fd/${file.fd}`);
    const isPipe = descriptor !== undefined && real.startsWith("pipe:");
    // An absolute link leads out of the caller's mounts, to the daemon's own.
    const mount = /^mnt_id:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${file.fd}`, "latin1"))?.[1];
    const isVisible =
      `\n${readFileSync(`${caller}/mountinfo`, "latin1")}`.includes(`\n${mount} `) && !real.startsWith("/proc/");
    if (!isPipe && !(isVisible && (await file.stat()).isFile())) throw refusal;
    const bytes = Buffer.allocUnsafe(MAX_BYTES + 1);
    let size = 0;
    for (let read = -1; read !== 0 && size <= MAX_BYTES; size += Math.max(read, 0)) {
      read = await file.read(bytes, size, bytes.length - size).then(
        ({ bytesRead }) => bytesRead,
        (error) => (error.code === "EAGAIN" && visit.isCallerAlive ? setTimeout(2, -1) : Promise.reject(refusal)),
      );
    }
    if (size > MAX_BYTES) throw refusal;
    const copy = join(visit.temp, `argument-${number}`);
    await writeFile(copy, bytes.subarray(0, size));
    return copy;
  } finally {
    await file.close();
  }
}
