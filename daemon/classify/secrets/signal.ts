import { type Effect, type Places, temporaryFolderOf } from "../../engine/action.ts";
import type { Analysis } from "../analysis.ts";
import { addSignal } from "../collector.ts";
import type { Steps } from "../steps.ts";
import { SecretFinder } from "./files.ts";

/** Raises `secret_path` on the effects that would read, change or remove a secret file. */
export function* signalSecrets({ collector, places, view }: Analysis): Steps {
  const finder = new SecretFinder(places.root, view.disk);
  for (const effect of collector.effects) {
    yield;
    if (!couldExpose(effect, places)) continue;
    if (spellingsOf(effect).some((path) => (effect.swept ? finder.isSweptSecret(path) : finder.isSecret(path))))
      addSignal(effect, "secret_path");
  }
}

/** A new file holds no secret yet, and one in the temporary folder may be cleared away. */
function couldExpose({ kind, action_type, value }: Effect, places: Places): boolean {
  if (kind !== "path" || action_type === "fs.list" || action_type === "fs.create") return false;
  return action_type === "fs.read" || temporaryFolderOf(value, places) === undefined;
}

/** An effect's path is composed, while the disk may hold the name decomposed. */
function spellingsOf({ value, spelt }: Effect): string[] {
  const paths = spelt === undefined ? [value] : [value, spelt];
  return /[^\0-\x7f]/.test(value) ? [...paths, value.normalize("NFD")] : paths;
}
