// Reads a log of any size in constant memory, from either end and across its segments.
import { DamagedSegment, type LogFile, type LogText, openLogFiles, openSegment, type Segment } from "./segments.ts";

/** Far above any event that Shiin writes. */
export const MAX_LINE_BYTES = 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

/** A place in a log. Rotation and compression do not move it. */
export interface LogPlace {
  /** The `seq` that the file starts with. */
  file: number;
  offset: number;
}

export const LOG_START: Readonly<LogPlace> = { file: 0, offset: 0 };

export interface Line {
  /** Without its newline. The next line overwrites these bytes. */
  bytes: Buffer;
  /** As in a `LogPlace`. */
  file: number;
  /** The offset just after the line and its newline. */
  end: number;
  /** False for a last line with no newline, and for one cut at `MAX_LINE_BYTES`. Nothing follows either in its file. */
  ended: boolean;
  /** This is no line, but stands for the rest of a segment that cannot be read. */
  damage?: string;
}

export function placeOf({ file, end, bytes, ended }: Line): LogPlace {
  return { file, offset: end - bytes.length - Number(ended) };
}

/** The lines from `start`, up to the size that the log had when it was opened. A log that does not exist is empty. */
export function* linesOf(log: string, start: LogPlace = LOG_START): Generator<Line> {
  const { files, close } = openLogFiles(log);
  try {
    for (const file of files.filter(({ first }) => first >= start.file)) {
      yield* linesIn(file, (text) => forwards(text, file.first, file.first === start.file ? start.offset : 0));
    }
  } finally {
    close();
  }
}

/** The lines that have a newline, last first. An overlong line is cut short. */
export function* linesFromEnd(log: string): Generator<Line> {
  const { files, close } = openLogFiles(log);
  try {
    for (const file of files.reverse()) yield* linesIn(file, (text) => backwards(text, file.first));
  } finally {
    close();
  }
}

export function segmentFromEnd({ first, path }: Segment): Generator<Line> {
  return linesIn({ first, open: () => openSegment(path) }, (text) => backwards(text, first));
}

function* linesIn(file: LogFile, read: (text: LogText) => Iterable<Line>): Generator<Line> {
  let text: LogText | undefined;
  try {
    text = file.open();
    if (text) yield* read(text);
  } catch (error) {
    if (!(error instanceof DamagedSegment)) throw error;
    yield { bytes: Buffer.alloc(0), file: file.first, end: 0, ended: false, damage: error.message };
  } finally {
    text?.close();
  }
}

function* forwards({ size, read }: LogText, file: number, start: number): Generator<Line> {
  let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  /** The buffer starts with this many bytes of an unfinished line, which is at `offset`. */
  let held = 0;
  let offset = start;
  while (offset + held < size && held < MAX_LINE_BYTES) {
    if (held === buffer.length) buffer = Buffer.concat([buffer], MAX_LINE_BYTES);
    const added = read(buffer.subarray(held, size - offset), offset + held);
    if (added === 0) break;
    const chunk = buffer.subarray(0, held + added);
    let from = 0;
    for (let to = chunk.indexOf(NEWLINE, held); to >= 0; to = chunk.indexOf(NEWLINE, from)) {
      yield { bytes: chunk.subarray(from, to), file, end: offset + to + 1, ended: true };
      from = to + 1;
    }
    offset += from;
    held = chunk.copy(buffer, 0, from);
  }
  if (held > 0) yield { bytes: buffer.subarray(0, held), file, end: offset + held, ended: false };
}

function* backwards({ size, read }: LogText, file: number): Generator<Line> {
  let rest = Buffer.alloc(0);
  let end: number | undefined;
  for (let offset = size; offset > 0; ) {
    // Whole multiples, so that no chunk spans two compressed blocks.
    const chunk = Buffer.alloc(offset % CHUNK_BYTES || CHUNK_BYTES);
    offset -= chunk.length;
    read(chunk, offset);
    rest = Buffer.concat([chunk, rest.subarray(0, MAX_LINE_BYTES)]);
    for (let at = rest.lastIndexOf(NEWLINE); at >= 0; at = rest.lastIndexOf(NEWLINE)) {
      if (end !== undefined) yield { bytes: rest.subarray(at + 1), file, end, ended: true };
      end = offset + at + 1;
      rest = rest.subarray(0, at);
    }
  }
  if (end !== undefined) yield { bytes: rest, file, end, ended: true };
}
