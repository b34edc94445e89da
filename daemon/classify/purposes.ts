// Marks the changed files that are more, or less, than ordinary work.
import { basename, dirname } from "node:path";
import type { Disk } from "../base/disk.ts";
import { hostFacts } from "../base/host-facts.ts";
import type { Work } from "../base/slices.ts";
import { type Classification, isChange, isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { eachEffect } from "../engine/findings.ts";
import { isMigration } from "../engine/migrations.ts";
import { anyPath } from "../engine/patterns/paths.ts";
import { isRemade, mayBeRemade } from "../workspace/remade.ts";

let isNote: ReturnType<typeof anyPath> | undefined;

/** `disk` is given for an action that is confined. The sandbox lets any command change build output, so a line may name it too. */
export function* markPurposes(found: Classification, places: Places, disk?: Disk): Work<void> {
  const known = new Map([[places.root, false]]);
  const isBuildOutput = (path: string): boolean => {
    const isOutput = known.get(path) ?? (isBuildOutput(dirname(path)) || isRemade(path, disk));
    if (mayBeRemade(basename(path))) known.set(path, isOutput);
    return isOutput;
  };
  yield* eachEffect(found, (effect) => {
    if (effect.kind !== "path" || effect.confidence === "opaque" || !isChange(effect)) return;
    const { value, spelt = value } = effect;
    if (isMigration(value, places.root) || isMigration(spelt, places.root)) effect.purpose = "migration";
    else if (!isWithin(value, places.root)) {
      isNote ??= anyPath(hostFacts().notes);
      if (temporaryFolderOf(value, places) !== undefined || isNote(value, places)) effect.purpose = "scratch";
    } else if (disk && (effect.action_type === "fs.delete" ? effect.remade : isBuildOutput(value))) {
      effect.purpose = "scratch";
    }
  });
}
