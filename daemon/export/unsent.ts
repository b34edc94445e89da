// Reads what a destination has not had of one log.
import { existsSync } from "node:fs";
import type { AuditEvent, Checkpoint, Envelope, RequestBody } from "../../proto/evidence.ts";
import type { Mark } from "../audit/cursors.ts";
import { LOG_START, type LogPlace, linesFromEnd, linesOf, placeOf } from "../audit/lines.ts";
import { isRequest, parseEvent } from "../audit/read.ts";
import { readText } from "../base/files.ts";
import type { Outgoing } from "./sender.ts";

const MAX_BATCH_BYTES = 1024 * 1024;

export interface Unsent extends Outgoing {
  mark: Mark;
}

/** Where the log ends now. Lines after that may not be on the disk yet, and so may never have happened. */
export function endOfLog(log: string): LogPlace {
  for (const { file, end } of linesFromEnd(log)) return { file, offset: end };
  return LOG_START;
}

/** The events after `sent` and before `end`. A line that was altered is left out, and so shows as a gap. */
export function* unsentBatches(log: string, sent: Mark | undefined, end: LogPlace, maxEvents: () => number) {
  let batch: Unsent[] = [];
  let bytes = 0;
  let request: AuditEvent<RequestBody> | undefined;
  for (const line of linesOf(log, placeAfter(log, sent, end))) {
    if (line.file > end.file || (line.file === end.file && line.end > end.offset)) break;
    const event = line.ended ? parseEvent(line) : undefined;
    if (!event) continue;
    if (isRequest(event)) request = event;
    // A request stays with its decision, which takes some of its attributes from it.
    if (batch.length >= maxEvents() || (bytes >= MAX_BATCH_BYTES && event.kind !== "decision.made")) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    const { id, seq, kind, timestamp, self: digest } = event;
    const own = request?.request_id === event.request_id ? request?.payload : undefined;
    const mark = { seq, digest, ...placeOf(line) };
    batch.push({ id, seq, kind, timestamp, text: line.bytes.toString().trim(), event, request: own, mark });
    bytes += line.bytes.length;
  }
  if (batch.length > 0) yield batch;
}

/** If the event is no longer where it was, as after a backup was restored, its whole file is sent again. */
function placeAfter(log: string, sent: Mark | undefined, end: LogPlace): LogPlace {
  if (!sent) return LOG_START;
  for (const line of linesOf(log, sent)) {
    if (parseEvent(line)?.self === sent.digest) return { file: line.file, offset: line.end };
    break;
  }
  return { file: Math.min(sent.file, end.file), offset: 0 };
}

/** The last event from before `time`. */
export function markBefore(log: string, time: Date): Mark | undefined {
  const earliest = time.toISOString();
  for (const line of linesFromEnd(log)) {
    const event = parseEvent(line);
    if (event && event.timestamp < earliest) return { seq: event.seq, digest: event.self, ...placeOf(line) };
  }
  return undefined;
}

/** Its signature is for the reader to check. Undefined when there is none, or the file holds something else. */
export function readCheckpoint(file: string, logId: string): Outgoing | undefined {
  if (!existsSync(file)) return undefined;
  try {
    const { payloadType, payload, signatures }: Envelope = JSON.parse(readText(file));
    const { seq, signed_at }: Checkpoint = JSON.parse(Buffer.from(payload, "base64").toString());
    if (!Number.isSafeInteger(seq)) return undefined;
    const text = JSON.stringify({ payloadType, payload, signatures });
    return { id: `${logId}.checkpoint.${seq}`, seq, kind: "checkpoint", timestamp: signed_at, text };
  } catch {
    return undefined;
  }
}
