// `shiin diff`.
import { printable } from "../../base/text.ts";
import { type DiffLine, diffLinesOf } from "../../undo/diff.ts";
import { DOUBT_WHY, netOf } from "../../undo/history.ts";
import { entriesToUndo, filterEntries } from "../../undo/select.ts";
import { colour, print, warn } from "../output.ts";
import { describeEntry, describeMove, movesOf, type SelectionOptions, withHistory } from "./history.ts";

const COLOURS: Record<DiffLine["kind"], (text: string) => string> = {
  note: colour.dim,
  hunk: colour.cyan,
  added: colour.green,
  removed: colour.red,
  context: String,
};

/** Without an id, it shows what `undo` would take back. */
export function showDiff(words: string[], options: SelectionOptions) {
  const nothing = () => warn("There is no change to show.");
  return withHistory(
    words,
    options,
    ({ entries, selection, keeper, nameOf }) => {
      const chosen = selection.id === undefined ? entriesToUndo(entries, selection) : filterEntries(entries, selection);
      if (chosen.length === 0) return nothing();
      for (const entry of chosen) {
        print(describeEntry(entry), ...movesOf(entry).map((move) => colour.dim(describeMove(move))));
        for (const net of netOf(entry.changes)) {
          const name = nameOf(net.path);
          const doubt = net.changes.find((change) => change.doubt)?.doubt;
          const lines = diffLinesOf(keeper.db, net).map(({ kind, text }) => COLOURS[kind](shown(text)));
          if (doubt) print(colour.dim(`This may be your own change: ${DOUBT_WHY[doubt]}.`));
          const header = [
            `--- ${net.before ? `a/${name}` : "/dev/null"}`,
            `+++ ${net.after ? `b/${name}` : "/dev/null"}`,
          ];
          print([...header.map(colour.bold), ...lines].join("\n"));
        }
      }
    },
    nothing,
  );
}

/** Tabs stay tabs. Every other control is spelt out, so that a file cannot redraw the terminal. */
function shown(line: string): string {
  return line
    .split("\t")
    .map((part) => printable(part))
    .join("\t");
}
