// A word is a string. What only run time can tell stands in it as a marker: a Unicode noncharacter, which no real word holds.
import { LIMITS } from "../../proto/limits.ts";

/** Any text, within one word. */
export const UNKNOWN = "\ufdd0";
/** Any text, which may also split into several words or none. */
export const WORDS = "\ufdd1";
/** The value of a variable that looks like a secret. */
export const SECRET = "\ufdd2";
/** Text with no space that does not start with a dash, such as a commit or a branch. */
export const NAME = "\ufdd3";
/** Some digits. Harmless wherever it stands, paths included. */
export const NUMBER = "\ufdd4";
/** Starts a word that stands for some of a known set of words, such as the files that `find` prints. Tools never see one. */
export const SOME = "\ufdd5";

/** The name that stands for a process substitution. */
export const PIPE = "/dev/fd/63";

/** Stands in for the result of a search that finds nothing, so that what would be done with one is still judged. */
export const NO_FILE = "./no-match";

/** The longest that a word or a variable may grow. Whatever can be typed in a line fits. */
export const MAX_WORD_LENGTH = LIMITS.commandBytes;

/** Includes U+FDD6, which shell/expand.ts uses inside a word. */
const MARKERS = /\ufdd5\d+|[\ufdd0-\ufdd6]/g;
const UNCERTAIN = /[\ufdd0-\ufdd3\ufdd5\ufdd6]/;

/** Whether the word is known before the line runs, apart from any `NUMBER`. */
export function isKnown(word: string): boolean {
  return !UNCERTAIN.test(word);
}

/** Whether every character of the word is known before the line runs. */
export function isExact(word: string): boolean {
  return isKnown(word) && !word.includes(NUMBER);
}

/** Whether the word stays one word, whatever its value. */
export function isSingle(word: string): boolean {
  return !word.includes(WORDS) && !word.includes(SOME);
}

export function isSome(word: string): boolean {
  return /^\ufdd5\d+$/.test(word);
}

export function isNumeric(word: string): boolean {
  return /^-?[\d\ufdd4]+$/.test(word);
}

/** The word where it cannot split: in an assignment, or inside other text. */
export function single(word: string): string {
  return word.replace(/\ufdd5\d+|\ufdd1/g, UNKNOWN);
}

/** The marker for unknown text derived from `text`: `SECRET` if that holds a secret, and otherwise `UNKNOWN`. */
export function unknownFrom(text: string): string {
  return text.includes(SECRET) ? SECRET : UNKNOWN;
}

/** The words with `item` in place of each `slot`, as `xargs -I` and `find -exec` put it. Unknown if they grow too long. */
export function filledIn(words: readonly string[], slot: string, item: string): string[] {
  const parts = words.map((word) => word.split(slot));
  const growth = parts.reduce((sum, { length }) => sum + (length - 1) * item.length, 0);
  return parts.map((each) => each.join(growth > MAX_WORD_LENGTH ? unknownFrom(item) : item));
}

/** Whether run time could turn the word into an option. */
export function mayBeOption(word: string): boolean {
  return word.startsWith(UNKNOWN) || word.startsWith(SECRET) || word.includes(WORDS);
}

/** The word as a person and a `commands` pattern see it. */
export function shown(word: string): string {
  return word.replace(MARKERS, "…");
}

/** Outside text with anything that would pass for a marker replaced. */
export function unmarked(text: string, replacement: string): string {
  return text.replace(MARKERS, replacement);
}

/** Any selection of these lines, in any order: what `find` prints, and what is left of it after `grep` or `head`. */
export interface Lines {
  candidates: string[];
  end: "\n" | "\0";
}

/** What a command prints. Text may hold markers, and is `UNKNOWN` alone when nothing is known. */
export type Output = string | Lines;

/** The lines that may be in it, if they are known. */
export function knownLines(output: Output): Lines | undefined {
  if (typeof output !== "string") return output;
  return isKnown(output) ? { candidates: output.replace(/\n$/, "").split("\n"), end: "\n" } : undefined;
}
