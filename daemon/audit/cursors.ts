// How far each log has been exported to each destination. A cursor is a file beside its log, and so moves with it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText, replaceFile } from "../base/files.ts";
import type { Head } from "../store/log-heads.ts";
import type { Destination } from "./destinations.ts";
import type { LogPlace } from "./lines.ts";
import { readEvents } from "./read.ts";
import { segmentFolder } from "./segments.ts";

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** An event, and where its line starts. */
export type Mark = Head & LogPlace;

export interface Cursor {
  /** The last event that the destination answered for. */
  sent?: Mark;
  /** The `seq` of the last checkpoint sent. */
  checkpoint?: number;
}

/** A log's id is that of its first event. Undefined for an empty log. */
export function logIdOf(log: string): string | undefined {
  const kept = existsSync(logIdFile(log)) ? readText(logIdFile(log)).trim() : "";
  if (UUID.test(kept)) return kept;
  for (const { id } of readEvents(log)) if (UUID.test(id)) return id;
  return undefined;
}

/** Keeps the id once retention has deleted the first event. */
export function logIdFile(log: string): string {
  return join(segmentFolder(log), "id");
}

/** One that is missing or damaged starts again: repeats can be removed, and a gap cannot be filled. */
export function readCursor(folder: string, destination: Destination, logId: string): Cursor {
  try {
    const cursor: Cursor = JSON.parse(readText(cursorFile(folder, destination, logId)));
    const isMark = (mark?: Mark) =>
      !mark || [mark.seq, mark.file, mark.offset].every((each) => Number.isSafeInteger(each) && each >= 0);
    return isMark(cursor.sent) ? cursor : {};
  } catch {
    return {};
  }
}

export function saveCursor(folder: string, destination: Destination, logId: string, cursor: Cursor): void {
  // A project that was renamed meanwhile must not get its old folder back.
  if (existsSync(folder)) replaceFile(cursorFile(folder, destination, logId), JSON.stringify(cursor), 0o600);
}

function cursorFile(folder: string, { id }: Destination, logId: string): string {
  return join(folder, "cursors", `${id}.${logId}.json`);
}
