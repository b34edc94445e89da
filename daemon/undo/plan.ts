// What taking some changes back would do to each path. It reads the last look, and changes nothing.
import type { Coverage } from "./coverage.ts";
import type { UndoDatabase } from "./database.ts";
import { DOUBT_WHY, type HistoryEntry, type NetChange, netOf, type OwnedChange } from "./history.ts";
import { lastSeen } from "./journal.ts";
import { decodePath, encodePath, foldersBetween, type RawPath } from "./paths.ts";
import { isSameState, type PathState, UNSAVED_WHY, unsavedOf } from "./state.ts";

export interface UndoStep {
  path: RawPath;
  /** What is there now, and what will be. */
  now: PathState | undefined;
  target: PathState | undefined;
  /** The file was not saved, but was only moved, and lies here. */
  movedTo?: RawPath;
  /** Why the person must agree to this one. */
  question?: { kind: "changed" | "unsure" | "guarded"; why: string };
  changes: OwnedChange[];
}

export interface UndoPlan {
  /** Parents first. */
  steps: UndoStep[];
  /** What cannot be taken back. */
  left: { path: RawPath; why: string }[];
  /** The changes that need no step, because the path is as it was. */
  done: OwnedChange[];
  /** The changes of what is left for want of a saved copy, which no later undo could take back. */
  lost: OwnedChange[];
}

/** An undo opens a folder to its owner while it works there. */
export const OWNER_ALL = 0o700;

const NESTED_GIT = /^.*?\/\.git(?=\/|$)/s;

/** `chosen` are among the changes of `history`, which is the whole workspace's. */
export function planUndo(
  db: UndoDatabase,
  coverage: Coverage,
  history: HistoryEntry[],
  chosen: OwnedChange[],
): UndoPlan {
  const root = encodePath(coverage.places.root);
  const nets = netOf(chosen).filter(({ path }) => path !== root);
  const plan: UndoPlan = { steps: [], left: [], done: [], lost: [] };
  const stateAt = (path: RawPath) => lastSeen(db, path)?.state;
  const targets = new Map(nets.map(({ path, before }) => [path, before]));
  const repositoryOf = (path: RawPath) => NESTED_GIT.exec(path.slice(root.length))?.[0];
  const inUse = repositoriesInUse(history, chosen, repositoryOf);
  const strays = new Map<string | undefined, RawPath>();
  for (const { path, before, after } of nets) {
    if (!before && after?.kind === "file" && after.unsaved && isSameState(stateAt(path), after)) {
      strays.set(after.version, path);
    }
  }
  const movedBack = new Set<RawPath | undefined>();

  for (const net of nets) {
    const { path, before: target, changes } = net;
    const now = stateAt(path);
    const movedTo = !now && target?.kind === "file" && target.unsaved ? strays.get(target.version) : undefined;
    const barrier = foldersBetween(root, path).find((folder) => {
      const state = targets.get(folder)?.kind === "folder" ? targets.get(folder) : stateAt(folder);
      return target && state && state.kind !== "folder";
    });
    const [wanted, present] = isSameUnsavedFile(now, target) ? [] : [unsavedOf(target), unsavedOf(now)];
    let why: string | undefined;
    if (isSameState(now, target)) {
      plan.done.push(...changes);
      continue;
    }
    if (barrier) why = `${decodePath(barrier.slice(root.length + 1))} is no longer a folder that Shiin saves`;
    else if (wanted && !movedTo) why = `it was not saved, because ${UNSAVED_WHY[wanted]}`;
    else if (present) why = `what is there now is not saved, because ${UNSAVED_WHY[present]}`;
    else if (now?.kind === "skipped") why = "what is there now is not saved";
    else if (inUse.has(repositoryOf(path))) why = "its repository has been used since";
    if (why) {
      plan.left.push({ path, why });
      if (!barrier && (wanted || present)) plan.lost.push(...changes);
    } else {
      const isWhole = targets.has(root + repositoryOf(path));
      plan.steps.push({ path, now, target, movedTo, question: questionOn(net, now, coverage, isWhole), changes });
      movedBack.add(movedTo);
    }
  }
  plan.left = plan.left.filter(({ path }) => !movedBack.has(path));

  // A repository's own files are taken back together or not at all.
  const unsure = plan.steps.filter(
    ({ path, question }) => question && question.kind !== "guarded" && repositoryOf(path),
  );
  const questions = new Map(unsure.map(({ path, question }) => [repositoryOf(path), question]));
  for (const step of plan.steps) step.question ??= questions.get(repositoryOf(step.path));
  return plan;
}

/** Only its mode differs, which can be put back without a copy. */
function isSameUnsavedFile(one: PathState | undefined, other: PathState | undefined): boolean {
  return one?.kind === "file" && other?.kind === "file" && one.version !== undefined && one.version === other.version;
}

/** Taking back some of the changes to a repository's own files, and not those that came later, would damage it. */
function repositoriesInUse(
  history: HistoryEntry[],
  chosen: OwnedChange[],
  repositoryOf: (path: RawPath) => string | undefined,
) {
  const isChosen = new Set(chosen);
  const firsts = new Map<string | undefined, number>();
  for (const { path, seq } of chosen)
    firsts.set(repositoryOf(path), Math.min(seq, firsts.get(repositoryOf(path)) ?? seq));
  const others = history.filter(({ window }) => !window?.about.undoPid).flatMap(({ changes }) => changes);
  const later = others.filter(
    (change) =>
      !isChosen.has(change) && !change.isUndone && change.seq > (firsts.get(repositoryOf(change.path)) ?? Infinity),
  );
  const inUse = new Set(later.map(({ path }) => repositoryOf(path)));
  inUse.delete(undefined);
  return inUse;
}

/** `isInWholeRepository`: it is in a nested `.git` that is put back or removed as a whole. */
function questionOn(net: NetChange, now: PathState | undefined, coverage: Coverage, isInWholeRepository: boolean) {
  const ask = (kind: "changed" | "unsure" | "guarded", why: string) => ({ kind, why });
  if (net.isBroken) return ask("changed", "something else changed it in between");
  if (!isSameState(now, net.after) && !isHalfway(net, now)) return ask("changed", "it has changed since");
  const doubt = net.changes.find((change) => change.doubt)?.doubt;
  if (doubt) return ask("unsure", `the change may be your own: ${DOUBT_WHY[doubt]}`);
  const path = decodePath(net.path);
  const isHook = net.before?.kind !== "folder" && /\/\.git\/(.+\/)?hooks\/(?!.*\.sample$)/.test(path);
  const isGuarded = isInWholeRepository ? isHook && net.before !== undefined : coverage.isGuarded(path);
  return isGuarded ? ask("guarded", "the policy guards it") : undefined;
}

/** Whether an undo that was cut short could have left the path so. */
function isHalfway({ before, after }: NetChange, now: PathState | undefined): boolean {
  if (!now) return before !== undefined && (before.kind === "folder") !== (after?.kind === "folder");
  return (
    now.kind === "folder" &&
    [before, after].some((state) => state?.kind === "folder" && (state.mode | OWNER_ALL) === now.mode)
  );
}
