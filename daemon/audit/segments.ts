// A log is its current file, after the segments that rotation has moved to a folder beside it.
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { errnoOf } from "../base/files.ts";
import { BlockReader } from "./blocks.ts";

const SEGMENT_NAME = /^(\d{12})-(\d{12})\.jsonl(?=(\.gz)?$)/;

export interface Segment {
  /** The `seq` of its first and last events. */
  first: number;
  last: number;
  /** Its name before it is compressed. Afterwards it also ends in `.gz`. */
  path: string;
}

/** An open file of a log, as it was when it was opened. Offsets and the size are those of its uncompressed text. */
export interface LogText {
  size: number;
  read(buffer: Buffer, offset: number): number;
  close(): void;
}

/** One of a log's files. `first` is the `seq` that it should start with, and stays the same when it is rotated. */
export interface LogFile {
  first: number;
  /** Undefined when it has been deleted since it was listed. */
  open(): LogText | undefined;
}

/** `log` may be a link to the current file. */
export function segmentFolder(log: string): string {
  return `${(existsSync(log) ? realpathSync(log) : log).replace(/\.jsonl$/, "")}.segments`;
}

/** The names sort in the order of the events. */
export function segmentPath(log: string, first: number, last: number): string {
  const padded = (seq: number) => String(seq).padStart(12, "0");
  return join(segmentFolder(log), `${padded(first)}-${padded(last)}.jsonl`);
}

/** Oldest first. */
export function segmentsOf(log: string): Segment[] {
  const folder = segmentFolder(log);
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  const names = new Set(readdirSync(folder).flatMap((name) => SEGMENT_NAME.exec(name)?.[0] ?? []));
  return [...names].sort().map((name) => {
    const [, first, last] = SEGMENT_NAME.exec(name) ?? [];
    return { first: Number(first), last: Number(last), path: join(folder, name) };
  });
}

/** The `seq` that the current file starts with. */
export function firstAfter(segments: Segment[]): number {
  return (segments.at(-1)?.last ?? 0) + 1;
}

/** The room that a file takes on the disk, whether or not it has been compressed yet. */
export function storedBytes(path: string): number {
  const sizeOf = (file: string) => statSync(file, { throwIfNoEntry: false })?.size;
  return sizeOf(path) ?? sizeOf(`${path}.gz`) ?? 0;
}

export function logBytes(log: string): number {
  return segmentsOf(log).reduce((sum, { path }) => sum + storedBytes(path), storedBytes(log));
}

/** A log's files, oldest first, as they were at one moment: a rotation meanwhile neither hides nor repeats an event. */
export function openLogFiles(log: string): { files: LogFile[]; close(): void } {
  const inodeOf = () => (existsSync(log) ? statSync(log, { throwIfNoEntry: false })?.ino : undefined);
  for (;;) {
    const inode = inodeOf();
    const segments = segmentsOf(log);
    const current = openText(log);
    if (inode === inodeOf()) {
      const files = segments.map(({ first, path }) => ({ first, open: () => openSegment(path) }));
      if (current) files.push({ first: firstAfter(segments), open: () => ({ ...current, close() {} }) });
      return { files, close: () => current?.close() };
    }
    current?.close();
  }
}

export function openSegment(path: string): LogText | undefined {
  return openText(path) ?? openText(`${path}.gz`);
}

/** Refuses a pipe or device in the file's place, which could block a reader or look like an empty log. */
export function openText(path: string): LogText | undefined {
  let fd: number;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
  const close = () => closeSync(fd);
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (path.endsWith(".gz")) return compressedText(path, fd, stats.size, close);
    return { size: stats.size, read: (buffer, offset) => readSync(fd, buffer, 0, buffer.length, offset), close };
  } catch (error) {
    close();
    throw error;
  }
}

/** A compressed file that cannot be read to its end. */
export class DamagedSegment extends Error {
  constructor(path: string, cause: unknown) {
    super(`${path} is damaged, and cannot be decompressed`, { cause });
  }
}

function compressedText(path: string, fd: number, fileSize: number, close: () => void): LogText {
  const orDamaged = <T>(work: () => T): T => {
    try {
      return work();
    } catch (cause) {
      throw new DamagedSegment(path, cause);
    }
  };
  const reader = orDamaged(() => new BlockReader(fd, fileSize));
  return { size: reader.size, read: (buffer, offset) => orDamaged(() => reader.read(buffer, offset)), close };
}
