// Marks the changed files that are more, or less, than ordinary work.
import { hostFacts } from "../base/host-facts.ts";
import type { Work } from "../base/slices.ts";
import { type Classification, isChange, isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { eachEffect } from "../engine/findings.ts";
import { isMigration } from "../engine/migrations.ts";
import { anyPath } from "../engine/patterns/paths.ts";

let isNote: ReturnType<typeof anyPath> | undefined;

export function* markPurposes(found: Classification, places: Places): Work<void> {
  yield* eachEffect(found, (effect) => {
    if (effect.kind !== "path" || effect.confidence === "opaque" || !isChange(effect)) return;
    const { value, spelt = value } = effect;
    if (isMigration(value, places.root) || isMigration(spelt, places.root)) effect.purpose = "migration";
    else if (!isWithin(value, places.root)) {
      isNote ??= anyPath(hostFacts().notes);
      if (temporaryFolderOf(value, places) !== undefined || isNote(value, places)) effect.purpose = "scratch";
    }
  });
}
