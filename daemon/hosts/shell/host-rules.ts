// For where a host's rules cannot see the original line, and Shiin answers in their place. As in any import, a
// restriction is read widely and an allowance narrowly.
import { type Action, type Command, isChange, isWithin } from "../../engine/action.ts";

/** Whether the text is the pattern, in which `*` stands for any characters. */
export function fitsWildcards(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}

/** Every way of writing each of the line's commands. */
export function spellingsIn({ commands, line = "" }: Action): string[] {
  return [line, ...commands.flatMap(({ text, aliases = [] }) => [text, ...aliases])];
}

/**
 * Whether each command is allowed by a rule, or is one that hosts run unasked: one that only reads, or with `edits`
 * also changes files, in the project.
 */
export function needsNoPrompt(action: Action, isAllowed: (command: Command) => boolean, edits = false): boolean {
  return action.effects.every((effect) => {
    const command = action.commands[effect.command ?? -1];
    if (command && isAllowed(command)) return true;
    if (effect.confidence === "opaque" || effect.host !== undefined) return false;
    if (effect.kind !== "path" || isWithin(effect.value, "/dev")) return true;
    return isWithin(effect.value, action.places.root) && (edits || !isChange(effect));
  });
}
