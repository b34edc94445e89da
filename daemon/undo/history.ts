// Whose each change was. The journal says only what changed and when that was seen, so this is worked out on reading.
import { sha256 } from "../../proto/canonical.ts";
import { isWithin } from "../engine/action.ts";
import type { PathChange } from "./journal.ts";
import { foldersBetween, type RawPath } from "./paths.ts";
import { isSameState, type PathState } from "./state.ts";
import type { Window } from "./windows.ts";

/** Why a change may not be the action's own. */
export type Doubt = "unconfirmed" | "long" | "overlap" | "background" | "between";

export const DOUBT_WHY: Record<Doubt, string> = {
  unconfirmed: "the host never said that the action had run",
  long: "the action ran or waited long enough for you to have made it",
  overlap: "another action was running too",
  background: "it came after the action, which may have left a job running",
  between: "no action was running",
};

export interface OwnedChange extends PathChange {
  doubt: Doubt | undefined;
  /** The action was seen to change this path. */
  isNamed: boolean;
  isUndone: boolean;
}

/** The changes of one action, or those seen between two actions. */
export interface HistoryEntry {
  id: string;
  /** In milliseconds since the epoch. */
  at: number;
  /** action: within its window. background: after it. between: the person's, as far as Shiin knows. */
  kind: "action" | "background" | "between";
  window: Window | undefined;
  changes: OwnedChange[];
}

/** The net effect of several changes to one path. */
export interface NetChange {
  path: RawPath;
  before: PathState | undefined;
  after: PathState | undefined;
  changes: OwnedChange[];
  /** Something else changed the path between two of them. */
  isBroken: boolean;
}

/** A person who has just started an action is taken not to be editing for this long. */
const BRIEF_MS = 15_000;
const BACKGROUND_MS = 60 * 60 * 1000;

const namesOf = new WeakMap<Window, { named: Set<RawPath>; parents: Set<RawPath> }>();

/** Both lists are oldest first, and so is the result, by each entry's last change. */
export function entriesOf(root: RawPath, windows: Window[], changes: PathChange[]): HistoryEntry[] {
  const entries = new Map<string, HistoryEntry>();
  const entryFor = (key: string, made: () => Omit<HistoryEntry, "changes">) => {
    if (!entries.has(key)) entries.set(key, { ...made(), changes: [] });
    return entries.get(key) as HistoryEntry;
  };
  const entryOf = (window: Window) =>
    entryFor(`${window.seq}`, () => ({ id: window.about.id, at: window.began, kind: "action", window }));
  const byStart = windows.toSorted((a, b) => a.first - b.first);
  let begun = 0;
  let open: Window[] = [];
  let job: Window | undefined;
  const ofUndos = new Map<string, PathChange>();
  const owned: OwnedChange[] = [];

  for (const change of changes) {
    for (let next = byStart[begun]; next && next.first < change.seq; next = byStart[++begun]) {
      open.push(next);
      if (next.about.background && next.root === root) job = next;
    }
    open = open.filter(({ last }) => last === null || last >= change.seq);
    const { window, doubt, isNamed } = ownerOf(change, open);
    // A worktree inside the workspace has actions of its own.
    if (window ? window.root !== root : !isWithin(change.path, root)) continue;
    if (window?.about.undoPid) ofUndos.set(`${window.seq} ${change.path}`, change);
    const lingering = job && change.at - job.began < BACKGROUND_MS ? job : undefined;
    const kind = lingering ? "background" : "between";
    const entry = window
      ? entryOf(window)
      : entryFor(`after ${begun}`, () => ({ id: idOfChange(change), at: change.at, kind, window: lingering }));
    const mine = { ...change, doubt: entry.kind === "action" ? doubt : entry.kind, isNamed, isUndone: false };
    entry.changes.push(mine);
    owned.push(mine);
  }

  const isUndone = (change: PathChange | undefined): boolean =>
    change?.undoneBy != null && !isUndone(ofUndos.get(`${change.undoneBy} ${change.path}`));
  for (const change of owned) change.isUndone = isUndone(change);
  for (const window of windows) if (window.root === root && window.about.moves?.length) entryOf(window);
  const placeOf = ({ changes, window }: HistoryEntry) => changes.at(-1)?.seq ?? (window?.last ?? 0) + 0.5;
  return [...entries.values()].sort((a, b) => placeOf(a) - placeOf(b));
}

function idOfChange({ seq, at }: PathChange): string {
  return sha256(`${seq} ${at}`).slice(-32);
}

/** An action that is known to have run comes first, then one that names the path, then one in a deeper workspace. */
function ownerOf(change: PathChange, open: Window[]): { window?: Window; doubt?: Doubt; isNamed: boolean } {
  const claims = open.flatMap((window) => {
    const isNamed = names(window, change);
    const covers = isNamed || (window.about.whole && change.path.startsWith(`${window.root}/`));
    const hasRun = window.ended !== null || window.about.undoPid !== undefined;
    return covers ? [{ window, isNamed, hasRun, rank: Number(hasRun) * 2 + Number(isNamed) }] : [];
  });
  claims.sort(
    ({ window: one, ...a }, { window: other, ...b }) =>
      b.rank - a.rank ||
      other.root.length - one.root.length ||
      (a.hasRun ? (one.last ?? Infinity) - (other.last ?? Infinity) : 0) ||
      other.seq - one.seq,
  );
  const [best, second] = claims;
  if (!best) return { isNamed: false };
  const { window, isNamed, hasRun, rank } = best;
  let doubt: Doubt | undefined;
  if (!hasRun) doubt = "unconfirmed";
  else if (second?.rank === rank && second.window.root === window.root) doubt = "overlap";
  else if (!window.about.undoPid && (window.ended ?? 0) - window.began > BRIEF_MS) doubt = "long";
  return { window, doubt, isNamed };
}

/** Whether the action names the path or a folder above it, or the change makes a folder on the way to a named path. */
function names(window: Window, { path, before }: PathChange): boolean {
  const { root, about } = window;
  let known = namesOf.get(window);
  if (!known) {
    const named = about.named.map((each) => `${root}/${each}`);
    known = { named: new Set(named), parents: new Set(named.flatMap((each) => foldersBetween(root, each))) };
    namesOf.set(window, known);
  }
  const { named, parents } = known;
  // An undo changes exactly the paths that it names.
  if (named.has(path) || (before === undefined && parents.has(path))) return true;
  return !about.undoPid && foldersBetween(root, path).some((folder) => named.has(folder));
}

/** By path, leaving out what ended as it began. */
export function netOf(changes: OwnedChange[]): NetChange[] {
  const byPath = new Map<RawPath, NetChange>();
  for (const change of changes.toSorted((a, b) => a.seq - b.seq)) {
    const { path, before, after } = change;
    const net = byPath.get(path) ?? { path, before, after: before, changes: [], isBroken: false };
    net.isBroken ||= !isSameState(net.after, before);
    net.after = after;
    net.changes.push(change);
    byPath.set(path, net);
  }
  return [...byPath.values()]
    .filter(({ before, after, isBroken }) => isBroken || !isSameState(before, after))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}
