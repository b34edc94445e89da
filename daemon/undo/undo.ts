// A workspace's history, and taking part of it back.
import { randomUUID } from "node:crypto";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Coverage } from "./coverage.ts";
import { entriesOf, type HistoryEntry } from "./history.ts";
import { changesAfter, lastChange, lastSeen } from "./journal.ts";
import type { Keeper } from "./keeper.ts";
import { encodePath, type RawPath, splitPath } from "./paths.ts";
import { planUndo, type UndoPlan, type UndoStep } from "./plan.ts";
import { removeDrafts, restore } from "./restore.ts";
import { isSameState } from "./state.ts";
import { allWindows, findWindow, openWindow, updateWindow, type Window } from "./windows.ts";

/** Looks at the whole workspace first, so that the history is complete and every file's present content is saved. */
export async function readHistory(keeper: Keeper, coverage: Coverage): Promise<HistoryEntry[]> {
  const { db } = keeper;
  const root = encodePath(coverage.places.root);
  // Where no action has needed the whole workspace yet, reading the history is no reason to copy it.
  const windows = await db.atomically(() => allWindows(db).filter((window) => window.root === root));
  const named = [...new Set(windows.flatMap(({ about }) => about.named))];
  const whole = windows.some(({ about }) => about.whole);
  await keeper.look(coverage, { whole, named: whole ? [] : named });
  await keeper.prune(coverage);
  return db.atomically(() => entriesOf(root, allWindows(db), changesAfter(db, 0)));
}

export class Undo {
  readonly plan: UndoPlan;
  /** In the audit log and the history. */
  readonly id: string;
  readonly #keeper: Keeper;
  readonly #coverage: Coverage;
  readonly #root: RawPath;
  /** Undos that were cut short. */
  readonly #unfinished: Window[];
  /** The one that this continues. */
  readonly #continued: Window | undefined;

  /** `entries` are part of `history`, which must be fresh. */
  constructor(keeper: Keeper, coverage: Coverage, history: HistoryEntry[], entries: HistoryEntry[]) {
    this.#keeper = keeper;
    this.#coverage = coverage;
    this.#root = encodePath(coverage.places.root);
    const chosen = entries.flatMap(({ changes }) => changes);
    this.plan = planUndo(keeper.db, coverage, history, chosen);
    const windows = allWindows(keeper.db).filter(({ root }) => root === this.#root);
    this.#unfinished = windows.filter(({ about, ended }) => about.undoPid && ended === null);
    const last = windows.at(-1);
    const paths = new Set(chosen.map(({ path }) => path));
    const isSame = last?.about.named.every((name) => paths.has(`${this.#root}/${name}`));
    const hasChanged = this.plan.steps.some(({ question }) => question?.kind === "changed");
    this.#continued = last && this.#unfinished.includes(last) && isSame && !hasChanged ? last : undefined;
    this.id = this.#continued?.about.id ?? randomUUID();
  }

  /**
   * Takes these of the plan's steps, and gives those that a folder's other files stood in the way of.
   * What it replaces is saved and on the disk first, and it is an action in the history, so it can be undone.
   */
  async run(steps: UndoStep[], label: string, agent: string): Promise<UndoStep[]> {
    const { db } = this.#keeper;
    const root = this.#root;
    const relative = (path: RawPath) => path.slice(root.length + 1);
    const touched = steps.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path])).map(relative);
    const named = [...new Set([...(this.#continued?.about.named ?? []), ...touched])];
    const about = { id: this.id, agent, session: "", task: null, command: label, named, whole: false };

    // The person may have been a while over the question.
    await this.#keeper.look(this.#coverage, about);
    const window = await db.durably(() => {
      if (steps.some(({ path, now }) => !isSameState(lastSeen(db, path)?.state, now))) {
        throw new ShiinError(Code.undoStopped, "Files changed after they were listed, so nothing was undone.", {
          remedy: "Run the command again.",
        });
      }
      for (const { about } of this.#unfinished) {
        removeDrafts(new Set(about.named.map((name) => splitPath(`${root}/${name}`)[0])), about.undoPid ?? 0);
      }
      const mine = { ...about, undoPid: process.pid };
      if (!this.#continued) return findWindow(db, openWindow(db, root, null, mine)) as Window;
      const reopened = { ...this.#continued, last: null, about: mine };
      updateWindow(db, reopened);
      return reopened;
    });

    const stuck = restore(db, root, steps);
    // Changes count as undone only now, so that the same command selects the same ones until it has finished.
    const undone = [...this.plan.done, ...this.plan.lost, ...steps.flatMap(({ changes }) => changes)];
    await this.#keeper.look(this.#coverage, about, () => {
      updateWindow(db, { ...window, ended: Date.now(), last: lastChange(db) });
      for (const { seq } of undone) db.change("UPDATE changes SET undone_by = ? WHERE seq = ?", window.seq, seq);
    });
    return stuck;
  }
}
