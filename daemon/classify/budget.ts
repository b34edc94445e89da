// The time and memory that one classification may use.
//
// Running out must not hide a later command from the rules. So each command gets the time that it would have alone,
// and when that is spent only the files that it found are left out, which makes the action opaque. Work that cannot be
// cut short in that way refuses the action.
import { Code, ShiinError } from "../../proto/codes.ts";
import { Clock } from "./clock.ts";

/** Walks end after this share of a command's time. The rest is for the files that they found. */
const WALKING_SHARE = 0.85;
/** How many commands of one action may use all of their time. */
const SLOW_COMMANDS = 3;
const MAX_EFFECTS_OF_A_COMMAND = 300_000;

/** `reason` continues "The action is too large to examine: ". */
export function tooLargeToExamine(reason: string): ShiinError {
  return new ShiinError(Code.tooLarge, `The action is too large to examine: ${reason}.`, {
    remedy: "Split it into smaller commands.",
  });
}

interface Progress {
  readonly effects: readonly unknown[];
  markUnfinished(why: string): void;
}

/** Times are on `clock`, so load changes no decision. A method that answers true has made the action opaque. */
export class Budget {
  /** When the whole action is refused. */
  readonly deadline: number;
  readonly clock = new Clock();
  readonly #progress: Progress;
  readonly #commandMs: number;
  /** The commands whose walks were cut short. Analysed again, they do not repeat that work. */
  readonly #exhausted = new Set<object>();
  #command: object | undefined;
  #commandStart = 0;
  #effectsBefore = 0;

  constructor(progress: Progress, commandMs: number) {
    this.#progress = progress;
    this.#commandMs = commandMs;
    this.deadline = commandMs * SLOW_COMMANDS;
  }

  /** Gives a command, an operation or a pattern its own time. `command` identifies one that may come again. */
  startCommand(command?: object): void {
    this.#command = command;
    this.#commandStart = command && this.#exhausted.has(command) ? Number.NEGATIVE_INFINITY : this.clock.now();
    this.#effectsBefore = this.#progress.effects.length;
  }

  mustStopWalking(): boolean {
    return this.#isCommandPast(WALKING_SHARE);
  }

  /** Whether the current command must leave out the rest of the files that a walk found. */
  mustSkipFound(): boolean {
    return this.#isCommandPast(1);
  }

  /** Whether work that repeats, and began at `start`, must leave out what it can. By default that is the whole action. */
  mustHurry(start = 0): boolean {
    if (this.clock.now() - start < this.#commandMs * WALKING_SHARE) return false;
    this.#progress.markUnfinished("it could not be examined in time");
    return true;
  }

  #isCommandPast(share: number): boolean {
    const isFull = this.#progress.effects.length - this.#effectsBefore > MAX_EFFECTS_OF_A_COMMAND;
    if (!isFull && this.clock.now() - this.#commandStart < this.#commandMs * share) return false;
    if (this.#command) this.#exhausted.add(this.#command);
    this.#progress.markUnfinished("it reaches more files than could be examined");
    return true;
  }
}
