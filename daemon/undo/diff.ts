// A change as a unified diff.
import { isUtf8 } from "node:buffer";
import { structuredPatch } from "diff";
import { savedBytes } from "./chunks.ts";
import type { UndoDatabase } from "./database.ts";
import type { NetChange } from "./history.ts";
import { contentOf, type PathState, UNSAVED_WHY, unsavedOf } from "./state.ts";

export interface DiffLine {
  kind: "note" | "hunk" | "added" | "removed" | "context";
  /** As in the file, so not yet safe for a terminal. */
  text: string;
}

const MAX_TEXT_BYTES = 2 << 20;
const DIFF_MS = 2000;
const KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed", " ": "context" };

export function diffLinesOf(db: UndoDatabase, { before, after }: NetChange): DiffLine[] {
  const note = (text: string): DiffLine => ({ kind: "note", text });
  const [from, to] = [describeState(before), describeState(after)];
  const notes = before && after && from !== to ? [note(`was ${from}, is ${to}`)] : [];
  if (!(before && after) && (before ?? after)?.kind !== "file") notes.push(note(before ? from : to));
  const unsaved = unsavedOf(before) ?? unsavedOf(after);
  if (unsaved) return [...notes, note(`not saved, because ${UNSAVED_WHY[unsaved]}`)];
  if ((contentOf(before) ?? "") === (contentOf(after) ?? "")) return notes;

  const [old, now] = [textIn(db, before), textIn(db, after)];
  const patch =
    old === undefined || now === undefined
      ? undefined
      : structuredPatch("", "", old, now, "", "", { context: 3, timeout: DIFF_MS });
  const sizes = [before, after].map((state) => (state?.kind === "file" ? state.size : 0).toLocaleString("en-US"));
  if (!patch) return [...notes, note(`binary, or too large to show: ${sizes[0]} bytes, then ${sizes[1]}`)];
  return notes.concat(
    patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }): DiffLine[] => {
      const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
      const hunk = `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`;
      return [{ kind: "hunk", text: hunk }, ...lines.map((text) => ({ kind: KINDS[text.charAt(0)] ?? "note", text }))];
    }),
  );
}

function describeState(state: PathState | undefined): string {
  if (state?.kind === "link") return `a link to ${Buffer.from(state.target, "latin1")}`;
  return state && "mode" in state ? `a ${state.kind} with mode ${state.mode.toString(8).padStart(3, "0")}` : "nothing";
}

/** Empty for what is no file, and undefined for a file that is not text. */
function textIn(db: UndoDatabase, state: PathState | undefined): string | undefined {
  if (state?.kind !== "file") return "";
  if (state.size > MAX_TEXT_BYTES) return undefined;
  const bytes = Buffer.concat([...savedBytes(db, state.content ?? "")]);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}
