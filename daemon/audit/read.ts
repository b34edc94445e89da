// Reads a log's events without checking how they link. A line that was altered is skipped: `shiin verify` reports it.
import type { AuditEvent, DecisionBody, RequestBody } from "../../proto/evidence.ts";
import { readEvent } from "./chain.ts";
import { type Line, linesFromEnd, linesOf } from "./lines.ts";

/** A decision and the request that it answered. */
export interface LoggedDecision {
  request: AuditEvent<RequestBody>;
  decision: AuditEvent<DecisionBody>;
}

export function parseEvent({ bytes }: Line): AuditEvent | undefined {
  const event = readEvent(bytes);
  return typeof event === "string" ? undefined : event;
}

/** Oldest first. A log that does not exist is empty. */
export function readEvents(log: string): Generator<AuditEvent> {
  return eventsIn(linesOf(log));
}

/** Newest first, reading only as far as it is consumed. */
export function readEventsFromEnd(log: string): Generator<AuditEvent> {
  return eventsIn(linesFromEnd(log));
}

/** Newest first, back to `since`. */
export function* readDecisions(log: string, since?: Date): Generator<LoggedDecision> {
  const earliest = since?.toISOString() ?? "";
  let later: AuditEvent | undefined;
  for (const event of readEventsFromEnd(log)) {
    if (event.timestamp < earliest) return;
    if (isRequest(event) && later?.kind === "decision.made" && later.request_id === event.request_id) {
      yield { request: event, decision: later };
    }
    later = event;
  }
}

/** An agent's request, as opposed to Shiin's note of its own maintenance. */
export function isRequest(event: AuditEvent): event is AuditEvent<RequestBody> {
  return event.kind === "request.received" && event.request_id !== undefined;
}

function* eventsIn(lines: Iterable<Line>): Generator<AuditEvent> {
  for (const line of lines) {
    const event = parseEvent(line);
    if (event) yield event;
  }
}
