// What parameter expansion and arithmetic need of the expander that calls them, and the lookup of a variable's value.
import type { ParsedScript, Word, WordPart } from "unbash";
import type { Steps } from "../steps.ts";
import { isKnown, isSingle, NUMBER, single, UNKNOWN, unknownFrom, WORDS } from "../words.ts";
import type { Frame } from "./context.ts";
import type { State } from "./state.ts";
import { inheritedValue } from "./variables.ts";

/**
 * typed: unquoted in the line, so it may be a pattern. quoted: taken as it is.
 * loose: the result of an unquoted expansion, which is split and may be a pattern. break: ends a word, as in `"$@"`.
 */
export interface Piece {
  text: string;
  how: "typed" | "quoted" | "loose" | "break";
}

/** The expansion of one command's words. `Expander` implements it, and documents each member. */
export interface Expansion {
  state: State;
  mayFail: boolean;
  readonly frame: Frame;
  complain(problem: string): string;
  mayAbort(): void;
  text(word: Word | undefined): Steps<string>;
  pieces(word: Word | undefined): Steps<Piece[]>;
  part(part: WordPart, quoted: boolean): Steps<Piece[]>;
  substitute(script: ParsedScript | undefined): Steps<string>;
}

const IN_BASH_AND_ZSH = /^(?:RANDOM|SECONDS|LINENO|E?UID)$/;
const SOMETIMES_NUMBER = /^(?:!|RANDOM|SRANDOM|SECONDS|EPOCHSECONDS|LINENO|E?UID|BASHPID|PIPESTATUS)$/;

export function homeOf(expander: Expansion): string {
  return single(valuesOf(expander, "HOME")[0] ?? UNKNOWN);
}

/** No words for a variable that is surely unset. */
function valuesOf({ state, frame }: Expansion, name: string): readonly string[] {
  if (name === "@" || name === "*") return state.args;
  if (name === "0") return [frame.name];
  if (/^\d+$/.test(name)) return elementOf(state.args, Number(name) - 1);
  if (/^[?$#]$/.test(name) || name === "PPID") return [NUMBER];
  if (IN_BASH_AND_ZSH.test(name) && frame.dialect !== "sh") return [NUMBER];
  if (SOMETIMES_NUMBER.test(name) && !state.variables.has(name)) return [frame.line.assumes("nothing") ? "" : NUMBER];
  if (name === "PWD") return [state.folder.pwd];
  if (name === "OLDPWD") return [state.previous.pwd];
  const set = name === "_" ? undefined : state.variables.get(name);
  if (set) return set.values;
  const { home, temp } = frame.line.analysis.places;
  // Where the user has a temporary folder of their own, as on macOS, that is because the variable names it.
  if (name === "TMPDIR" && temp[0] && !/^(?:\/private)?\/tmp$/.test(temp[0])) return [temp[0]];
  return [name === "HOME" ? home : inheritedValue(name)];
}

function elementOf(values: readonly string[], index: number): readonly string[] {
  if (index < 0 || !values.slice(0, index + 1).every(isSingle)) return [unknownFrom(values.join(""))];
  return values.slice(index, index + 1);
}

export function lookUp(expander: Expansion, name: string): readonly string[] {
  const values = subscripted(expander, name, undefined);
  return values.length > 0 || name === "@" ? values : [""];
}

export function subscripted(expander: Expansion, name: string, index: string | undefined): readonly string[] {
  const { state, frame } = expander;
  const values = valuesOf(expander, name);
  for (const value of values) frame.line.analysis.budget.spend("character", value.length);
  // It may be unset, which `set -u` makes an error.
  if (values.length === 0 || !values.every(isKnown)) expander.mayFail = true;
  const variable = state.variables.get(name);
  if (index === "@" || index === "*") return variable || name === "PIPESTATUS" ? values : [...values, WORDS];
  if (index === undefined && !variable?.isArray) return values;
  if (name === "PIPESTATUS") return values;
  if (!variable?.isArray || !/^(?:0|[1-9]\d*)$/.test(index ?? "0")) return [unknownFrom(values.join(""))];
  // zsh counts from one, and takes an array's bare name for all of it.
  if (!frame.line.isZsh(frame.dialect)) return elementOf(values, Number(index ?? 0));
  return index === undefined
    ? [unknownFrom(values.join(""))]
    : index === "0"
      ? []
      : elementOf(values, Number(index) - 1);
}
