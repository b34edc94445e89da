import type { Disk } from "../base/disk.ts";
import type { Places } from "../engine/action.ts";
import { View } from "./files/view.ts";
import { Findings } from "./findings.ts";

/** Walks end after this share of the time, which leaves the rest of the line a chance to show what it names. */
const WALKING_SHARE = 0.85;

/** One classification under way. */
export class Inquiry {
  readonly findings = new Findings();
  /** Words that a search printed, so that reading them is a sweep. */
  readonly sweptWords = new Set<string>();
  readonly places: Places;
  readonly view: View;
  readonly deadline: number;
  readonly #walkDeadline: number;

  constructor(places: Places, disk: Disk, budgetMs: number) {
    this.places = places;
    this.view = new View(disk);
    this.deadline = performance.now() + budgetMs;
    this.#walkDeadline = this.deadline - budgetMs * (1 - WALKING_SHARE);
  }

  /** Whether a walk must end here. If so, the action has become opaque. */
  mustStopWalking(): boolean {
    if (!this.findings.isFull && performance.now() < this.#walkDeadline) return false;
    this.findings.giveUp("it reaches more files than could be examined");
    return true;
  }
}
