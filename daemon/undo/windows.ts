// Each action's window: the part of the journal between the look before it and the look after it.
import type { Move, Tips } from "./branches.ts";
import type { UndoDatabase } from "./database.ts";
import { lastChange } from "./journal.ts";
import type { RawPath } from "./paths.ts";
import type { Scope } from "./scope.ts";

/** What is kept of an action. It holds none of the agent's text that could be a secret. */
export interface About extends Scope {
  /** The request's id in the audit log. */
  id: string;
  agent: string;
  session: string;
  task: string | null;
  command: string;
  /** It may leave a job running. */
  background?: boolean;
  /** It went to the host's own prompt, so without an end it probably never ran. */
  prompted?: boolean;
  /** The agent works in another worktree of the project, and reached into this one. */
  isVisiting?: boolean;
  /** It is the person's undo, by the process with this id. */
  undoPid?: number;
  /** As they were before it. They are dropped at its end. */
  tips?: Tips;
  moves?: Move[];
}

export interface Window {
  seq: number;
  root: RawPath;
  /** In milliseconds since the epoch. */
  began: number;
  /** When the host said that it had run. Null if it never did. */
  ended: number | null;
  first: number;
  /** Null while it is open. A window that is closed without an end moves again if the end comes. */
  last: number | null;
  about: About;
}

/** How many later actions may begin while one runs, and still be found to overlap it. */
const MAX_OVERLAPPING = 1000;

function windowsWhere(db: UndoDatabase, condition: string, ...parameters: unknown[]): Window[] {
  const sql = `SELECT seq, root, began, ended, first, last, about FROM actions WHERE ${condition}`;
  return db
    .all<Omit<Window, "about"> & { about: string }>(sql, ...parameters)
    .map((row) => Object.assign(row, { about: JSON.parse(row.about) as About }));
}

export function allWindows(db: UndoDatabase): Window[] {
  return windowsWhere(db, "TRUE ORDER BY seq");
}

export function findWindow(db: UndoDatabase, seq: number): Window | undefined {
  return windowsWhere(db, "seq = ?", seq)[0];
}

export function openWindows(db: UndoDatabase, root: RawPath): Window[] {
  return windowsWhere(db, "root = ? AND last IS NULL", root);
}

/** The newest that waits for this call's after-event. An earlier one with the same call was refused. */
export function windowOfCall(db: UndoDatabase, call: string): Window | undefined {
  return windowsWhere(db, "call = ? AND ended IS NULL ORDER BY seq DESC LIMIT 1", call)[0];
}

export function windowOfRequest(db: UndoDatabase, id: string): Window | undefined {
  const recent = `seq > (SELECT max(seq) FROM actions) - ${MAX_OVERLAPPING}`;
  return windowsWhere(db, `${recent} AND about ->> 'id' = ? ORDER BY seq DESC LIMIT 1`, id)[0];
}

/** An action has a window in each worktree that it may change. `newest` is the last that was opened. */
export function windowsOfSameAction(db: UndoDatabase, newest: Window | undefined): Window[] {
  if (!newest?.about.isVisiting) return newest ? [newest] : [];
  const { seq, about, ended } = newest;
  const condition = "seq > ? AND seq <= ? AND about ->> 'id' = ? AND (ended IS NULL) = ? ORDER BY seq";
  const found = windowsWhere(db, condition, seq - MAX_OVERLAPPING, seq, about.id, Number(ended === null));
  return [...new Map(found.map((window) => [window.root, window])).values()];
}

/** The worktrees that agents have reached into after the window `seq`. With 0, all in which something has changed. */
export function rootsChangedAfter(db: UndoDatabase, seq: number): RawPath[] {
  const condition = `seq > ? AND last > first ${seq > 0 ? "AND about ->> 'isVisiting'" : ""}`;
  return db.tuples<[RawPath]>(`SELECT DISTINCT root FROM actions WHERE ${condition}`, seq).flat();
}

/** This window, and those that may share a change with it. */
export function windowsAround(db: UndoDatabase, { first, seq }: Window): Window[] {
  return windowsWhere(
    db,
    "seq > ? AND (last IS NULL OR last > ? OR seq = ?) ORDER BY seq",
    seq - MAX_OVERLAPPING,
    first,
    seq,
  );
}

export function openWindow(db: UndoDatabase, root: RawPath, call: string | null, about: About): number {
  const sql = "INSERT INTO actions (root, call, began, first, about) VALUES (?, ?, ?, ?, ?)";
  return Number(db.change(sql, root, call, Date.now(), lastChange(db), JSON.stringify(about)).lastInsertRowid);
}

export function updateWindow(db: UndoDatabase, { seq, began, ended, first, last, about }: Window): void {
  const sql = "UPDATE actions SET began = ?, ended = ?, first = ?, last = ?, about = ? WHERE seq = ?";
  db.change(sql, began, ended, first, last, JSON.stringify(about), seq);
}
