import { basename } from "node:path";
import { plural } from "../base/text.ts";
import type { Effect } from "../engine/action.ts";
import { addSignal } from "./collector.ts";
import type { Files } from "./files/files.ts";
import type { Steps } from "./steps.ts";

/** Raises `uncommitted_work` on the deletes that would take files which git does not hold. */
export function* signalUnsaved({ deleted, analysis }: Pick<Files, "deleted" | "analysis">): Steps {
  if (deleted.size === 0) return;
  const lost = new Map<Effect | undefined, string[]>();
  yield import("./git/losses.ts").then(async ({ unsavedAmong }) => {
    for (const file of await unsavedAmong(analysis.git, analysis.view.disk, [...deleted.keys()])) {
      if (!lost.get(deleted.get(file))?.push(file)) lost.set(deleted.get(file), [file]);
    }
  });
  for (const [effect, files] of lost) {
    const names = files.slice(0, 3).map((file) => basename(file));
    const note = `${plural(files.length, "file")} with changes that git does not hold: ${names.join(", ")}`;
    if (effect) addSignal(effect, "uncommitted_work", files.length > names.length ? `${note}, …` : note);
  }
}
