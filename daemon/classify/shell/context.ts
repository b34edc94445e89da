// What all the commands of one line share, and what each inherits from the construct around it.
import type { CompoundList, Function as Definition, ParsedScript, Statement } from "unbash";
import type { Effect } from "../../engine/action.ts";
import { tooLargeToExamine } from "../budget.ts";
import { CommandLedger } from "../findings.ts";
import type { Inquiry } from "../inquiry.ts";
import type { Steps } from "../steps.ts";
import { isKnown, type Lines, linesOf, type Output, SOME, shown, UNKNOWN, WORDS } from "../words.ts";
import type { Branch, State } from "./state.ts";
import type { Dialect } from "./syntax.ts";

const MAX_PASSES = 4;
const MAX_CANDIDATES = 2_000_000;
/** zsh: the host's shell is zsh. nothing: what should give a number or a name fails, as in `cat .env$(wc -l <missing)`. */
const DOUBTS = { zsh: 1, nothing: 2 };

export interface Selection {
  candidates: string[];
  mayBeEmpty: boolean;
}

/** One analysed call of a function: what it depended on, and how it ended. */
interface FunctionCall {
  state: State;
  stdin: Input;
  diskVersion: number;
  ended: Branch[];
}

export class Line {
  readonly inquiry: Inquiry;
  readonly text: string;
  /** Bits of `DOUBTS`: those that the line has raised, and those that hold in this reading. */
  #raised = 0;
  #assumed = 0;
  readonly #read = new Set([0]);
  /** Whether anything may have happened that the view does not show: a tool has run, or a mode has changed. */
  isClouded = false;
  /** Words that a pattern or a search produced, rather than being typed. */
  readonly matched = new Set<string>();
  /** The files that a recursive or matched delete takes. */
  readonly deleted = new Map<string, Effect>();
  /** What must be looked at once the rest of the line has been. */
  readonly postponed: (() => Steps<unknown>)[] = [];
  /** The functions that the line calls. */
  readonly called = new Set<Definition>();
  readonly lastCalls = new Map<Definition, FunctionCall>();
  readonly #selections = new Map<string, Selection>();
  readonly #ledgers = new Map<string, CommandLedger>();

  constructor(inquiry: Inquiry, text: string) {
    this.inquiry = inquiry;
    this.text = text;
  }

  /** Asked only where the answer matters, since the line is then read once for each answer. */
  assumes(doubt: keyof typeof DOUBTS): boolean {
    this.#raised |= DOUBTS[doubt];
    return (this.#assumed & DOUBTS[doubt]) !== 0;
  }

  /** Whether this is the reading in which programs print nothing. */
  get supposesFailure(): boolean {
    return (this.#assumed & DOUBTS.nothing) !== 0;
  }

  isZsh(dialect: Dialect): boolean {
    return dialect === "either" && this.assumes("zsh");
  }

  /** Starts another reading, if one is needed. */
  nextReading(): boolean {
    const next = [1, 2, 3].find((doubts) => (doubts & this.#raised) === doubts && !this.#read.has(doubts));
    if (next === undefined) return false;
    this.#read.add(next);
    this.#assumed = next;
    this.lastCalls.clear();
    this.isClouded = false;
    return true;
  }

  /** The same words in the same folder are one command, however often they are met. */
  ledger(words: readonly string[], cwd: string): CommandLedger {
    const key = [cwd, ...words].join("\0");
    const ledger = this.#ledgers.get(key) ?? new CommandLedger(this.inquiry.findings, words.map(shown));
    this.#ledgers.set(key, ledger);
    return ledger;
  }

  /** A word that stands for some of these. */
  some(candidates: string[], mayBeEmpty: boolean): string {
    if (candidates.some((word) => word.startsWith("-") || !isKnown(word))) return WORDS;
    const word = `${SOME}${this.#selections.size}`;
    this.#selections.set(word, { candidates, mayBeEmpty });
    return word;
  }

  selection(word: string): Selection | undefined {
    return this.#selections.get(word);
  }

  each(words: readonly string[]): string[] {
    const count = words.reduce((sum, word) => sum + (this.#selections.get(word)?.candidates.length ?? 1), 0);
    if (count > MAX_CANDIDATES) throw tooLargeToExamine("it expands to too many words");
    return words.flatMap((word) => this.#selections.get(word)?.candidates ?? word);
  }

  /**
   * For work that may happen after what was looked at since the view had version `since`. It is looked at again if the
   * disk may have changed, and then for as long as new links turn up.
   */
  *revisit(since: number, work: () => Steps<unknown>): Steps {
    const { view, findings } = this.inquiry;
    if (view.version === since) return;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const { links } = view;
      yield* work();
      if (view.links === links) return;
    }
    findings.giveUp("it keeps changing where paths lead");
  }
}

/** Standard input. Whatever reads it leaves an unknown rest for the next. */
export class Input {
  readonly piped: boolean;
  /** Surely a pipe or a here-document. */
  readonly isStream: boolean;
  /** The line that `read` gets next, while a loop goes through them. */
  offered: { line: string; end: Lines["end"] } | undefined;
  /** Where it comes from, if that is a file. */
  file: string | undefined;
  /** Whether a plain program or the shell has read from it. */
  wasRead = false;
  #content: Output;

  constructor(content?: Output, isStream = false) {
    this.isStream = isStream;
    this.piped = content !== undefined;
    this.#content = content ?? UNKNOWN;
  }

  get lines(): Lines | undefined {
    return linesOf(this.#content);
  }

  take(): Output {
    this.wasRead = true;
    return this.spoil();
  }

  /** For code that may or may not read it. */
  spoil(): Output {
    this.file = undefined;
    const content = this.#content;
    this.#content = UNKNOWN;
    return content;
  }

  /** Takes whole lines only. */
  skipLines(): void {
    this.wasRead = true;
    this.file = undefined;
    this.#content = this.lines ?? UNKNOWN;
  }
}

export interface Trap {
  script: string;
  /** Stands for every state since it was set. */
  state: State;
}

export interface Frame {
  readonly line: Line;
  readonly dialect: Dialect;
  /** The text that the positions of nodes refer to. */
  readonly source: string;
  /** `$0`. */
  readonly name: string;
  readonly depth: number;
  readonly stdin: Input;
  /** Something reads standard output, so it is worth knowing. */
  readonly captured: boolean;
  /** How many loops and which functions are running. */
  readonly loops: number;
  readonly functions: readonly string[];
  readonly traps: Trap[];
  /** The interpreter, for the parts that it is built from. */
  readonly shell: Shell;
}

export interface Shell {
  run(node: Runnable, branches: Branch[], frame: Frame): Steps<Branch[]>;
  /** Runs it in a copy of the shell, and gives what it prints. */
  subshell(node: Runnable, state: State, frame: Frame): Steps<Output>;
  /** Parses text and runs it in a copy of the shell. */
  script(source: string, state: State, frame: Frame): Steps<Output>;
}

export type Runnable = ParsedScript | CompoundList | Statement["command"];
