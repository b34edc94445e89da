// Whose turn it is to use an index. What a commit holds is checked before git reads it, so no other call may change
// the index in between. A call gives up its turn while it waits for a program of the project's, which may call git.
import { setTimeout } from "node:timers/promises";
import { DoorRefusal } from "../answers.ts";

export interface Turn {
  gitDir: string;
  /** No other call may have a turn beside this one. */
  isSole: boolean;
}

const PATIENCE_MS = 20_000;
const RETRY_MS = 5;

export class IndexTurns {
  readonly #taken = new Set<Turn>();

  async take(turn: Turn): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    const isInTheWay = (other: Turn) => other !== turn && other.gitDir === turn.gitDir && (other.isSole || turn.isSole);
    while ([...this.#taken].some(isInTheWay)) {
      if (performance.now() > deadline)
        throw new DoorRefusal("git stopped, because another git command is still using the index. Run it again.");
      await setTimeout(RETRY_MS);
    }
    this.#taken.add(turn);
  }

  giveUp(turn: Turn): void {
    this.#taken.delete(turn);
  }
}
