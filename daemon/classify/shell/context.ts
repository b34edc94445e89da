// What all the commands of one line share, and what each inherits from the construct around it.
import type { CompoundList, Function as Definition, ParsedScript, Statement } from "unbash";
import type { Effect } from "../../engine/action.ts";
import type { Analysis } from "../analysis.ts";
import { tooLargeToExamine } from "../budget.ts";
import { CommandEffects } from "../collector.ts";
import type { Steps } from "../steps.ts";
import { isKnown, knownLines, type Lines, type Output, SOME, shown, UNKNOWN, WORDS } from "../words.ts";
import type { Branch, State } from "./state.ts";
import type { ShellDialect } from "./syntax.ts";

const MAX_PASSES = 4;
const MAX_CANDIDATES = 2_000_000;
/**
 * What cannot be known beforehand, so that the line is analysed once with each answer. Each such pass is a reading.
 * zsh: the host's shell is zsh. nothing: a command that should print a number or a name fails and prints nothing, as
 * in `cat .env$(wc -l <missing)`.
 */
const ASSUMPTIONS = { zsh: 1, nothing: 2 };

/** The words that a `SOME` marker stands for. At run time it is any subset of them. */
export interface Candidates {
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

/** The state that all the commands of one line share while it is analysed. */
export class ShellLine {
  readonly analysis: Analysis;
  readonly text: string;
  /** Bits of `ASSUMPTIONS`: those that the line depends on, and those that hold in this reading. */
  #raised = 0;
  #assumed = 0;
  readonly #read = new Set([0]);
  /** Whether anything may have happened that the view does not show: a tool has run, or a mode has changed. */
  hasUnseenChanges = false;
  /** Words that a pattern or a search produced, rather than being typed. */
  readonly matched = new Set<string>();
  /** The files that a recursive or matched delete takes. */
  readonly deleted = new Map<string, Effect>();
  /** Work to analyse after the rest of the line: background jobs, and functions that it never calls. */
  readonly postponed: (() => Steps<unknown>)[] = [];
  /** The functions that the line calls. */
  readonly called = new Set<Definition>();
  readonly lastCalls = new Map<Definition, FunctionCall>();
  readonly #selections = new Map<string, Candidates>();
  readonly #commands = new Map<string, CommandEffects>();

  constructor(analysis: Analysis, text: string) {
    this.analysis = analysis;
    this.text = text;
  }

  /** Whether it holds in this reading. Asking adds a reading, so ask only where the answer matters. */
  assumes(assumption: keyof typeof ASSUMPTIONS): boolean {
    this.#raised |= ASSUMPTIONS[assumption];
    return (this.#assumed & ASSUMPTIONS[assumption]) !== 0;
  }

  /** Whether this is the reading in which programs print nothing. */
  get supposesFailure(): boolean {
    return (this.#assumed & ASSUMPTIONS.nothing) !== 0;
  }

  isZsh(dialect: ShellDialect): boolean {
    return dialect === "either" && this.assumes("zsh");
  }

  /** Starts another reading, if one is needed. */
  nextReading(): boolean {
    const next = [1, 2, 3].find(
      (assumptions) => (assumptions & this.#raised) === assumptions && !this.#read.has(assumptions),
    );
    if (next === undefined) return false;
    this.#read.add(next);
    this.#assumed = next;
    this.lastCalls.clear();
    this.hasUnseenChanges = false;
    return true;
  }

  /** The same words in the same folder are one command, however often they are met. */
  effectsOf(words: readonly string[], cwd: string): CommandEffects {
    const key = [cwd, ...words].join("\0");
    const effects = this.#commands.get(key) ?? new CommandEffects(this.analysis.collector, words.map(shown));
    this.#commands.set(key, effects);
    return effects;
  }

  /** A word that stands for some of these. */
  some(candidates: string[], mayBeEmpty: boolean): string {
    if (candidates.some((word) => word.startsWith("-") || !isKnown(word))) return WORDS;
    const word = `${SOME}${this.#selections.size}`;
    this.#selections.set(word, { candidates, mayBeEmpty });
    return word;
  }

  selection(word: string): Candidates | undefined {
    return this.#selections.get(word);
  }

  each(words: readonly string[]): string[] {
    const count = words.reduce((sum, word) => sum + (this.#selections.get(word)?.candidates.length ?? 1), 0);
    if (count > MAX_CANDIDATES) throw tooLargeToExamine("it expands to too many words");
    return words.flatMap((word) => this.#selections.get(word)?.candidates ?? word);
  }

  /**
   * Analyses `work` again if the disk may have changed since the view had version `since`, because it may run after
   * those changes. Repeats while that makes new links.
   */
  *revisit(since: number, work: () => Steps<unknown>): Steps {
    const { view, collector } = this.analysis;
    if (view.version === since) return;
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const { links } = view;
      yield* work();
      if (view.links === links) return;
    }
    collector.markUnfinished("it keeps changing where paths lead");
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
    return knownLines(this.#content);
  }

  take(): Output {
    this.wasRead = true;
    return this.invalidate();
  }

  /** Returns the content and makes what is left unknown, without marking it as read. For code that may read it. */
  invalidate(): Output {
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
  /** The join of every state since it was set, as it may run in any of them. */
  state: State;
}

export interface Frame {
  readonly line: ShellLine;
  readonly dialect: ShellDialect;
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
