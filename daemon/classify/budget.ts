// The work that one classification may do. It is counted and never timed, so a slow or busy machine decides the same.
//
// Running out must not hide a later command from the rules. So each command gets the budget that it would have alone,
// and when that is spent only the files that it found are left out, which makes the action opaque. Work that cannot be
// cut short in that way refuses the action.
import { Code, ShiinError } from "../../proto/codes.ts";

/** In proportion to the time that each takes. */
const COSTS = { command: 120, character: 1 / 16, variable: 1 / 4, path: 10, folder: 15, entry: 1, effect: 5 };
const COMMAND_BUDGET = 1_000_000;
/** Walks end after this share of a command's budget. The rest is for the files that they found. */
const WALKING_SHARE = 0.85;
/** How many commands of one action may use all of their budget. */
const COSTLY_COMMANDS = 3;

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

/** A method that answers true has made the action opaque. */
export class Budget {
  readonly #progress: Progress;
  readonly #ofCommand: number;
  /** The commands whose walks were cut short. Analysed again, they do not repeat that work. */
  readonly #exhausted = new Set<object>();
  #command: object | undefined;
  #commandStart = 0;
  #counted = 0;

  constructor(progress: Progress, ofCommand = COMMAND_BUDGET) {
    this.#progress = progress;
    this.#ofCommand = ofCommand;
  }

  get spent(): number {
    return this.#counted + this.#progress.effects.length * COSTS.effect;
  }

  /** Throws once the whole action's budget is spent. */
  spend(on: keyof typeof COSTS, count = 1): void {
    this.#counted += COSTS[on] * count;
    if (this.spent > this.#ofCommand * COSTLY_COMMANDS) throw tooLargeToExamine("its last commands are not reached");
  }

  /** Gives a command, an operation or a pattern its own budget. `command` identifies one that may come again. */
  startCommand(command?: object): void {
    this.#command = command;
    this.#commandStart = command && this.#exhausted.has(command) ? Number.NEGATIVE_INFINITY : this.spent;
  }

  mustStopWalking(): boolean {
    return this.#isCommandPast(WALKING_SHARE);
  }

  /** Whether the current command must leave out the rest of the files that a walk found. */
  mustSkipFound(): boolean {
    return this.#isCommandPast(1);
  }

  /** Whether work that repeats, and began when `start` was spent, must leave out what it can. By default that is the whole action. */
  mustHurry(start = 0): boolean {
    if (this.spent - start < this.#ofCommand * WALKING_SHARE) return false;
    this.#progress.markUnfinished("it repeats more often than could be examined");
    return true;
  }

  #isCommandPast(share: number): boolean {
    if (this.spent - this.#commandStart < this.#ofCommand * share) return false;
    if (this.#command) this.#exhausted.add(this.#command);
    this.#progress.markUnfinished("it reaches more files than could be examined");
    return true;
  }
}
