// What a readable action would destroy that undo could not bring back.
import { maskPath, surroundingsOf } from "../audit/redact.ts";
import type { Work } from "../base/slices.ts";
import { plural } from "../base/text.ts";
import { type Action, type Effect, isWithin, type Objection } from "../engine/action.ts";
import { eachEffect } from "../engine/findings.ts";
import { isSecret } from "../engine/secrets.ts";
import { isRemade } from "../workspace/remade.ts";
import type { Coverage } from "./coverage.ts";
import type { UndoDatabase } from "./database.ts";
import { lastSeen } from "./journal.ts";
import { encodePath, foldersBetween, lstatOf, type RawPath } from "./paths.ts";
import { spellingsOnDisk } from "./scope.ts";
import { UNSAVED_WHY, unsavedOf } from "./state.ts";

/**
 * The reason to hold the action, if it has one. `db` has just saved its scope. Without it, the answer is what the
 * disk alone shows: it misses a secret that was renamed, and a store that is full.
 */
export function* objectionToLosses(action: Action, coverage: Coverage, db?: UndoDatabase): Work<Objection | undefined> {
  const { root } = action.places;
  const top = encodePath(root);
  const pathsOf = ({ value, caseless }: Effect) =>
    spellingsOnDisk(top, value.slice(root.length + 1), caseless === true).map((relative) => `${top}/${relative}`);
  const whyUnsaved = (effect: Effect, path: RawPath) => {
    const state = db && lastSeen(db, path)?.state;
    if (state && state.kind !== "skipped") return unsavedOf(state);
    const stats = lstatOf(path);
    if (typeof stats !== "object" || !stats.isFile() || stats.size === 0) return undefined;
    const folders = foldersBetween(root, effect.value);
    if (folders.some((folder) => isRemade(folder))) return undefined;
    if ([...folders, effect.value].some(coverage.isExcluded)) return "excluded";
    if (db) return undefined;
    if (isSecret(effect, action.places) || coverage.isForbidden(effect.value)) return "secret";
    return stats.size > coverage.maxFileBytes ? "large" : undefined;
  };

  const moved = new Set<string>();
  const destroying: Effect[] = [];
  yield* eachEffect(action, (effect) => {
    const { kind, action_type: type, value } = effect;
    if (kind !== "path" || effect.remade || value === root || !isWithin(value, root)) return;
    if (type === "fs.move") moved.add(value);
    if (type === "fs.delete" || (type === "fs.write" && !effect.amends)) destroying.push(effect);
  });
  // A move loses nothing, unless the line goes on to destroy something that is not there yet, which may be that file.
  const isMoveLost =
    moved.size > 0 && destroying.some((effect) => !moved.has(effect.value) && !pathsOf(effect).some(lstatOf));

  const lost = new Map<string, keyof typeof UNSAVED_WHY>();
  for (const effect of destroying) {
    if (moved.has(effect.value) && effect.action_type === "fs.delete" && !isMoveLost) continue;
    for (const path of pathsOf(effect)) {
      const why = whyUnsaved(effect, path);
      if (why) lost.set(effect.value, why);
    }
    yield;
  }
  const [first] = lost;
  if (!first) return undefined;
  const name = maskPath(first[0], surroundingsOf(root, action.line)).slice(root.length + 1);
  const others = lost.size > 1 ? ` Nor could it bring back ${plural(lost.size - 1, "other file")}.` : "";
  const detail = `\`shiin undo\` could not bring back ${name}, because ${UNSAVED_WHY[first[1]]}.${others}`;
  return { decision: "pending", cause: "undo.unsaved", detail };
}
