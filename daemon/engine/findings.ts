import type { Work } from "../base/slices.ts";
import type { Action, Classification, Effect } from "./action.ts";
import type { Finding } from "./verdict.ts";

const EFFECTS_PER_STEP = 256;

/** Visits every effect, pausing now and then: a tree can have hundreds of thousands. */
export function* eachEffect(action: Classification, visit: (effect: Effect, index: number) => void): Work<void> {
  for (let index = 0; index < action.effects.length; index++) {
    if (index % EFFECTS_PER_STEP === EFFECTS_PER_STEP - 1) yield;
    visit(action.effects[index] as Effect, index);
  }
}

/** The indexes of the effects that pass a test. */
export function* effectsWhere(action: Action, test: (effect: Effect) => boolean): Work<number[]> {
  const indexes: number[] = [];
  yield* eachEffect(action, (effect, index) => {
    if (test(effect)) indexes.push(index);
  });
  return indexes;
}

/** The action's own type and those of its effects. A tool's operands are guesses, and do not count. */
export function typesOf(action: Action): string[] {
  const types = new Set([action.action_type]);
  for (const effect of action.effects) if (!effect.operand) types.add(effect.action_type);
  return [...types];
}

export function strictestOf(findings: Finding[]): Finding | undefined {
  return findings.find(({ result }) => result === "deny") ?? findings.find(({ result }) => result === "pending");
}
