// How the export to each destination last went, and how much is still to go. `doctor` and `status` show it.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readText, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { logIdOf, readCursor } from "./cursors.ts";
import type { Destination } from "./destinations.ts";
import { readEventsFromEnd } from "./read.ts";

export interface ExportState {
  /** Why the last try failed, and since when it has been failing. */
  failure?: { why: string; since: string };
  /** Events that the destination would not take. `from` is the time of the first batch that held one. */
  refused?: { count: number; why: string; from: string; at: string };
}

export function exportFile(home: Home, { id }: Destination, extension: "json" | "lock"): string {
  return join(home.dir, "export", `${id}.${extension}`);
}

export function readExportState(home: Home, destination: Destination): ExportState {
  try {
    return { ...JSON.parse(readText(exportFile(home, destination, "json"))) };
  } catch {
    return {};
  }
}

export function changeExportState(home: Home, destination: Destination, change: ExportState): void {
  const before = readExportState(home, destination);
  const text = JSON.stringify({ ...before, ...change });
  if (text !== JSON.stringify(before)) replaceFile(exportFile(home, destination, "json"), text, 0o600);
}

/** The logs in a project's folder, oldest first: those that `shiin audit repair` set aside, then the current one. */
export function logsIn(folder: string): { log: string; checkpoint: string }[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const times = names.flatMap((name) => /^audit(\.\d+T\d+Z)\.(jsonl|segments)$/.exec(name)?.[1] ?? []);
  return [...new Set(times.sort()), ""].map((time) => ({
    log: join(folder, `audit${time}.jsonl`),
    checkpoint: join(folder, "evidence", `checkpoint${time}.json`),
  }));
}

/** How many events of a project's current log the destination has not had. */
export function unsentEvents(folder: string, destination: Destination): number {
  const log = join(folder, "audit.jsonl");
  const id = logIdOf(log);
  const [last] = readEventsFromEnd(log);
  return id && last ? Math.max(0, last.seq - (readCursor(folder, destination, id).sent?.seq ?? 0)) : 0;
}
