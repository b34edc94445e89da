// The part of an action that lies inside another project, for that project's policy to decide.
import type { Work } from "../base/slices.ts";
import { type Action, type Effect, isChange, isWithin } from "./action.ts";
import { eachEffect, effectsWhere } from "./findings.ts";
import type { Finding, Situation, Verdict } from "./verdict.ts";

/**
 * The action as if the agent had been started in `root`, with the effects that count as inside it: paths under it, and
 * all else that a command does when it runs there or changes something there. `indexes` are their places in the whole.
 */
export function* partWithin(root: string, action: Action): Work<{ part: Action; indexes: number[] } | undefined> {
  const isInside = (path: string | undefined) => path !== undefined && isWithin(path, root);
  const isPathInside = ({ kind, value, spelt }: Effect) => kind === "path" && (isInside(value) || isInside(spelt));
  const commandsInside = new Set<number | undefined>();
  action.commands.forEach(({ folders }, index) => {
    if (folders?.some(isInside)) commandsInside.add(index);
  });
  yield* eachEffect(action, (effect) => {
    if (isChange(effect) && isPathInside(effect)) commandsInside.add(effect.command);
  });
  const indexes = yield* effectsWhere(action, (effect) => {
    const isKnownPath = effect.kind === "path" && effect.confidence !== "opaque";
    return isPathInside(effect) || (!isKnownPath && commandsInside.has(effect.command));
  });
  if (indexes.length === 0) return undefined;

  const part = {
    ...action,
    task: null,
    places: { ...action.places, root },
    effects: indexes.map((index) => action.effects[index] as Effect),
    contents: action.contents?.filter(({ path }) => path === undefined || isInside(path)),
    objections: undefined,
  };
  return { part, indexes };
}

/** Runs `stages` on that part. The agent's own task does not apply. Undefined when the policy has no objection. */
export function* decideWithin(
  root: string,
  situation: Situation,
  stages: (part: Situation) => Work<Verdict>,
): Work<Verdict | undefined> {
  const inside = yield* partWithin(root, situation.action);
  if (!inside) return undefined;
  const { part, indexes } = inside;
  const verdict = yield* stages({ ...situation, action: part, task: null });
  // Where no effect needs a rule, as with a tool's operand alone, the lack of one is no objection.
  const objects = ({ result, effects }: Finding) =>
    result !== "allow" && (result !== "uncovered" || effects.length > 0);
  if (!verdict.findings.some(objects)) return undefined;
  const findings = verdict.findings.map((finding) => {
    return { ...finding, project: root, effects: finding.effects.map((index) => indexes[index] as number) };
  });
  return { ...verdict, findings };
}
