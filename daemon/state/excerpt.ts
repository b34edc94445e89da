import type { Action, Command, Effect } from "../engine/action.ts";
import type { Finding } from "../engine/verdict.ts";
import type { Excerpt } from "../store/holds.ts";

const MAX_EFFECTS = 256;
const MAX_TEXT = 2000;

/** Stands for the middle of a text that was cut. */
export const CLIP_MARK = "…";

/** Cuts a held action down to what is worth keeping. The shell line stays whole, and written text is dropped. */
export function excerptOf(action: Action, findings: Finding[]): Excerpt {
  const causes = causesByEffect(findings);
  const kept = chooseEffects(action, causes);
  const places = new Map(kept.map((index, place) => [index, place]));

  let partial = false;
  const omitted = new Map<string, number>();
  action.effects.forEach(({ action_type, swept }, index) => {
    if (places.has(index)) return;
    omitted.set(action_type, (omitted.get(action_type) ?? 0) + 1);
    partial ||= causes.has(index) && !swept;
  });

  const clip = (text: string) => {
    if (text.length <= MAX_TEXT) return text;
    partial = true;
    return `${text.slice(0, MAX_TEXT / 2)}${CLIP_MARK}${text.slice(-MAX_TEXT / 2)}`;
  };
  const commands: Command[] = [];
  const commandPlaces = new Map<Command, number>();
  const keepCommand = (command: Command | undefined) => {
    if (command && !commandPlaces.has(command)) {
      const { text, program, aliases } = command;
      commandPlaces.set(command, commands.length);
      commands.push({ ...command, text: clip(text), program: clip(program), aliases: aliases?.map(clip) });
    }
    return command && commandPlaces.get(command);
  };
  const effects = kept.map((index): Effect => {
    const effect = action.effects[index] as Effect;
    const command = keepCommand(action.commands[effect.command ?? -1]);
    const { value, spelt, note } = effect;
    return { ...effect, command, value: clip(value), spelt: spelt && clip(spelt), note: note && clip(note) };
  });

  return {
    action: { ...action, effects, commands, contents: undefined, call: undefined },
    findings: findings.flatMap((finding) => {
      const about = finding.effects.map((index) => places.get(index)).filter((place) => place !== undefined);
      return about.length > 0 || finding.effects.length === 0 ? { ...finding, effects: about } : [];
    }),
    omitted: Object.fromEntries(omitted),
    partial,
  };
}

/** For each effect that is held, the causes. Effects with the same causes share one list. */
export function causesByEffect(findings: Finding[]): Map<number, string[]> {
  const causes = new Map<number, string[]>();
  for (const { result, cause, effects } of findings) {
    if (result === "allow") continue;
    const extended = new Map<string[] | undefined, string[]>();
    for (const index of effects) {
      const earlier = causes.get(index);
      if (!extended.has(earlier)) extended.set(earlier, [...(earlier ?? []), cause]);
      causes.set(index, extended.get(earlier) as string[]);
    }
  }
  return causes;
}

/** Takes effects from each kind in turn, so that thousands of one kind cannot crowd out the single one that matters. */
function chooseEffects(action: Action, causes: Map<number, string[]>): number[] {
  if (action.effects.length <= MAX_EFFECTS) return [...action.effects.keys()];
  const kinds = new Map<string, number[]>();
  let traits: unknown[] = [];
  let key = "";
  action.effects.forEach(({ kind, action_type, confidence, signals, swept }, index) => {
    // A tree's effects come in long runs of one kind, and making a key for each would stall other callers.
    const own = [kind, action_type, confidence, signals, swept, causes.get(index)];
    if (own.some((trait, at) => trait !== traits[at])) [traits, key] = [own, own.join(" ")];
    if (!kinds.get(key)?.push(index)) kinds.set(key, [index]);
  });
  const weight = ([first = 0]: number[]) => causes.get(first)?.length ?? 0;
  const queues = [...kinds.values()].sort((a, b) => weight(b) - weight(a));
  const chosen: number[] = [];
  for (let turn = 0; chosen.length < MAX_EFFECTS; turn++) chosen.push(...queues.flatMap((queue) => queue[turn] ?? []));
  return chosen.slice(0, MAX_EFFECTS).sort((a, b) => a - b);
}
