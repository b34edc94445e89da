// Picks events out of a log. A filter keeps or drops a decision whole: its request, its answer and its transitions.
import type { DecisionValue } from "../../proto/action.ts";
import type { AuditEvent } from "../../proto/evidence.ts";
import { LOG_START, type LogPlace, linesFromEnd, linesOf, placeOf } from "../audit/lines.ts";
import { isRequest, parseEvent } from "../audit/read.ts";

export interface Filter {
  since?: Date;
  until?: Date;
  agent?: string;
  session?: string;
  task?: string;
  decision?: DecisionValue[];
  /** An action's events count as one, and what it changed is left out. */
  byAction?: boolean;
}

/** Where to read a log from: a group's place, and how many of its events to leave out. */
export interface Position extends LogPlace {
  skip: number;
}

/** The position of the last `count` events that pass. It reads no further back than that, or than `filter.since`. */
export function findLast(log: string, count: number, filter: Filter): Position {
  const earliest = filter.since?.toISOString() ?? "";
  let position: Position | undefined;
  let group: AuditEvent[] = [];
  let groupStart = LOG_START;
  let wanted = count;
  const closeGroup = () => {
    if (passes(group, filter) && wanted > 0) {
      const size = linesTakenBy(group, filter);
      position = { ...groupStart, skip: Math.max(0, size - wanted) };
      wanted -= size;
    }
    group = [];
  };
  for (const line of linesFromEnd(log)) {
    position ??= { file: line.file, offset: line.end, skip: 0 };
    const event = parseEvent(line);
    if (!event) continue;
    if (group[0] && !belongTogether(event, group[0])) closeGroup();
    if (wanted <= 0 || event.timestamp < earliest) break;
    group.unshift(event);
    groupStart = placeOf(line);
  }
  closeGroup();
  return position ?? { ...LOG_START, skip: 0 };
}

/** How many a group counts for. */
export function linesTakenBy(group: AuditEvent[], { byAction }: Filter): number {
  return byAction && group.some(isRequest) ? 1 : group.length;
}

/** The groups that pass, from `position` to the end of the log. It moves `position` past what it has read. */
export function* groupsFrom(
  log: string,
  position: Position,
  filter: Filter,
  onAltered?: () => void,
): Generator<AuditEvent[], undefined> {
  let group: AuditEvent[] = [];
  function* closeGroup() {
    if (group.length > 0 && passes(group, filter)) {
      yield group.slice(position.skip);
      position.skip = 0;
    }
    group = [];
  }
  for (const line of linesOf(log, { ...position })) {
    if (line.damage) onAltered?.();
    if (!line.ended) continue;
    position.file = line.file;
    position.offset = line.end;
    const event = parseEvent(line);
    if (!event) {
      onAltered?.();
      continue;
    }
    const last = group.at(-1);
    if (last && !belongTogether(last, event)) yield* closeGroup();
    group.push(event);
  }
  yield* closeGroup();
}

/** One decision's events are written together, and so share a time. */
function belongTogether(earlier: AuditEvent, later: AuditEvent): boolean {
  return (
    later.kind !== "request.received" &&
    later.request_id === earlier.request_id &&
    later.timestamp === earlier.timestamp
  );
}

function passes([first, second]: AuditEvent[], filter: Filter): boolean {
  const { since, until, agent, session, task, decision, byAction } = filter;
  if (!first || (byAction && first.kind === "files.changed" && !second)) return false;
  const time = Date.parse(first.timestamp);
  if ((since && time < since.getTime()) || (until && time > until.getTime())) return false;
  const request = isRequest(first) ? first.payload : undefined;
  return (
    (agent === undefined || request?.agent.id === agent) &&
    (session === undefined || request?.session === session) &&
    (task === undefined || ("task" in first.payload && String(first.payload.task ?? "").startsWith(task))) &&
    (decision === undefined || (second?.kind === "decision.made" && decision.includes(second.decision)))
  );
}
