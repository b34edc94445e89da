// Turns the words of a command into its arguments, as the shell would.
import type { AnsiCQuotedPart, HereDoc, ParsedScript, Word, WordPart } from "unbash";
import { tooLargeToExamine } from "../budget.ts";
import { expandShellBraces } from "../files/braces.ts";
import { glob, type Matches } from "../files/glob.ts";
import { escapeWildcards, hasWildcard } from "../files/wildcard.ts";
import type { Steps } from "../steps.ts";
import {
  isKnown,
  isSome,
  MAX_WORD_LENGTH,
  NUMBER,
  type Output,
  PIPE,
  SECRET,
  single,
  UNKNOWN,
  unknownFrom,
  unmarked,
  WORDS,
} from "../words.ts";
import { evaluateArithmetic } from "./arithmetic.ts";
import { type Frame, Input } from "./context.ts";
import type { Expansion, Piece } from "./expansion.ts";
import { homeOf, lookUp } from "./expansion.ts";
import { expandParameter } from "./parameters.ts";
import type { State } from "./state.ts";

/** Stands in a word's outline for a part that is not typed text. */
const SLOT = "\ufdd6";
const TOKEN = /\ufdd6(\d+)\ufdd6|\\(.)|[^\\\ufdd6]+|\\/gs;
const PLAIN_WORD = /^[^\\{~*?[]*$/;
const UNSPLITTABLE = /[\ufdd0-\ufdd2]/;
/** For all the words of one command, in characters. */
const MAX_SIZE = 1 << 22;
/** Short words may use this much more, so that a long one does not hide a path that follows it. */
const RESERVE = 1 << 20;
const SHORT_WORDS = { size: 4096, count: 16 };
const COST_OF_A_WORD = 128;
const FIELDS_PER_STEP = 64;
const MAX_CANDIDATES = 20_000;
const MAX_PATTERN_LENGTH = 4096;

export class Expander implements Expansion {
  /** Expansions can assign. */
  state: State;
  /** Why the words cannot be trusted, if they cannot. */
  problem: string | undefined;
  /** The command may not run at all. */
  mayFail = false;
  /** The folders whose names a pattern looked at. */
  readonly listed: string[] = [];
  readonly frame: Frame;
  #size = 0;
  #reserve = RESERVE;

  constructor(frame: Frame, state: State) {
    this.frame = frame;
    this.state = state;
  }

  /** Makes the command unknown, and returns the marker for an unknown value. */
  complain(problem: string): string {
    this.problem ??= problem;
    return UNKNOWN;
  }

  /** For an error on which the shell drops the rest of the line, and goes on with the next. */
  mayAbort(): void {
    this.mayFail = true;
    if (this.frame.line.text.trim().includes("\n") || this.frame.source.trim().includes("\n")) {
      this.complain("an expansion may fail, and then part of the line is skipped");
    }
  }

  /** Counts words toward the command's size. Those that do not fit must be replaced by a marker. */
  fits(words: readonly string[]): boolean {
    const size = words.reduce((sum, word) => sum + word.length + COST_OF_A_WORD, 0);
    this.#size += size;
    if (this.#size <= MAX_SIZE) return true;
    this.complain("its words grow too long");
    if (size > SHORT_WORDS.size) return false;
    this.#reserve -= size;
    if (this.#reserve < 0) throw tooLargeToExamine("it expands to too many words");
    return true;
  }

  /** The text, or a marker if it is longer than a word may be. */
  bounded(text: string): string {
    // An unknown value that doubles says no more for being long.
    if (text.length <= MAX_WORD_LENGTH)
      return text.length > SHORT_WORDS.size ? text.replace(/\ufdd0+/g, UNKNOWN) : text;
    this.complain("its words grow too long");
    return unknownFrom(text);
  }

  /** The arguments that a word becomes. */
  *fields(word: Word): Steps<string[]> {
    if (!word.parts && PLAIN_WORD.test(word.text)) return [word.value];
    if (word.text === "$'\\0'") return [""];
    const slots: Piece[][] = [];
    const outline = yield* this.#outline(word, slots);
    const choices = !outline.includes("{")
      ? [outline]
      : outline.length > MAX_PATTERN_LENGTH
        ? undefined
        : expandShellBraces(outline);
    if (!choices || (choices[0] !== outline && (this.frame.dialect === "sh" || joinsName(word)))) {
      this.complain("its braces are not understood");
      return [WORDS];
    }
    const fields: string[][] = [];
    for (const choice of choices) {
      if (this.frame.dialect === "either" && mayExpandInZsh(choice, word, slots))
        this.complain("zsh would read it differently from bash");
      const assigns = /^\w+=.*~/s.test(choice) && this.frame.dialect !== "sh" && !this.#isZsh();
      for (const pieces of split(this.#pieces(choice, slots, assigns ? /(?<=^\w+=|:)~[^/:]*/g : /^~[^/]*/g))) {
        const wasFull = this.#size > MAX_SIZE;
        if ((wasFull && fields.length >= SHORT_WORDS.count) || !this.fits(pieces.map((piece) => piece.text))) {
          return [...fields.flat(), WORDS];
        }
        const matches = yield* this.#match(pieces);
        // The first pattern that passes the limit keeps its names, since a rule may deny one.
        const isKept = this.fits(matches.slice(1)) || !wasFull;
        if (fields.push(isKept ? matches : [WORDS]) % FIELDS_PER_STEP === 0) yield;
      }
    }
    return fields.flat();
  }

  /** A word where nothing is split or matched, such as the value of an assignment. */
  *text(word: Word | undefined): Steps<string> {
    return this.#joined(yield* this.pieces(word));
  }

  /** The same, with each part marked as typed, quoted or expanded. */
  *pieces(word: Word | undefined): Steps<Piece[]> {
    if (!word) return [];
    const slots: Piece[][] = [];
    return this.#pieces(yield* this.#outline(word, slots), slots, /(?<=^|:)~[^/:]*/g);
  }

  *hereDocument({ body, delimiter, operator }: HereDoc): Steps<string> {
    const untabbed = (text: string, isFirst: boolean) =>
      operator === "<<-" ? text.replace(isFirst ? /(?<=^|\n)\t+/g : /(?<=\n)\t+/g, "") : text;
    if (delimiter?.quoted) return untabbed(body.text, true);
    const pieces: Piece[] = [];
    for (const part of body.parts ?? [{ type: "Literal", text: body.text } as const]) {
      if (part.type !== "Literal") for (const piece of yield* this.part(part, true)) pieces.push(piece);
      else {
        const text = part.text.replace(/\\(?:\n|([$`\\]))/g, "$1");
        pieces.push({ text: untabbed(text, pieces.length === 0), how: "quoted" });
      }
    }
    return single(this.#joined(pieces));
  }

  /** One quotation or expansion within a word. */
  *part(part: WordPart, quoted: boolean): Steps<Piece[]> {
    const result = (text: string): Piece[] => [{ text, how: quoted ? "quoted" : "loose" }];
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
        return [{ text: part.value, how: "quoted" }];
      case "AnsiCQuoted":
        return [{ text: decoded(part), how: "quoted" }];
      case "DoubleQuoted":
      case "LocaleString": {
        const pieces: Piece[][] = part.parts.length === 0 ? [[{ text: "", how: "quoted" }]] : [];
        for (const child of part.parts) pieces.push(yield* this.part(child, true));
        return pieces.flat();
      }
      case "SimpleExpansion":
        yield;
        return this.#valuePieces(lookUp(this, part.text.slice(1)), quoted, part.text === "$*");
      case "ParameterExpansion": {
        yield;
        const isJoined = part.parameter === "*" || part.index?.text === "*";
        return this.#valuePieces(yield* expandParameter(this, part), quoted, isJoined);
      }
      case "CommandExpansion": {
        const text = yield* this.substitute(part.script);
        return result(this.fits([text]) ? this.bounded(text) : UNKNOWN);
      }
      case "ArithmeticExpansion":
        yield* evaluateArithmetic(this, part.text.replace(/^\$\(\(|\)\)$|^\$\[|\]$/g, ""), [part.expression]);
        return result(NUMBER);
      case "ProcessSubstitution":
        yield* this.alongside(part.script, part.operator === ">" ? new Input(UNKNOWN) : this.frame.stdin);
        return [{ text: PIPE, how: "quoted" }];
      default:
        return result(this.complain("a pattern is not understood"));
    }
  }

  /** What `$(…)` gives. */
  *substitute(script: ParsedScript | undefined): Steps<string> {
    if (!script) return this.complain("a substitution is not understood");
    const { shell, line } = this.frame;
    const output = yield* shell.subshell(script, this.state, { ...this.frame, captured: true });
    if (typeof output === "string") {
      if (/[\ufdd3\ufdd4]/.test(output) && !isClock(script) && line.assumes("nothing")) return "";
      let end = output.length;
      while (output[end - 1] === "\n") end--;
      return output.includes("\0") ? UNKNOWN : output.slice(0, end);
    }
    if (output.end !== "\n") return UNKNOWN;
    // Without quotes around it, a name is also split, and taken for a pattern.
    const candidates = new Set(output.candidates);
    for (const name of candidates) {
      if (name.includes("\\") || (this.state.folder.cwd === UNKNOWN && hasWildcard(name))) return UNKNOWN;
      for (const part of name.match(/[^ \t]+/g) ?? []) candidates.add(part);
      if (name.length > MAX_PATTERN_LENGTH || candidates.size > MAX_CANDIDATES) return UNKNOWN;
      for (const match of hasWildcard(name) ? (yield* this.#glob(name)).words : []) candidates.add(match);
    }
    const word = line.some([...candidates], true);
    return isSome(word) ? word : UNKNOWN;
  }

  /** Runs a script that the shell does not wait for. */
  *alongside(script: ParsedScript | undefined, stdin: Input): Steps<Output> {
    if (!script) return this.complain("a substitution is not understood");
    const { state, frame } = this;
    const work = () => frame.shell.subshell(script, state, { ...frame, stdin, captured: true });
    const printed = yield* work();
    const { version } = frame.line.analysis.view;
    frame.line.postponed.push(() => frame.line.revisit(version, work));
    return printed;
  }

  #isZsh(): boolean {
    return this.frame.line.isZsh(this.frame.dialect);
  }

  #valuePieces(values: readonly string[], quoted: boolean, isJoined: boolean): Piece[] {
    if (!this.fits(values)) return [{ text: UNKNOWN, how: "quoted" }];
    if (quoted && isJoined) return [{ text: single(values.join(" ")), how: "quoted" }];
    return values.flatMap((text, at): Piece[] => {
      // zsh neither splits a variable nor takes it for a pattern.
      const isWhole = quoted || (isKnown(text) && /[\s*?[]/.test(text) && this.#isZsh());
      const piece: Piece = { text, how: isWhole ? "quoted" : "loose" };
      return at > 0 ? [{ text: " ", how: "break" }, piece] : [piece];
    });
  }

  /** The word as typed, with a numbered slot for each quotation and expansion. */
  *#outline({ parts, text }: Pick<Word, "parts" | "text">, slots: Piece[][]): Steps<string> {
    if (!parts) return text;
    let outline = "";
    for (const part of parts) {
      if (part.type === "Literal") outline += part.text;
      else if (part.type === "Glob" || part.type === "BraceExpansion") {
        const inner = yield* this.#outline(part, slots);
        outline += part.parts ? part.text[0] + inner + part.text.slice(-1) : inner;
      } else outline += SLOT + (slots.push(yield* this.part(part, false)) - 1) + SLOT;
    }
    return outline;
  }

  #pieces(outline: string, slots: Piece[][], tildes: RegExp): Piece[] {
    const unbroken = outline.replace(/\\./gs, (pair) => (pair === "\\\n" ? "" : pair));
    const homed = unbroken.replace(tildes, (prefix) => {
      const text = prefix === "~" ? homeOf(this) : UNKNOWN;
      return SLOT + (slots.push([{ text, how: "quoted" }]) - 1) + SLOT;
    });
    return [...homed.matchAll(TOKEN)].flatMap(([text, slot, escaped]): Piece[] => {
      if (slot !== undefined) return slots[Number(slot)] ?? [];
      return [escaped === undefined ? { text, how: "typed" } : { text: escaped, how: "quoted" }];
    });
  }

  #joined(pieces: Piece[]): string {
    const text = this.bounded(pieces.map((piece) => piece.text).join(""));
    return isSome(text) && pieces.filter((piece) => piece.text).length === 1 ? text : single(text);
  }

  *#glob(pattern: string): Steps<Matches> {
    const { line } = this.frame;
    line.analysis.budget.startCommand();
    const matches = yield* glob(line.analysis, this.state.folder.cwd, pattern);
    for (const folder of matches.folders) this.listed.push(folder);
    for (const word of matches.words) line.matched.add(word);
    return matches;
  }

  /** One field, or the names that it matches. */
  *#match(pieces: Piece[]): Steps<string[]> {
    const text = this.#joined(pieces);
    if (isSome(text)) return [text];
    const splits = ({ text, how }: Piece) =>
      text.includes(WORDS) || (how === "loose" && (UNSPLITTABLE.test(text) || isSome(text)));
    if (pieces.some(splits)) return [text.includes(SECRET) ? text + WORDS : text.replaceAll(UNKNOWN, WORDS)];
    if (!pieces.some(({ text, how }) => how !== "quoted" && /[*?[]/.test(text))) return [text];
    if (text.length > MAX_PATTERN_LENGTH) return [text + WORDS];
    const pattern = pieces.map(({ text, how }) => (how === "quoted" ? escapeWildcards(text) : text)).join("");
    if (!hasWildcard(pattern)) return [text];
    const { line } = this.frame;
    const { cwd } = this.state.folder;
    // An equivalence class or a collating symbol depends on the locale.
    if (!isKnown(pattern) || /\[[^\]]*\[[.=]/.test(pattern) || (cwd === UNKNOWN && !text.startsWith("/"))) {
      return [text + WORDS];
    }
    const { words, isExact } = yield* this.#glob(pattern);
    // Where nothing matches, zsh runs nothing.
    if (words.length === 0 || !isExact) this.mayFail = true;
    if (words.length === 0) return [text];
    if (!isExact) return [line.some([...words, text], false)];
    return sortsAlike(words) ? words : [line.some(words, false)];
  }
}

/** Shells disagree on a NUL, and bytes past ASCII are not the characters that they look like. */
function decoded({ text, value }: AnsiCQuotedPart): string {
  const hasBytes = /\\[x0-7]/.test(text) && /[^\0-~]/.test(value);
  const hasNul = /\\(?:0{1,2}(?![0-7])|[04]00|[xuU]0+(?![\da-fA-F])|x00|u0000|U0{8}|x\{|[cCM])/.test(text);
  return hasBytes || hasNul ? UNKNOWN : unmarked(value, UNKNOWN);
}

/** zsh also finds a leading `~` or `=` behind empty quotes, an empty variable or a brace. */
function mayExpandInZsh(outline: string, { text }: Word, slots: Piece[][]): boolean {
  const [, front = "", sign] = /^((?:\ufdd6\d+\ufdd6)*)(~|=[^=~])/.exec(outline) ?? [];
  const isEmpty = (slot: string) => slots[Number(slot)]?.every((piece) => piece.text === "");
  return (
    sign !== undefined && (front ? (front.match(/\d+/g) ?? []).every(isEmpty) : sign !== "~" && text.startsWith("{"))
  );
}

function isClock({ commands: [first, ...others] }: ParsedScript): boolean {
  const command = others.length === 0 ? first?.command : undefined;
  return command?.type === "Command" && command.name?.text === "date" && command.args.length === command.suffix.length;
}

/** Braces are expanded first, so `$a{b,c}` is `$ab $ac`, and `{$,}a` holds `$a`. */
function joinsName({ text }: Word): boolean {
  return /\$\w*[,}]|\$\w+\{|\$\{[^}]*,/.test(text);
}

/** Whether every locale puts the same names at the ends, where a program may give them another role. */
function sortsAlike(words: string[]): boolean {
  if (words.length < 2) return true;
  const keys = words.map((word) => word.toLowerCase().replace(/[^a-z\d]/g, ""));
  const [first = "", last = ""] = [keys[0], keys.at(-1)];
  return keys.every((key, at) => (at === 0 || key > first) && (at === keys.length - 1 || key < last));
}

/** Cuts at breaks, and at the spaces in loose pieces. An empty field stays only if it was quoted. */
function* split(pieces: Piece[]): Generator<Piece[]> {
  let field: Piece[] = [];
  for (const { text, how } of pieces) {
    const runs = how === "break" ? ["", ""] : how === "loose" ? text.split(/[ \t\n]+/) : [text];
    for (const [at, run] of runs.entries()) {
      if (at > 0 && field.length > 0) {
        yield field;
        field = [];
      }
      if (run !== "" || how === "quoted") field.push({ text: run, how });
    }
  }
  if (field.length > 0) yield field;
}
