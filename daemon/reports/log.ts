// The events that `shiin log` shows.
import { statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { AuditEvent } from "../../proto/evidence.ts";
import { logIdOf } from "../audit/cursors.ts";
import { LOG_START } from "../audit/lines.ts";
import { stampOf } from "../base/files.ts";
import { type Filter, findLast, groupsFrom, linesTakenBy, type Position } from "./select.ts";

const POLL_MS = 200;

export interface Tail extends Filter {
  count: number;
  /** Goes on for ever, with each event that is recorded. */
  follow?: boolean | undefined;
  /** Called for each line that is left out because it does not verify. */
  onAltered(): void;
}

/** Events that were written together, and their log. */
export interface EventGroup {
  log: string;
  events: AuditEvent[];
}

interface Followed {
  position: Position;
  id: string | undefined;
  stamp: string | undefined;
}

/**
 * The last `count` events that match, oldest first, in batches. Read each batch to its end before taking the next.
 * `logs` is asked again while following, so that a new project shows.
 */
export async function* tailLogs(logs: () => string[], tail: Tail): AsyncGenerator<Iterable<EventGroup>> {
  const followed = new Map<string, Followed>();
  for (const log of logs()) {
    followed.set(log, { stamp: stampOf(log), id: logIdOf(log), position: findLast(log, tail.count, tail) });
  }
  const first = inTimeOrder([...followed], tail);
  yield followed.size > 1 && Number.isFinite(tail.count) ? lastOf([...first], tail) : first;
  while (tail.follow) {
    await setTimeout(POLL_MS);
    const changed: [string, Followed][] = [];
    for (const log of logs()) {
      const [before, stamp] = [followed.get(log), stampOf(log)];
      if (stamp === undefined || stamp === before?.stamp || !statSync(log, { throwIfNoEntry: false })?.isFile())
        continue;
      const id = logIdOf(log);
      // `shiin audit repair` starts a new log, and renaming a project moves one.
      const position = [...followed.values()].find((each) => each.id === id)?.position ?? { ...LOG_START, skip: 0 };
      followed.set(log, { stamp, id, position });
      changed.push([log, { stamp, id, position }]);
    }
    if (changed.length > 0) yield inTimeOrder(changed, tail);
  }
}

/** Each log keeps its own order. */
function* inTimeOrder(logs: [string, Followed][], tail: Tail): Generator<EventGroup> {
  const readers = logs.map(([log, { position }]) => {
    const groups = groupsFrom(log, position, tail, tail.onAltered);
    return { log, groups, next: groups.next().value };
  });
  const timeOf = ({ next }: (typeof readers)[number]) => next?.[0]?.timestamp ?? "~";
  for (;;) {
    const earliest = readers.reduce((a, b) => (a && timeOf(a) <= timeOf(b) ? a : b), readers[0]);
    if (!earliest?.next) return;
    yield { log: earliest.log, events: earliest.next };
    earliest.next = earliest.groups.next().value;
  }
}

function lastOf(groups: EventGroup[], tail: Tail): EventGroup[] {
  const kept: EventGroup[] = [];
  let wanted = tail.count;
  for (const { log, events } of groups.reverse()) {
    if (wanted <= 0) break;
    const size = linesTakenBy(events, tail);
    kept.push({ log, events: events.slice(Math.max(0, size - wanted)) });
    wanted -= size;
  }
  return kept.reverse();
}
