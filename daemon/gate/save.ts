// Saves what an action may change before it is committed, and looks again when it has run. A save that fails must
// hold the action, so it cannot wait for the prepare step. It returns an obligation, met there, that opens the
// action's window in the history.
import { digestOf } from "../../proto/canonical.ts";
import type { Recorder } from "../audit/recorder.ts";
import { maskPath, surroundingsOf } from "../audit/redact.ts";
import { readConfig } from "../base/config.ts";
import { inSlices } from "../base/slices.ts";
import { plural } from "../base/text.ts";
import type { Action, Objection } from "../engine/action.ts";
import { listOf } from "../policy/load.ts";
import { callOf } from "../state/ledger.ts";
import { addUsage, findTask } from "../store/tasks.ts";
import { type Coverage, coverageOf } from "../undo/coverage.ts";
import { explainUndoError, type UndoDatabase } from "../undo/database.ts";
import { entriesOf, netOf } from "../undo/history.ts";
import { changesAfter } from "../undo/journal.ts";
import { type Keeper, Keepers } from "../undo/keeper.ts";
import { labelOf, mayDetach } from "../undo/label.ts";
import { objectionToLosses } from "../undo/losses.ts";
import { decodePath, encodePath } from "../undo/paths.ts";
import { scopeOf } from "../undo/scope.ts";
import { type Window, windowOfCall, windowOfRequest, windowsAround, windowsOfSameAction } from "../undo/windows.ts";
import { guardedIn } from "./classify.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import type { Found } from "./locate.ts";
import type { Outcome } from "./outcome.ts";
import type { Obligation } from "./prepare.ts";
import type { Proposal } from "./proposal.ts";

export interface Saved {
  /** Why the action must be held: the save failed, or what it destroys could not be saved. */
  objection?: Objection;
  obligations: Obligation[];
  /** An earlier action's changes were counted toward the task, so the verdict may be out of date. */
  hasCounted?: boolean;
  tookLong?: boolean;
  /** For the person. */
  notice?: string;
}

/** Less than the shortest wait of a caller that gets no heartbeats. */
const DEFAULT_PATIENCE_MS = 3000;
const MAX_PATIENCE_MS = 120_000;
const OUTDATED_MS = 2000;
const MAX_LOGGED_FILES = 50;

const ONLY_READS = new Set(["read", "list", "search", "fetch", "connect", "internal", "mcp-read"]);

const NOTHING: Saved = { obligations: [] };

const STILL_SAVING: Objection = {
  decision: "pending",
  cause: "undo.unfinished",
  detail: "The workspace is still being saved, so this could not be undone. Try it again in a moment.",
};

export function coverageIn(context: Context): Coverage {
  const { store, workspace, machine, policies } = context;
  const places = { root: workspace.root, ...machine };
  return coverageOf(readConfig(store.home).undo, listOf(policies), places, () => guardedIn(places, context));
}

export class Saver {
  readonly #keepers: Keepers;

  /** `isResident`: the process serves more than one action. */
  constructor(
    readonly isResident: boolean,
    readonly onFailure: (thrown: unknown) => void,
  ) {
    this.#keepers = new Keepers(isResident);
  }

  /**
   * Undefined when there is nothing to save. Never throws for a fault of the store. `keepAlive` is called if the save
   * takes long.
   */
  async save(proposal: Proposal, judged: Judged, found: Found, keepAlive?: () => void): Promise<Saved | undefined> {
    const { action, verdict, monitored } = judged;
    const { context } = found;
    const mayRun =
      monitored || verdict.decision === "allow" || (verdict.decision === "pending" && proposal.hold !== "none");
    // What a confined command asks for from inside falls in that command's window.
    if (!mayRun || proposal.preliminary || proposal.parent !== undefined || !isOn(context)) return undefined;
    const deadline = performance.now() + patienceOf(proposal);
    const all: Saved[] = [];
    // The policy may open the project's other worktrees as it does the workspace, so they are saved like it.
    for (const root of [context.workspace.root, ...(action.places.worktrees ?? [])]) {
      const there = { ...judged, action: { ...action, places: { ...action.places, root } } };
      const saved = await this.#saveIn(proposal, there, found, deadline, keepAlive);
      if (saved) all.push(saved);
    }
    return all.length > 1 ? joined(all) : all[0];
  }

  /** Saves the worktree that the action's places name. */
  async #saveIn(
    proposal: Proposal,
    { action, verdict, monitored }: Judged,
    { context: own, recorder }: Found,
    deadline: number,
    keepAlive?: () => void,
  ): Promise<Saved | undefined> {
    const scope = await inSlices(scopeOf(action));
    if (!scope) return undefined;
    const context = contextAt(action.places.root, own);
    const isVisiting = context !== own || undefined;
    const { dir } = context.workspace.project;
    const coverage = coverageIn(context);
    try {
      const keeper = this.#keepers.of(dir);
      const started = performance.now();
      const saving = keeper.save(coverage, scope, action.session);
      const saved = await within(Math.max(0, deadline - started), saving, keepAlive);
      if (!saved) return monitored ? NOTHING : { objection: STILL_SAVING, obligations: [] };
      // A task's limits must hold where no after-event comes.
      let hasCounted = false;
      for (const window of saved.closed.filter(({ about }) => !about.prompted)) {
        hasCounted = (await account(keeper.db, window, window.first, context, recorder)) || hasCounted;
      }

      const objection = monitored ? undefined : await keeper.db.run(objectionToLosses(action, coverage, keeper.db));
      const { id, agent, session, task } = action;
      const background = proposal.background || mayDetach(action) || undefined;
      const prompted = (!monitored && (verdict.decision === "pending" || objection !== undefined)) || undefined;
      const about = {
        id,
        agent: agent.id,
        session,
        task,
        command: labelOf(action),
        background,
        prompted,
        isVisiting,
        ...scope,
      };
      const meet = async () => {
        await keeper.begin(coverage, keyOf(proposal), about);
        await this.#prune(keeper, coverage);
      };
      // The prepare step passes over an action that is only monitored.
      if (monitored) return await meet().then(() => NOTHING);
      const notice = scope.whole ? noticeOfUnfitted(saved.unfitted) : undefined;
      const tookLong = performance.now() - started > OUTDATED_MS && !notice;
      return { objection, obligations: [{ meet }], hasCounted, tookLong, notice };
    } catch (thrown) {
      const error = explainUndoError(dir, thrown);
      this.onFailure(error);
      const detail = `Its files could not be saved, so it could not be undone. ${error.message} ${error.remedy ?? ""}`;
      return monitored
        ? NOTHING
        : { objection: { decision: "pending", cause: "undo.failed", detail }, obligations: [] };
    }
  }

  /** The action has run. It is known by the host's after-event, or by its request's id. */
  async finish(action: Proposal | string, { context, recorder }: Found): Promise<void> {
    await this.#withWindow(action, context, async (keeper, coverage, window) => {
      const ended = await keeper.end(coverage, window);
      // A window that was closed before has been counted that far.
      const counted = window.about.prompted && window.ended === null ? null : window.last;
      await account(keeper.db, ended, counted ?? window.first, context, recorder);
      await this.#prune(keeper, coverage);
    });
  }

  /** The action starts only now, after a prompt. What changed meanwhile was the person's. */
  async restart(id: string, { context }: Found): Promise<void> {
    await this.#withWindow(id, context, (keeper, coverage, window) => keeper.restart(coverage, window));
  }

  /** Never throws. In the daemon, a look that takes long goes on after the caller has been answered. */
  async #withWindow(
    action: Proposal | string,
    context: Context,
    work: (keeper: Keeper, coverage: Coverage, window: Window) => Promise<void>,
  ): Promise<void> {
    const { root, project } = context.workspace;
    const find = (db: UndoDatabase) =>
      typeof action === "string" ? windowOfRequest(db, action) : windowOfCall(db, keyOf(action));
    const run = async () => {
      const keeper = isOn(context) ? this.#keepers.existing(project.dir) : undefined;
      if (!keeper) return;
      for (const window of await keeper.db.atomically(() => windowsOfSameAction(keeper.db, find(keeper.db)))) {
        if (window.about.isVisiting)
          await work(keeper, coverageIn(contextAt(decodePath(window.root), context)), window);
        else if (window.root === encodePath(root)) await work(keeper, coverageIn(context), window);
      }
    };
    const running = run().catch((thrown) => this.onFailure(explainUndoError(project.dir, thrown)));
    await (this.isResident ? within(DEFAULT_PATIENCE_MS, running) : running);
  }

  close(): void {
    this.#keepers.close();
  }

  /** A process that stays does it in the background. */
  #prune(keeper: Keeper, coverage: Coverage): Promise<void> | undefined {
    const pruning = keeper.prune(coverage).catch((thrown) => {
      if (keeper.db.isCurrent()) this.onFailure(explainUndoError(keeper.projectDir, thrown));
    });
    return this.isResident ? undefined : pruning;
  }
}

/** A cheap test of an after-event, which spares a read any look at the store. */
export function mayChangeFiles({ operations }: Proposal): boolean {
  return operations.some(({ op }) => !ONLY_READS.has(op));
}

export function withSaveNotice(outcome: Outcome, saved: Saved | undefined): Outcome {
  // An approval covers the action whatever is held against it, so the person may not have seen this.
  const unseen = outcome.kind === "allow" && saved?.objection?.cause !== "undo.unsaved" && saved?.objection;
  const notice = unseen ? `Shiin: ${unseen.detail}` : saved?.notice;
  return notice ? { ...outcome, notice: outcome.notice ? `${outcome.notice}\n${notice}` : notice } : outcome;
}

/** What `check` can tell without saving anything. */
export function previewLosses(action: Action, context: Context): Promise<Objection | undefined> | undefined {
  return isOn(context) ? inSlices(objectionToLosses(action, coverageIn(context))) : undefined;
}

function contextAt(root: string, context: Context): Context {
  return root === context.workspace.root ? context : { ...context, workspace: { ...context.workspace, root } };
}

function joined(all: Saved[]): Saved {
  return {
    objection: all.find(({ objection }) => objection)?.objection,
    obligations: all.flatMap(({ obligations }) => obligations),
    hasCounted: all.some(({ hasCounted }) => hasCounted),
    tookLong: all.some(({ tookLong }) => tookLong),
    notice: all.find(({ notice }) => notice)?.notice,
  };
}

function isOn({ policies, store }: Context): boolean {
  return policies.governs && readConfig(store.home).undo.enabled;
}

/** The same in both of a call's events. */
function keyOf(proposal: Proposal): string {
  return callOf(proposal) ?? digestOf([proposal.agent, proposal.session, proposal.operations]);
}

/** A second save has little left to do, and the first has used some of the caller's time. */
function patienceOf({ patienceMs = DEFAULT_PATIENCE_MS, isSaved }: Proposal): number {
  return isSaved ? Math.max(DEFAULT_PATIENCE_MS, patienceMs / 4) : patienceMs;
}

/** Undefined if the work is not done in time. It then goes on. */
async function within<T>(patienceMs: number, work: Promise<T>, keepAlive?: () => void): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => {
    const firstMs = Math.min(patienceMs, DEFAULT_PATIENCE_MS);
    timer = setTimeout(() => {
      keepAlive?.();
      timer = setTimeout(() => resolve(undefined), Math.min(patienceMs, MAX_PATIENCE_MS) - firstMs);
    }, firstMs);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

function noticeOfUnfitted(count: number): string | undefined {
  if (count === 0) return undefined;
  return `Shiin: ${plural(count, "file")} did not fit in the undo store, and cannot be brought back. Raise undo.max_megabytes, or see undo.exclude.`;
}

/** Counts toward the task, and logs, the files that an action changed without naming them. False if there are none. */
async function account(db: UndoDatabase, window: Window, after: number, context: Context, recorder: Recorder) {
  const { store, workspace } = context;
  if (!window.about.whole || window.about.isVisiting || window.last === after) return false;
  const entries = await db.atomically(() => entriesOf(window.root, windowsAround(db, window), changesAfter(db, after)));
  const own = entries.find((entry) => entry.kind === "action" && entry.window?.seq === window.seq)?.changes ?? [];
  const files = netOf(own.filter(({ isNamed }) => !isNamed)).filter(({ before, after }) =>
    [before, after].some((state) => state && state.kind !== "folder"),
  );
  if (files.length === 0) return false;
  const deleted = files.filter(({ after }) => after === undefined || after.kind === "folder").length;
  const usage = { files_written: files.length - deleted, files_deleted: deleted };
  const { id, task } = window.about;
  await store.waitUntilUnlocked();
  const running = findTask(store, workspace.root);
  if (running && running.task.id === task) addUsage(store, running.run, { ...usage, commands: 0 });

  const around = surroundingsOf(workspace.root, undefined);
  const names = files
    .slice(0, MAX_LOGGED_FILES)
    .map(({ path }, index) => [
      `file_${index + 1}`,
      maskPath(decodePath(path), around).slice(workspace.root.length + 1),
    ]);
  const details = { task, ...usage, ...Object.fromEntries(names) };
  await recorder.transitions(workspace.project, [{ kind: "files.changed", requestId: id, details }]);
  return true;
}
