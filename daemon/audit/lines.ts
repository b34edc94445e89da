// Reads a log of any size in constant memory, from either end.
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";

/** Far above any event that Shiin writes. */
export const MAX_LINE_BYTES = 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

export interface Line {
  /** Without its newline. The next line overwrites these bytes. */
  bytes: Buffer;
  /** The offset just after the line and its newline. */
  end: number;
  /** False for a last line with no newline, and for one cut at `MAX_LINE_BYTES`. Nothing follows either. */
  ended: boolean;
}

/** The lines from the offset `start`, up to the size that the file had when it was opened. */
export function* linesOf(path: string, start = 0): Generator<Line> {
  const { fd, size } = openRegular(path);
  try {
    const buffer = Buffer.allocUnsafe(MAX_LINE_BYTES);
    for (let offset = start; offset < size; ) {
      const chunk = buffer.subarray(0, readSync(fd, buffer, 0, Math.min(buffer.length, size - offset), offset));
      let from = 0;
      for (let to = chunk.indexOf(NEWLINE); to >= 0; to = chunk.indexOf(NEWLINE, from)) {
        yield { bytes: chunk.subarray(from, to), end: offset + to + 1, ended: true };
        from = to + 1;
      }
      if (from === 0) return yield { bytes: chunk, end: offset + chunk.length, ended: false };
      offset += from;
    }
  } finally {
    closeSync(fd);
  }
}

/** The lines that have a newline, last first. An overlong line is cut short. */
export function* linesFromEnd(path: string): Generator<Line> {
  const { fd, size } = openRegular(path);
  try {
    let rest = Buffer.alloc(0);
    let end: number | undefined;
    for (let offset = size; offset > 0; ) {
      const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, offset));
      offset -= chunk.length;
      readSync(fd, chunk, 0, chunk.length, offset);
      rest = Buffer.concat([chunk, rest.subarray(0, MAX_LINE_BYTES)]);
      for (let at = rest.lastIndexOf(NEWLINE); at >= 0; at = rest.lastIndexOf(NEWLINE)) {
        if (end !== undefined) yield { bytes: rest.subarray(at + 1), end, ended: true };
        end = offset + at + 1;
        rest = rest.subarray(0, at);
      }
    }
    if (end !== undefined) yield { bytes: rest, end, ended: true };
  } finally {
    closeSync(fd);
  }
}

/** Refuses a pipe or device in the log's place, which could block a reader or look like an empty log. */
function openRegular(path: string): { fd: number; size: number } {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const stats = fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  closeSync(fd);
  throw new Error("it is not a regular file");
}
