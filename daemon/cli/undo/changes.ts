// `shiin changes`.
import { plural } from "../../base/text.ts";
import { type HistoryEntry, netOf } from "../../undo/history.ts";
import { decodePath } from "../../undo/paths.ts";
import { filterEntries, isRun } from "../../undo/select.ts";
import { unsavedOf } from "../../undo/state.ts";
import { print, printJson, warn } from "../output.ts";
import { describeEntry, describeOutcome, movesOf, type SelectionOptions, verbOf, withHistory } from "./history.ts";

const DEFAULT_COUNT = 20;

export function listChanges(words: string[], options: SelectionOptions & { all?: boolean; json?: boolean }) {
  const { all, json } = options;
  const nothing = () => (json ? printJson([]) : warn("No action has changed a file here."));
  return withHistory(
    words,
    options,
    ({ entries, selection, nameOf, here }) => {
      const fitting = filterEntries(entries, selection).filter(
        (entry) => netOf(entry.changes).length > 0 || movesOf(entry).length > 0,
      );
      const actions = fitting.filter(({ kind }) => all || kind !== "between");
      const shown = all || json || isRun(selection) ? actions : actions.slice(-DEFAULT_COUNT);
      if (json) return printJson(shown.map((entry) => jsonOf(entry, here.workspace.root)));
      if (shown.length > 0)
        print(...shown.map((entry) => `${describeEntry(entry)}  ${describeOutcome(entry, nameOf)}`));
      else if (entries.length > 0 && (words.length > 0 || isRun(selection))) warn("No action's changes match.");
      else nothing();
      if (shown.length < actions.length)
        warn(`--all also lists ${plural(actions.length - shown.length, "earlier action")}.`);
      else if (shown.length === 0 && fitting.length > 0) warn("--all lists what changed between actions.");
    },
    nothing,
  );
}

function jsonOf(entry: HistoryEntry, root: string) {
  const { agent = null, session = null, task = null, command = null, undoPid } = entry.window?.about ?? {};
  return {
    id: entry.id,
    time: new Date(entry.at).toISOString(),
    kind: undoPid ? "undo" : entry.kind,
    agent,
    session: session || null,
    task,
    command,
    files: netOf(entry.changes).map((net) => ({
      path: decodePath(net.path).slice(root.length + 1),
      change: verbOf(net),
      type: (net.after ?? net.before)?.kind,
      unsaved: unsavedOf(net.before) ?? unsavedOf(net.after),
      unsure: net.changes.find(({ doubt }) => doubt)?.doubt,
      undone: net.changes.every(({ isUndone }) => isUndone),
    })),
    branches: movesOf(entry),
  };
}
