// The events that `shiin log` shows.
import { statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { AuditEvent } from "../../proto/evidence.ts";
import { type Filter, findLast, type Position, selectFrom } from "./select.ts";

const POLL_MS = 200;

export interface Tail extends Filter {
  count: number;
  /** Goes on for ever, with each event that is recorded. */
  follow?: boolean | undefined;
  /** Called for each line that is left out because it does not verify. */
  onAltered(): void;
}

/** The last `count` events that match, oldest first, in batches. Read each batch to its end before taking the next. */
export async function* tailLog(log: string, tail: Tail): AsyncGenerator<Iterable<AuditEvent>> {
  let file = statSync(log, { throwIfNoEntry: false });
  let position: Position = file ? findLast(log, tail.count, tail) : { offset: 0, skip: 0 };
  if (file) yield selectFrom(log, position, tail, tail.onAltered);
  while (tail.follow) {
    await setTimeout(POLL_MS);
    const now = statSync(log, { throwIfNoEntry: false });
    // `shiin audit repair` starts a new file.
    if (now?.ino !== file?.ino || (now?.size ?? 0) < position.offset) position = { offset: 0, skip: 0 };
    file = now;
    if (file && file.size > position.offset) yield selectFrom(log, position, tail, tail.onAltered);
  }
}
