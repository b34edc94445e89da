// Linux's inotify, read on demand. Unlike `fs.watch`, it reports lost events, and once it has been read the caller
// knows of every change that was made before.
import { closeSync, readSync } from "node:fs";
import { createRequire } from "node:module";
import { errnoOf } from "./files.ts";

export interface FolderEvent {
  /** What `add` returned for the folder. */
  watch: number;
  /** The entry's name, as bytes. Empty for `unwatched`. */
  name: Buffer;
  /** entry: created, removed or renamed. written: closed after writing, or see `everyWrite`. unwatched: the folder has gone. */
  kind: "entry" | "written" | "unwatched";
}

const IN = {
  MODIFY_OR_ATTRIB: 0x2 | 0x4,
  CLOSE_WRITE: 0x8,
  ENTRY: 0x40 | 0x80 | 0x100 | 0x200,
  OVERFLOW: 0x4000,
  IGNORED: 0x8000,
  ONLY_A_REAL_FOLDER: 0x1000000 | 0x2000000,
};
const NONBLOCK_CLOEXEC = 0o4000 | 0o2000000;
const HEADER_BYTES = 16;

type SystemCall = (...args: unknown[]) => number;
let calls: { init: SystemCall; add: SystemCall } | undefined;
const buffer = Buffer.alloc(64 << 10);

function inotify() {
  if (!calls) {
    const libc = (createRequire(import.meta.url)("koffi") as typeof import("koffi")).load(null);
    calls = {
      init: libc.func("int inotify_init1(int)"),
      add: libc.func("int inotify_add_watch(int, void *, uint32_t)"),
    };
  }
  return calls;
}

export class FolderWatcher {
  #fd = process.platform === "linux" ? inotify().init(NONBLOCK_CLOEXEC) : -1;
  readonly #mask: number;

  /** With `everyWrite`, a change of mode and a write to a file that stays open count as `written` too. */
  constructor({ everyWrite = false } = {}) {
    this.#mask = IN.ENTRY | IN.CLOSE_WRITE | IN.ONLY_A_REAL_FOLDER | (everyWrite ? IN.MODIFY_OR_ATTRIB : 0);
  }

  /** The same folder always gets the same number. Undefined when it cannot be watched, as past the system's limit. */
  add(folder: Buffer): number | undefined {
    if (this.#fd < 0) return undefined;
    const path = Buffer.concat([folder, Buffer.of(0)]);
    const watch = inotify().add(this.#fd, path, this.#mask);
    return watch < 0 ? undefined : watch;
  }

  /** Everything since the last call. With `overflowed`, some events were lost and any folder may have changed. */
  take(): { events: FolderEvent[]; overflowed: boolean } {
    const events: FolderEvent[] = [];
    let overflowed = false;
    for (let length = this.#read(); length > 0; length = this.#read()) {
      for (let at = 0; at < length; at += HEADER_BYTES + buffer.readUInt32LE(at + 12)) {
        const mask = buffer.readUInt32LE(at + 4);
        const start = at + HEADER_BYTES;
        const end = buffer.readUInt32LE(at + 12) === 0 ? start : buffer.indexOf(0, start);
        const kind = mask & IN.IGNORED ? "unwatched" : mask & IN.ENTRY ? "entry" : "written";
        if (mask & IN.OVERFLOW) overflowed = true;
        else events.push({ watch: buffer.readInt32LE(at), name: Buffer.from(buffer.subarray(start, end)), kind });
      }
    }
    return { events, overflowed };
  }

  close(): void {
    if (this.#fd >= 0) closeSync(this.#fd);
    this.#fd = -1;
  }

  #read(): number {
    try {
      return this.#fd < 0 ? 0 : readSync(this.#fd, buffer);
    } catch (error) {
      if (errnoOf(error) === "EAGAIN") return 0;
      throw error;
    }
  }
}
