// Making its mounts is the largest part of a launch, and most commands need the same ones as the command before. So
// the mount namespace of a command that has wholly ended is kept for the next with the same plan. Nothing inside can
// change a mount, but a change to the disk can move or remove one. The launcher therefore joins a kept namespace only
// if the kernel's table of its mounts is still what it was when they were made.
import { close, openSync, readFileSync } from "node:fs";
import { bytesOf, nameOf } from "../base/bytes.ts";
import { attempt } from "../base/disk.ts";
import type { Mount } from "./mounts.ts";
import { childrenOf, linkOf } from "./processes.ts";

const MAX_SPARE = 4;
const MAX_COVERED = 512;

/** The daemon keeps the namespace alive by an open file. */
export interface KeptMounts {
  /** Equal for launches that would make the same mounts. */
  key: string;
  descriptor: number;
  /** Its /proc/PID/mountinfo. */
  table: string;
  /** No mount is missing because its file had gone. */
  isWhole: boolean;
  /** Mounts were added after the launch. */
  hasCovers?: boolean;
}

export class MountNamespaces {
  readonly #spare: KeptMounts[] = [];
  readonly #taken = new Set<KeptMounts>();
  /**
   * A cover cannot be locked, so it comes off when its namespace ends. Another command may have been handed a folder of
   * that namespace, which therefore lasts until nothing runs.
   */
  readonly #covered: KeptMounts[] = [];

  get hasTooManyCovered(): boolean {
    return this.#covered.length > MAX_COVERED;
  }

  take(key: string): KeptMounts | undefined {
    const at = this.#spare.findLastIndex((kept) => kept.key === key);
    const [kept] = at < 0 ? [] : this.#spare.splice(at, 1);
    if (kept) this.#taken.add(kept);
    return kept;
  }

  /** Keeps the mounts that a launcher has just made. Undefined if it has gone. */
  keep(key: string, mounts: Mount[], launcher: number, tag: string): KeptMounts | undefined {
    const inside = childrenOf(launcher)?.find((pid) => linkOf(pid, "ns/uts") === tag);
    const table = attempt(() => readFileSync(`/proc/${inside}/mountinfo`));
    if (!table) return undefined;
    const descriptor = attempt(() => openSync(`/proc/${inside}/ns/mnt`, "r"));
    if (descriptor === undefined) return undefined;
    const kept = { key, descriptor, table: nameOf(table), isWhole: hasAll(table.toString("latin1"), mounts) };
    this.#taken.add(kept);
    return kept;
  }

  release(kept: KeptMounts, { isEmpty }: { isEmpty: boolean }): void {
    if (!this.#taken.delete(kept)) return;
    if (kept.hasCovers) this.#covered.push(kept);
    else if (isEmpty && kept.isWhole) this.#spare.push(kept);
    else discard([kept]);
    discard(this.#spare.splice(0, this.#spare.length - MAX_SPARE));
  }

  /** Only while nothing runs inside. */
  dropCovered(): void {
    discard(this.#covered.splice(0));
  }

  close(): void {
    discard([...this.#spare.splice(0), ...this.#covered.splice(0), ...this.#taken]);
    this.#taken.clear();
  }
}

function discard(all: KeptMounts[]): void {
  for (const { descriptor } of all) close(descriptor, () => {});
}

function hasAll(table: string, mounts: Mount[]): boolean {
  const unescaped = (path = "") =>
    path.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  const points = new Set(table.split("\n").map((line) => unescaped(line.split(" ")[4])));
  const isMade = ({ kind, path }: Mount) =>
    kind === "folder" || kind === "link" || points.has(bytesOf(path).toString("latin1"));
  return !table.includes("//deleted ") && mounts.every(isMade);
}
