// What `changes`, `diff` and `undo` share: this workspace's history, and its entries in words.
import { basename, dirname, join, resolve } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { readConfig } from "../../base/config.ts";
import { realDisk } from "../../base/disk.ts";
import { canonicalPath } from "../../base/paths.ts";
import { plural, printable } from "../../base/text.ts";
import { isWithin } from "../../engine/action.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { machineOf } from "../../gate/places.ts";
import { coverageIn } from "../../gate/save.ts";
import { noPolicy } from "../../gate/ungoverned.ts";
import { Policies } from "../../policy/load.ts";
import type { Move } from "../../undo/branches.ts";
import type { Coverage } from "../../undo/coverage.ts";
import { explainUndoError } from "../../undo/database.ts";
import { type HistoryEntry, type NetChange, netOf } from "../../undo/history.ts";
import { type Keeper, Keepers } from "../../undo/keeper.ts";
import { decodePath, encodePath, type RawPath } from "../../undo/paths.ts";
import { type HistoryFilter, hasEntry } from "../../undo/select.ts";
import { unsavedOf } from "../../undo/state.ts";
import { readHistory } from "../../undo/undo.ts";
import { rootsChangedAfter } from "../../undo/windows.ts";
import { type Here, openHere } from "../here.ts";
import { colour, warn } from "../output.ts";

export type SelectionOptions = Pick<HistoryFilter, "session" | "task" | "since">;

export interface History {
  here: Here;
  keeper: Keeper;
  coverage: Coverage;
  entries: HistoryEntry[];
  selection: HistoryFilter;
  /** A path relative to the workspace, safe for a terminal. */
  nameOf(path: RawPath): string;
}

const ID_LENGTH = 8;
const MAX_FILES_IN_LINE = 4;

/** Runs `use` on the history, or `otherwise` where nothing was ever saved. */
export async function withHistory(
  words: string[],
  options: SelectionOptions,
  use: (history: History) => void | Promise<void>,
  otherwise: () => void,
): Promise<void> {
  const here = openHere({ create: false });
  const { store, workspace, home } = here;
  const policies = await new Policies(DOCUMENT_FORMAT).inForce(store, workspace, { despiteConflict: true });
  const keepers = new Keepers(false);
  try {
    const keeper = keepers.existing(workspace.project.dir);
    if (!keeper && !policies.governs) throw noPolicy(workspace.root);
    if (!readConfig(home).undo.enabled) warn(`${home.config} switches undo off, so new actions are not saved.`);
    if (!keeper) return otherwise();
    const coverage = coverageIn({ store, workspace, policies, machine: machineOf(process.env) });
    const entries = await readHistory(keeper, coverage);
    const root = encodePath(workspace.root);
    const selection = selectionOf(words, options, entries, workspace.root);
    const nameOf = (path: RawPath) => printable(decodePath(path.slice(root.length + 1)) || ".");
    warnOfOtherWorktrees(keeper, entries, root);
    await use({ here, keeper, coverage, entries, selection, nameOf });
  } catch (thrown) {
    throw explainUndoError(workspace.project.dir, thrown);
  } finally {
    keepers.close();
  }
}

/** The change that the person is looking for may be in another worktree's history. */
function warnOfOtherWorktrees({ db }: Keeper, entries: HistoryEntry[], root: RawPath): void {
  const newest = entries.findLast(({ kind, window }) => kind === "action" && !window?.about.undoPid)?.window?.seq ?? 0;
  const others = rootsChangedAfter(db, newest).filter((each) => each !== root && realDisk.kind(decodePath(each)));
  const names = others.map((each) => printable(decodePath(each), 200)).join(", ");
  if (names) warn(`Each worktree has its own history. There are changes in ${names}.`);
}

function selectionOf(
  words: string[],
  { session, task, since }: SelectionOptions,
  entries: HistoryEntry[],
  root: string,
) {
  const [first = ""] = words;
  const isId = hasEntry(entries, first) || (/^[\da-f]{8}[\da-f-]*$/.test(first) && !realDisk.kind(resolve(first)));
  const paths = words.slice(Number(isId)).map((word) => {
    // The last name is not followed: it may be a link that the action made.
    const path = join(canonicalPath(dirname(resolve(word))), basename(resolve(word)));
    if (isWithin(path, root)) return encodePath(path);
    throw new ShiinError(Code.invalidInput, `${printable(word, 200)} is outside the workspace ${root}.`, {
      remedy: "If it is in another worktree, run this there.",
    });
  });
  return { id: isId ? first : undefined, session, task, since, paths };
}

export function shortId(id: string): string {
  return printable(/^[\da-f-]{32,36}$/.test(id) ? id.slice(0, ID_LENGTH) : id, 80);
}

export function verbOf({ before, after }: Pick<NetChange, "before" | "after">): "created" | "deleted" | "changed" {
  return !before ? "created" : after ? "changed" : "deleted";
}

/** Its id, time, agent and command. */
export function describeEntry({ id, at, kind, window }: HistoryEntry): string {
  const { agent = "", command = "" } = window?.about ?? {};
  const what = { action: command, background: `after ${command}`, between: "between actions" }[kind];
  const parts = [
    colour.yellow(shortId(id)),
    colour.dim(localTime(at)),
    printable(agent, 40),
    colour.bold(printable(what)),
  ];
  return parts.filter((part, index) => index !== 2 || part).join("  ");
}

/** The files of an entry, marked + for created, - for deleted and ~ for changed, and what else there is to know. */
export function describeOutcome(entry: HistoryEntry, nameOf: History["nameOf"]): string {
  const nets = netOf(entry.changes);
  // A folder that came or went is told by its files.
  const telling = nets.filter(({ before, after }) => (before && after) || (after ?? before)?.kind !== "folder");
  const listed = telling.length > 0 ? telling : nets;
  const MARKS = { created: colour.green("+"), deleted: colour.red("-"), changed: "~" };
  const names = listed
    .slice(0, MAX_FILES_IN_LINE)
    .map((net) => MARKS[verbOf(net)] + nameOf(net.path) + ((net.after ?? net.before)?.kind === "folder" ? "/" : ""));
  if (listed.length > names.length) names.push(`and ${plural(listed.length - names.length, "other")}`);
  const changes = nets.flatMap((net) => net.changes);
  const undone = changes.filter(({ isUndone }) => isUndone).length;
  const unsaved = nets.filter(({ before }) => unsavedOf(before)).length;
  const notes = [
    ...(unsaved > 0 ? [`${unsaved} not saved`] : []),
    ...movesOf(entry).map(describeMove),
    ...(undone > 0 ? [undone < changes.length ? "partly undone" : "undone"] : []),
    ...(entry.kind !== "between" && changes.some(({ doubt }) => doubt) ? ["may include your own edits"] : []),
  ];
  return [names.join(" "), notes.length > 0 ? colour.cyan(`(${notes.join("; ")})`) : ""].filter(Boolean).join("  ");
}

export function movesOf({ kind, window }: HistoryEntry): Move[] {
  return (kind === "action" && window?.about.moves) || [];
}

export function describeMove({ branch, from, to }: Move): string {
  const place = /^[\da-f]{40,}$/.test(from) ? `at ${from.slice(0, 12)}` : `on ${printable(from, 80)}`;
  return `${printable(branch, 80)} ${to === undefined ? "was deleted, and " : ""}was ${place}`;
}

function localTime(ms: number): string {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", " ");
}
