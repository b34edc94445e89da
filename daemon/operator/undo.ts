// Taking back what agents changed. The files are put back by the caller, once the log holds the event.
import type { HistoryEntry } from "../undo/history.ts";
import type { UndoStep } from "../undo/plan.ts";
import type { Change } from "./operator.ts";

/** `id` is the undo's own. It replaces files, so like a change that loosens it is recorded first, or not made. */
export function startUndo(project: string, id: string, entries: HistoryEntry[], steps: UndoStep[]): Change<void> {
  const details = {
    actions: entries.length,
    first: entries[0]?.id ?? null,
    last: entries.at(-1)?.id ?? null,
    restored: steps.filter(({ target }) => target).length,
    removed: steps.filter(({ target }) => !target).length,
    forced: steps.filter(({ question }) => question).length,
  };
  return () => ({
    result: undefined,
    events: [{ project, kind: "files.undone", requestId: id, details }],
    finish() {},
  });
}
