// Which changes a person means.
import { Code, ShiinError } from "../../proto/codes.ts";
import { printable } from "../base/text.ts";
import { isWithin } from "../engine/action.ts";
import { type HistoryEntry, netOf } from "./history.ts";
import type { RawPath } from "./paths.ts";

export interface HistoryFilter {
  /** The start of an entry's id. */
  id?: string;
  /** The start of an id, or true for the latest. */
  session?: string | true;
  task?: string | true;
  since?: Date;
  paths?: RawPath[];
}

/** Whether the selection is of a run of actions, rather than of one. */
export function isRun({ session, task, since }: HistoryFilter): boolean {
  return session !== undefined || task !== undefined || since !== undefined;
}

/** The entries that fit, oldest first, each with only its changes at the selected paths. */
export function filterEntries(history: HistoryEntry[], selection: HistoryFilter): HistoryEntry[] {
  const { id, since, paths = [] } = selection;
  let entries = id === undefined ? history : [entryWithId(history, id)];
  for (const field of ["session", "task"] as const) {
    const wanted = selection[field];
    if (wanted === undefined) continue;
    const fieldOf = ({ window }: HistoryEntry) =>
      window?.about.undoPid ? undefined : (window?.about[field] ?? undefined);
    const values = history.flatMap((entry) => fieldOf(entry) ?? []);
    const value = wanted === true ? values.at(-1) : onlyOne([...new Set(values)], wanted, field, (each) => each);
    entries = entries.filter((entry) => value !== undefined && fieldOf(entry) === value);
  }
  if (since) entries = entries.filter(({ at }) => at >= since.getTime());
  if (paths.length === 0) return entries;
  return entries.map((entry) => narrowed(entry, paths)).filter(({ changes }) => changes.length > 0);
}

/**
 * What `undo` takes back. Without an id, that is never an undo or what changed between actions, so that repeating the
 * command goes further back.
 */
export function entriesToUndo(history: HistoryEntry[], selection: HistoryFilter): HistoryEntry[] {
  const standing = filterEntries(history, selection)
    .map((entry) => ({ ...entry, changes: entry.changes.filter(({ isUndone }) => !isUndone) }))
    .filter(({ changes }) => netOf(changes).length > 0);
  if (selection.id !== undefined) return standing;
  const agents = standing.filter(({ kind, window }) => kind !== "between" && !window?.about.undoPid);
  if (isRun(selection)) return agents;
  // A server that was left running must not stand in the way of every later action.
  const newest = agents.reduce((seq, { window }) => Math.max(seq, window?.seq ?? 0), 0);
  return agents.filter(({ kind, window }) => kind === "action" || window?.seq === newest).slice(-1);
}

export function hasEntry(history: HistoryEntry[], id: string): boolean {
  return id.length >= 4 && history.some((entry) => entry.id.startsWith(id));
}

function entryWithId(history: HistoryEntry[], id: string): HistoryEntry {
  // A caller of the API may use one id twice. The latest is meant.
  const latest = [...new Map(history.map((entry) => [entry.id, entry])).values()];
  const entry = onlyOne(latest, id, "action", (each) => each.id);
  if (entry) return entry;
  throw new ShiinError(Code.invalidInput, `No change has the id ${printable(id, 80)}.`, {
    remedy: "`shiin changes` lists them.",
  });
}

function onlyOne<T>(all: T[], start: string, noun: string, idOf: (each: T) => string): T | undefined {
  const exact = all.find((each) => idOf(each) === start);
  const found = exact === undefined ? all.filter((each) => start !== "" && idOf(each).startsWith(start)) : [exact];
  if (found.length <= 1) return found[0];
  throw new ShiinError(Code.invalidInput, `More than one ${noun}'s id starts with ${printable(start, 80)}.`, {
    remedy: "Give more of the id.",
  });
}

/** Keeps the changes at or under the paths, and with them the removal of a folder above. */
function narrowed(entry: HistoryEntry, paths: RawPath[]): HistoryEntry {
  const isAt = (path: RawPath) => paths.some((top) => isWithin(path, top));
  const changes = entry.changes.filter(
    ({ path, before, after }) =>
      isAt(path) || (before?.kind === "folder" && after?.kind !== "folder" && paths.some((top) => isWithin(top, path))),
  );
  return { ...entry, changes: changes.some(({ path }) => isAt(path)) ? changes : [] };
}
