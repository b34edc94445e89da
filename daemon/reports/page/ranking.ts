const MAX_KEYS = 20_000;

export interface Ranked {
  name: string;
  /** One for each series. */
  counts: number[];
  total: number;
}

/** Counts by name, in a few series. Past `MAX_KEYS` names it forgets the rarer half, so its memory is bounded. */
export class Ranking {
  /** Exact, whatever has been forgotten. */
  readonly totals: number[];
  #rows = new Map<string, Ranked>();

  constructor(readonly series = 1) {
    this.totals = Array(series).fill(0);
  }

  add(name: string, series = 0): void {
    let row = this.#rows.get(name);
    if (!row) {
      if (this.#rows.size === MAX_KEYS) this.#rows = new Map(this.top(MAX_KEYS / 2).map((each) => [each.name, each]));
      row = { name, counts: Array(this.series).fill(0), total: 0 };
      this.#rows.set(name, row);
    }
    row.counts[series] = (row.counts[series] ?? 0) + 1;
    row.total++;
    this.totals[series] = (this.totals[series] ?? 0) + 1;
  }

  get size(): number {
    return this.#rows.size;
  }

  get total(): number {
    return this.totals.reduce((sum, count) => sum + count, 0);
  }

  top(count: number): Ranked[] {
    return [...this.#rows.values()].sort((a, b) => b.total - a.total).slice(0, count);
  }
}
