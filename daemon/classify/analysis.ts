import type { Disk } from "../base/disk.ts";
import type { Places } from "../engine/action.ts";
import type { TellingNames } from "../engine/patterns/telling.ts";
import { Budget } from "./budget.ts";
import { Collector } from "./collector.ts";
import { View } from "./files/view.ts";
import type { GitReader } from "./git/reader.ts";

export type PathUse = "read" | "delete";

/** The state of one classification: the disk as the action may change it, what was found, and the budget left. */
export class Analysis {
  readonly collector = new Collector();
  /** Words that a search printed, so that their effects are marked `swept` rather than named. */
  readonly sweptWords = new Set<string>();
  /** The action is to run in the sandbox. What a sweep reads there is not listed, because it meets the masks. */
  isConfined = false;
  /** With these, the sweeps that can be are skimmed. Without, each of their files is an effect. */
  tellingNames: ((use: PathUse) => TellingNames) | undefined;
  /** Over all of the action's skims. */
  readonly skimmed = { entries: 0, reported: 0 };
  readonly places: Places;
  readonly view: View;
  readonly git: GitReader;
  readonly budget: Budget;

  constructor(places: Places, disk: Disk, git: GitReader, budget?: number) {
    this.places = places;
    this.view = new View(disk);
    this.git = git;
    this.budget = new Budget(this.collector, budget);
  }
}
