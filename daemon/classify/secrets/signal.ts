import { type Effect, type Places, temporaryFolderOf } from "../../engine/action.ts";
import type { Analysis } from "../analysis.ts";
import { addSignal } from "../collector.ts";
import type { Steps } from "../steps.ts";
import { SecretFinder } from "./files.ts";

const EFFECTS_PER_STEP = 128;
/** For the files of one walk, so that a large one takes no time from the next. Named files are looked at however long it takes. */
const BUDGET_MS = 1000;

/** Raises `secret_path` on the effects that would read, change or remove a secret file. */
export function* signalSecrets({ collector, places, view, budget: { clock } }: Analysis): Steps {
  const finder = new SecretFinder(places.root, view.disk);
  let deadline = clock.now() + BUDGET_MS;
  let isLate = false;
  for (const [index, effect] of collector.effects.entries()) {
    if (index % EFFECTS_PER_STEP === EFFECTS_PER_STEP - 1) {
      yield;
      isLate = clock.now() > deadline;
    }
    if (!effect.swept && collector.effects[index + 1]?.swept) [deadline, isLate] = [clock.now() + BUDGET_MS, false];
    if (!couldExpose(effect, places)) continue;
    if (effect.swept && isLate) collector.markUnfinished("it reaches more files than could be examined");
    else if (spellingsOf(effect).some((path) => (effect.swept ? finder.isSweptSecret(path) : finder.isSecret(path))))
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
