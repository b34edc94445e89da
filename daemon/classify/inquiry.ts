import type { Disk } from "../base/disk.ts";
import type { Places } from "../engine/action.ts";
import { Budget } from "./budget.ts";
import { View } from "./files/view.ts";
import { Findings } from "./findings.ts";

/** One classification under way. */
export class Inquiry {
  readonly findings = new Findings();
  /** Words that a search printed, so that reading them is a sweep. */
  readonly sweptWords = new Set<string>();
  readonly places: Places;
  readonly view: View;
  readonly budget: Budget;

  constructor(places: Places, disk: Disk, budgetMs: number) {
    this.places = places;
    this.view = new View(disk);
    this.budget = new Budget(this.findings, budgetMs);
  }
}
