// What each path held at the last look, and the changes between looks. Both keep their chunks' counts right.
import type { Work } from "../base/slices.ts";
import { countUses } from "./chunks.ts";
import type { UndoDatabase } from "./database.ts";
import { type RawPath, rangeUnder, splitPath } from "./paths.ts";
import { contentOf, decodeState, encodeState, isSameState, type PathState } from "./state.ts";

export interface Seen {
  /** What `lstat` said, as far as it tells a change. It ends in `RECHECK` when the next look must not rely on it. */
  stamp: string;
  state: PathState | undefined;
}

export interface PathChange {
  seq: number;
  /** When it was seen, in milliseconds since the epoch. */
  at: number;
  path: RawPath;
  before: PathState | undefined;
  after: PathState | undefined;
  /** The `seq` of the undo that took it back. */
  undoneBy: number | null;
}

/** On a file: read it again. On a folder: not all its entries are known, so one that is new may have been there. */
export const RECHECK = "?";

const ROWS_PER_STEP = 200;

export function lastSeen(db: UndoDatabase, path: RawPath): Seen | undefined {
  const sql = "SELECT stamp, state FROM files WHERE folder = ? AND name = ?";
  const row = db.get<{ stamp: string; state: string | null }>(sql, ...splitPath(path));
  return row && { stamp: row.stamp, state: decodeState(row.state) };
}

export function stampsIn(db: UndoDatabase, folder: RawPath): Map<string, string> {
  return new Map(db.tuples<[string, string]>("SELECT name, stamp FROM files WHERE folder = ?", folder));
}

/** Replaces what is known of a path, which was `old`. With no `seen`, nothing is known of it any more. */
export function setSeen(db: UndoDatabase, path: RawPath, old: Seen | undefined, seen: Seen | undefined): void {
  const state = seen?.state;
  if (contentOf(state) !== contentOf(old?.state)) {
    countUses(db, contentOf(state), 1);
    countUses(db, contentOf(old?.state), -1);
  }
  const key = splitPath(path);
  const bytes = state?.kind === "file" && !state.unsaved ? state.size : 0;
  if (seen) db.change("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", ...key, seen.stamp, bytes, encodeState(state));
  else db.change("DELETE FROM files WHERE folder = ? AND name = ?", ...key);
}

/** Visits every known path under a folder. `visit` may change or remove it. */
export function* eachSeenUnder(db: UndoDatabase, top: RawPath, visit: (path: RawPath, seen: Seen) => void): Work<void> {
  const sql = `SELECT folder, name, stamp, state FROM files WHERE (folder, name) > (?, ?) AND folder < ?
    ORDER BY folder, name LIMIT ${ROWS_PER_STEP}`;
  for (const [from, to] of [[top, `${top}\x01`], rangeUnder(top)]) {
    for (let after: unknown[] | undefined = [from, ""]; after; ) {
      const rows: [string, string, string, string | null][] = db.tuples(sql, ...after, to);
      for (const [folder, name, stamp, state] of rows) visit(`${folder}/${name}`, { stamp, state: decodeState(state) });
      after = rows[ROWS_PER_STEP - 1]?.slice(0, 2);
      if (after) yield;
    }
  }
}

/** The size of the saved files under a folder. */
export function bytesUnder(db: UndoDatabase, folder: RawPath): number {
  const sql = "SELECT total(bytes) AS bytes FROM files WHERE folder = ? OR (folder > ? AND folder < ?)";
  return db.get<{ bytes: number }>(sql, folder, ...rangeUnder(folder))?.bytes ?? 0;
}

/** Appends a change, unless there is none. What is skipped counts as nothing. */
export function addChange(
  db: UndoDatabase,
  path: RawPath,
  from: PathState | undefined,
  to: PathState | undefined,
): void {
  const [before, after] = [from, to].map((state) => (state?.kind === "skipped" ? undefined : state));
  if (isSameState(before, after)) return;
  countUses(db, contentOf(before), 1);
  countUses(db, contentOf(after), 1);
  const sql = "INSERT INTO changes (at, path, before, after) VALUES (?, ?, ?, ?)";
  db.change(sql, Date.now(), path, encodeState(before), encodeState(after));
}

/** The `seq` of the last change, even if it has been pruned. */
export function lastChange(db: UndoDatabase): number {
  return db.get<{ seq: number }>("SELECT seq FROM sqlite_sequence WHERE name = 'changes'")?.seq ?? 0;
}

/** The changes that follow `first`, oldest first. With a negative limit, all of them. */
export function changesAfter(db: UndoDatabase, first: number, limit = -1): PathChange[] {
  const sql = "SELECT seq, at, path, before, after, undone_by FROM changes WHERE seq > ? ORDER BY seq LIMIT ?";
  return db
    .tuples<[number, number, string, string | null, string | null, number | null]>(sql, first, limit)
    .map(([seq, at, path, before, after, undoneBy]) => {
      return { seq, at, path, before: decodeState(before), after: decodeState(after), undoneBy };
    });
}

/** Visits the changes that follow `first`, a few at a time. */
export function* eachChange(db: UndoDatabase, first: number, visit: (change: PathChange) => void): Work<void> {
  for (let after: number | undefined = first; after !== undefined; ) {
    const changes = changesAfter(db, after, ROWS_PER_STEP);
    changes.forEach(visit);
    after = changes[ROWS_PER_STEP - 1]?.seq;
    if (after !== undefined) yield;
  }
}

export function dropChange(db: UndoDatabase, { seq, before, after }: PathChange): void {
  countUses(db, contentOf(before), -1);
  countUses(db, contentOf(after), -1);
  db.change("DELETE FROM changes WHERE seq = ?", seq);
}
