// `shiin undo`.
import { Code, ShiinError } from "../../../proto/codes.ts";
import { plural } from "../../base/text.ts";
import { thisUser } from "../../operator/operator.ts";
import { startUndo } from "../../operator/undo.ts";
import type { HistoryEntry } from "../../undo/history.ts";
import type { UndoPlan, UndoStep } from "../../undo/plan.ts";
import { entriesToUndo } from "../../undo/select.ts";
import { Undo } from "../../undo/undo.ts";
import { askToConfirm, isInteractive } from "../ask.ts";
import { makeChange } from "../change.ts";
import { colour, print, warn } from "../output.ts";
import {
  describeEntry,
  describeMove,
  type History,
  movesOf,
  type SelectionOptions,
  shortId,
  withHistory,
} from "./history.ts";

interface UndoOptions extends SelectionOptions {
  yes?: boolean;
  force?: boolean;
  partial?: boolean;
  dryRun?: boolean;
}

const MAX_LISTED = 40;

export function undo(words: string[], options: UndoOptions) {
  if (options.force && options.partial) throw new ShiinError(Code.invalidInput, "Give --force or --partial, not both.");
  const nothing = () => {
    warn("There is nothing to undo. `shiin changes` lists what agents changed.");
    process.exitCode = 1;
  };
  return withHistory(
    words,
    options,
    (history) => {
      const entries = entriesToUndo(history.entries, history.selection);
      return entries.length === 0 ? nothing() : takeBack(history, entries, options);
    },
    nothing,
  );
}

async function takeBack(history: History, entries: HistoryEntry[], options: UndoOptions): Promise<void> {
  const { keeper, coverage, nameOf, here } = history;
  const undoing = new Undo(keeper, coverage, history.entries, entries);
  const { plan } = undoing;
  print(entries.map(describeEntry).join("\n"));
  printPlan(plan, nameOf, options.dryRun ? Number.POSITIVE_INFINITY : MAX_LISTED);
  for (const move of entries.flatMap(movesOf)) print(`  Undo moves no branch: ${describeMove(move)}.`);
  if (options.dryRun) return;

  const steps = await agreedSteps(plan.steps, options);
  if (!steps) return print("Nothing was changed.");
  await makeChange(here.store, startUndo(here.workspace.project.root, undoing.id, entries, steps));
  const label = entries.length === 1 ? `undo ${shortId(entries[0]?.id ?? "")}` : `undo of ${entries.length} actions`;
  const stuck = await undoing.run(steps, label, thisUser("cli").slice("cli:".length));
  for (const { path } of stuck) print(`  ${colour.yellow("left")}     ${nameOf(path)}/: it holds other files`);
  const count = steps.length - stuck.length;
  if (count > 0) print(`Put back ${plural(count, "path")}. To take this back: shiin undo ${shortId(undoing.id)}`);
  else
    print(plan.done.length > 0 && steps.length === 0 ? "The files were as before already." : "Nothing was put back.");
  if (plan.left.length > 0 || stuck.some(({ target }) => target)) process.exitCode = 1;
}

/** What needs the person's attention is never cut off for the rest. */
function printPlan({ steps, left }: UndoPlan, nameOf: History["nameOf"], limit: number): void {
  const lineOf = ({ path, now, target, movedTo, question }: UndoStep) => {
    const verb = target ? colour.green("restore ") : colour.red("remove  ");
    const name = nameOf(path) + ((target ?? now)?.kind === "folder" ? "/" : "");
    const why = question ? colour.yellow(`: ${question.why}`) : "";
    return `  ${verb} ${name}${movedTo ? `, from ${nameOf(movedTo)}` : ""}${why}`;
  };
  const groups = [
    steps.filter(({ question }) => !question).map(lineOf),
    steps.filter(({ question }) => question).map(lineOf),
    left.map(({ path, why }) => `  ${colour.yellow("leave")}    ${nameOf(path)}: ${why}`),
  ];
  for (const lines of groups.filter(({ length }) => length > 0)) {
    print(lines.slice(0, limit).join("\n"));
    if (lines.length > limit) print(`  and ${plural(lines.length - limit, "other")}, which --dry-run lists`);
  }
}

/** Undefined if the person says no. */
async function agreedSteps(all: UndoStep[], { yes, force, partial }: UndoOptions): Promise<UndoStep[] | undefined> {
  const plain = all.filter(({ question }) => !question);
  const marked = all.length - plain.length;
  let steps = partial ? plain : all;
  if (marked > 0 && !force && !partial) {
    const those = marked === 1 ? "the marked path" : `the ${marked} marked paths`;
    if (yes || !isInteractive()) {
      throw new ShiinError(Code.undoStopped, `Nothing was undone, because of ${those}.`, {
        remedy: "Add --force to take back everything, which saves what is there now, or --partial for only the rest.",
      });
    }
    if (await askToConfirm(`Take back ${those}${plain.length > 0 ? " too" : ""}? What is there now is saved.`))
      return all;
    if (plain.length === 0) return undefined;
    steps = plain;
  }
  if (yes || steps.length === 0) return steps;
  return (await askToConfirm(`Put back ${plural(steps.length, "path")}?`, { initial: steps === all }))
    ? steps
    : undefined;
}
