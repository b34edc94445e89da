// Puts the chains of many logs together again from events that come in any order, any number of times.
import { type Digest, ZERO_DIGEST } from "../../../proto/canonical.ts";
import type { AuditEvent, Checkpoint, MaintenancePayload } from "../../../proto/evidence.ts";
import { DigestSet } from "./digest-set.ts";
import type { LogOrigin } from "./records.ts";

export interface ChainFault {
  /** late: the log's first events are absent. gap: some after those are. fork: two events claim one place. */
  kind: "late" | "gap" | "fork";
  origin: LogOrigin;
  /** The first event concerned, where it can be told, and the last. */
  from: number | undefined;
  to: number;
}

/** The first or last event of an unbroken run. */
interface Edge {
  seq: number;
  origin: LogOrigin;
}

/** It keeps each event's digest, and the two edges of each unbroken run. */
export class Chains {
  events = 0;
  repeats = 0;
  readonly #seen = new DigestSet();
  /** By the digest of the event before, which has not come. */
  readonly #starts = new Map<Digest, Edge>();
  /** By its own digest. The event after it has not come. */
  readonly #ends = new Map<Digest, Edge>();
  readonly #origins = new Map<string, LogOrigin>();
  /** The logs whose first event has come. */
  readonly #rooted = new Set<LogOrigin>();
  /** The last events that retention deleted on their machines. */
  readonly #pruned = new Set<unknown>();
  readonly #forks = new Map<LogOrigin, ChainFault>();

  /** Its log's origin, which is one object for each log that has an id. Undefined for an event that came before. */
  add(event: AuditEvent, stated: LogOrigin): LogOrigin | undefined {
    const { seq, prev, self, payload } = event;
    if (!this.#seen.add(self)) return void this.repeats++;
    this.events++;
    const [before, after] = [this.#ends.get(prev), this.#starts.get(self)];
    const origin = stated.log ? this.originOf(stated) : (before?.origin ?? after?.origin ?? { ...stated });
    if ("workspace" in payload && typeof payload.workspace === "string") origin.project ??= payload.workspace;
    if ((payload as MaintenancePayload).action_type === "shiin.audit.prune") {
      this.#pruned.add((payload as MaintenancePayload).last_head);
    }

    if (prev === ZERO_DIGEST) {
      if (seq !== 1 || this.#rooted.has(origin)) this.#fork(origin, seq);
      this.#rooted.add(origin);
    } else if (before) {
      this.#ends.delete(prev);
      if (before.seq !== seq - 1) this.#fork(origin, seq);
    } else if (this.#seen.has(prev) || this.#starts.has(prev)) this.#fork(origin, seq);
    else this.#starts.set(prev, { seq, origin });

    if (!after) this.#ends.set(self, { seq, origin });
    else if (this.#starts.delete(self) && after.seq !== seq + 1) this.#fork(origin, after.seq);
    return origin;
  }

  originOf(stated: LogOrigin): LogOrigin {
    if (stated.log === undefined) return stated;
    const origin = this.#origins.get(stated.log) ?? { ...stated };
    this.#origins.set(stated.log, origin);
    return origin;
  }

  holds(digest: Digest): boolean {
    return digest === ZERO_DIGEST || this.#seen.has(digest);
  }

  /** Runs of events that name no log count as one log each. */
  get logs(): number {
    return new Set([...this.#ends.values()].map(({ origin }) => origin)).size;
  }

  /** Call it once every event has been added. A checkpoint shows what is missing from a log's end. */
  faults(checkpoints: { checkpoint: Checkpoint; origin: LogOrigin }[]): ChainFault[] {
    // Events that name no log are taken together. Where they are of several, a gap's beginning cannot be told.
    const keyOf = (origin: LogOrigin) => (origin.log === undefined ? undefined : origin);
    const unnamedLogs = [...this.#rooted].filter((origin) => !keyOf(origin)).length;
    const endsOf = new Map<LogOrigin | undefined, number[]>();
    for (const { seq, origin } of this.#ends.values()) {
      const ends = endsOf.get(keyOf(origin)) ?? [];
      endsOf.set(keyOf(origin), ends);
      ends.push(seq);
    }
    for (const ends of endsOf.values()) ends.sort((a, b) => a - b);

    const absent = new Map([...this.#starts].map(([digest, { seq, origin }]) => [digest, { seq: seq - 1, origin }]));
    for (const { checkpoint, origin } of checkpoints) {
      if (!this.holds(checkpoint.head)) absent.set(checkpoint.head, { seq: checkpoint.seq, origin });
    }
    const begun = new Set(this.#rooted);
    const faults = [...this.#forks.values()];
    for (const [digest, { seq: to, origin }] of [...absent].sort(([, a], [, b]) => a.seq - b.seq)) {
      if (this.#pruned.has(digest)) continue;
      const end = lastUpTo(endsOf.get(keyOf(origin)) ?? [], to);
      const isTold = keyOf(origin) !== undefined || unnamedLogs <= 1;
      if (end === undefined && !begun.has(origin)) faults.push({ kind: "late", origin, from: 1, to });
      else if (end === undefined || (isTold && end === to)) faults.push({ kind: "fork", origin, from: to, to });
      else faults.push({ kind: "gap", origin, from: isTold ? end + 1 : undefined, to });
      begun.add(origin);
    }
    return faults;
  }

  #fork(origin: LogOrigin, seq: number): void {
    if (!this.#forks.has(origin)) this.#forks.set(origin, { kind: "fork", origin, from: seq, to: seq });
  }
}

function lastUpTo(sorted: number[], limit: number): number | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return sorted[low - 1];
}
