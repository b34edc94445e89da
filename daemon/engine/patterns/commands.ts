import { Recent } from "../../base/recent.ts";

/** The pattern for any plain command: one whose listed effects are all it does. */
export const ANY_PLAIN = "$PLAIN";

/** In a command pattern, a run of digits. Unlike `*`, it cannot reach into another argument. */
export const ANY_NUMBER = "$NUMBER";

/** The most alternatives that the braces of one pattern may spell. */
export const MAX_ALTERNATIVES = 4096;

/** Each alternative is a copy of its pattern, so a longer one is not expanded. */
export const MAX_PATTERN_LENGTH = 4096;
const INNERMOST_BRACES = /\{([^{}]*,[^{}]*)\}/;

interface Alternative {
  /** The runs between stars. */
  parts: string[];
  /** The same as expressions, if one has a `$NUMBER`. */
  numbered: RegExp[] | undefined;
}

interface Entry<Tag> {
  tag: Tag;
  alternatives: Alternative[];
}

/** Stands for a first word that is not literal. No word has a space. */
const ANY_WORD = " ";

/** By pattern and then by first word. Policies that extend one preset share these. */
const compiled = new Recent<Map<string, Alternative[]>>(1024);

export interface CommandMatch<Tag> {
  tag: Tag;
  /** The pattern spells out the program's name, so whoever wrote it meant this program. */
  names: boolean;
}

/** Many command patterns, matched at once. `*` is any characters, `{a,b}` either, and `$NUMBER` digits. All else is literal. */
export class CommandIndex<Tag> {
  readonly #byFirstWord = new Map<string, Entry<Tag>[]>();

  add(pattern: string, tag: Tag): this {
    for (const [word, alternatives] of compiled.get(pattern) ?? compiled.set(pattern, compileCommand(pattern))) {
      const entry = { tag, alternatives };
      if (!this.#byFirstWord.get(word)?.push(entry)) this.#byFirstWord.set(word, [entry]);
    }
    return this;
  }

  match(text: string, program = ""): CommandMatch<Tag>[] {
    const found: CommandMatch<Tag>[] = [];
    const [first = ""] = text.split(" ", 1);
    for (const word of [first, ANY_WORD]) {
      for (const { tag, alternatives } of this.#byFirstWord.get(word) ?? []) {
        for (const { parts, numbered } of alternatives) {
          if (!(numbered ? matchesInTurn(numbered, text) : matchesParts(parts, text))) continue;
          const [start = ""] = parts;
          found.push({ tag, names: program !== "" && (start === program || start.startsWith(`${program} `)) });
        }
      }
    }
    return found;
  }
}

function compileCommand(pattern: string): Map<string, Alternative[]> {
  const byFirstWord = new Map<string, Alternative[]>();
  for (const text of new Set([pattern, ...(expandBraces(pattern) ?? [])])) {
    const parts = text.split("*");
    const alternative = { parts, numbered: text.includes(ANY_NUMBER) ? expressionsOf(parts) : undefined };
    const [first = ""] = text.split(" ", 1);
    const word = first.includes("*") || first.includes(ANY_NUMBER) ? ANY_WORD : first;
    if (!byFirstWord.get(word)?.push(alternative)) byFirstWord.set(word, [alternative]);
  }
  return byFirstWord;
}

/** Every alternative, or undefined when there are too many. */
export function expandBraces(pattern: string): string[] | undefined {
  if (pattern.length > MAX_PATTERN_LENGTH && pattern.includes("{")) return undefined;
  const done: string[] = [];
  const open = new Set([pattern]);
  // A Set visits what is added while it is iterated, and drops the repeats that nested braces produce.
  for (const text of open) {
    const braces = INNERMOST_BRACES.exec(text);
    if (!braces) done.push(text);
    else {
      const [before, after] = [text.slice(0, braces.index), text.slice(braces.index + braces[0].length)];
      for (const choice of (braces[1] ?? "").split(",")) open.add(before + choice + after);
    }
    if (done.length > MAX_ALTERNATIVES || open.size > MAX_ALTERNATIVES * 16) return undefined;
  }
  return done;
}

/** The first is tied to the start and the last to the end. A number that a star follows leaves it all that it can. */
function expressionsOf(parts: string[]): RegExp[] {
  return parts.map((part, index) => {
    const literals = part.split(ANY_NUMBER).map((literal) => literal.replace(/[^\w ]/g, "\\$&"));
    const end = index === parts.length - 1 ? "$" : "";
    return new RegExp(literals.join("\\d{1,32}?") + end, index === 0 ? "y" : "g");
  });
}

function matchesInTurn(expressions: RegExp[], text: string): boolean {
  let position = 0;
  return expressions.every((expression) => {
    expression.lastIndex = position;
    const isFound = expression.test(text);
    position = expression.lastIndex;
    return isFound;
  });
}

/** Takes each literal run at its first place, which is enough for stars and keeps the cost linear. */
function matchesParts(parts: string[], text: string): boolean {
  const first = parts[0] ?? "";
  if (parts.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  const last = parts.at(-1) ?? "";
  let position = first.length;
  for (let index = 1; index < parts.length - 1; index++) {
    const part = parts[index] ?? "";
    const at = text.indexOf(part, position);
    if (at < 0) return false;
    position = at + part.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}
