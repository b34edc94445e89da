// The hash chain: how an event is linked to the one before it, and how a whole log is checked.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { canonicalJson, type Digest, digestOf, isRecord, sha256, ZERO_DIGEST } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { AUDIT_EVENT_SCHEMA, type AuditEvent, type EventBody, type MaintenancePayload } from "../../proto/evidence.ts";
import type { Work } from "../base/slices.ts";
import type { Head } from "../store/log-heads.ts";
import { LoggedAnswers, type Signer } from "./answers.ts";
import { LOG_START, type LogPlace, linesOf, MAX_LINE_BYTES, segmentFromEnd } from "./lines.ts";
import { firstAfter, type Segment, segmentsOf } from "./segments.ts";

export const GENESIS: Head = { seq: 0, digest: ZERO_DIGEST };

const SELF_MEMBER_LENGTH = `,"self":"${ZERO_DIGEST}"`.length;
const EVENTS_PER_STEP = 256;

/** The lines that continue a chain from `head`, in canonical form, and the head that they end with. */
export function link(head: Head, bodies: EventBody[]): { text: string; head: Head } {
  const timestamp = new Date().toISOString();
  let { seq, digest } = head;
  let text = "";
  for (const body of bodies) {
    seq += 1;
    const place = { schema: AUDIT_EVENT_SCHEMA, id: randomUUID(), timestamp, seq, prev: digest };
    // On Node 20, a spread that is followed by new members is slow.
    const hashed = canonicalJson(Object.assign({}, body, place));
    digest = sha256(hashed);
    const at = hashed.lastIndexOf(',"seq":');
    text += `${hashed.slice(0, at)},"self":"${digest}"${hashed.slice(at)}\n`;
  }
  return { text, head: { seq, digest } };
}

/** An event that the log must hold, and what says so: "the saved head", "the checkpoint". */
export interface Anchor extends Head {
  source: string;
}

export interface ChainReport {
  /** The last good event. */
  head: Head;
  /** The offset just after it in the log's current file. */
  end: number;
  /** The first bad event. */
  fault?: { seq: number; problem: string };
  /** The file ends in part of a line, as an interrupted write leaves it. */
  torn?: { bytes: number; digest: Digest };
  /** The last event is whole but has no newline. */
  unended?: true;
  /** Retention deleted the events up to this one, and the log records that it did. */
  pruned?: number;
  /** The devices whose signed answers the log holds. */
  signers?: Signer[];
}

/** Checks every event of a log. One that does not exist is empty. `onProgress` is given the last `seq` checked. */
export function* checkChain(log: string, anchors: Anchor[], onProgress?: (seq: number) => void): Work<ChainReport> {
  const start = (segmentsOf(log)[0]?.first ?? 1) > 1 ? headBeforeFirst(log) : GENESIS;
  let isPruned = false;
  const answers = new LoggedAnswers();
  const report = yield* checkLines(log, LOG_START, start, anchors, (event) => {
    if (event.seq % EVENTS_PER_STEP === 0) onProgress?.(event.seq);
    isPruned ||= start.seq > 0 && recordsPruning(event, start);
    return answers.check(event);
  });
  if (answers.signers.length > 0) report.signers = answers.signers;
  if (start.seq === 0 || report.fault) return report;
  if (isPruned) return { ...report, pruned: start.seq };
  const problem = `is missing: the oldest segment starts at event ${start.seq + 1}, and Shiin did not delete those before it`;
  return { ...report, fault: { seq: 1, problem } };
}

/** Checks the current file, and that it continues the newest segment. That is all that a writer depends on. */
export function* checkCurrentFile(log: string, anchors: Anchor[]): Work<ChainReport> {
  const segments = segmentsOf(log);
  const newest = segments.at(-1);
  if (!newest) return yield* checkChain(log, anchors);
  const last = lastEventOf(newest);
  if (last?.seq !== newest.last) {
    return { head: GENESIS, end: 0, fault: { seq: newest.last, problem: `is not at the end of ${newest.path}` } };
  }
  const start = { seq: last.seq, digest: last.self };
  return yield* checkLines(log, { file: firstAfter(segments), offset: 0 }, start, anchors);
}

/** `onEvent` gives what else is wrong with an event, if anything. */
function* checkLines(
  log: string,
  from: LogPlace,
  start: Head,
  anchors: Anchor[],
  onEvent?: (event: AuditEvent) => string | undefined,
): Work<ChainReport> {
  const report: ChainReport = { head: start, end: 0 };
  const current = firstAfter(segmentsOf(log));
  const faulty = (problem: string, seq = report.head.seq + 1) => ({ ...report, fault: { seq, problem } });
  const rewritten = ({ seq, digest }: Head) => {
    const anchor = anchors.find((each) => each.seq === seq && seq > 0 && each.digest !== digest);
    return (
      anchor && faulty(`is not the one that ${anchor.source} records: it, or an event before it, was rewritten`, seq)
    );
  };
  const atStart = rewritten(start);
  if (atStart) return atStart;
  for (const { bytes, file, end, ended, damage } of linesOf(log, from)) {
    if (damage) return faulty(`cannot be read: ${damage}`);
    if (bytes.length >= MAX_LINE_BYTES) return faulty("is longer than any event");
    const event = follow(report.head, bytes);
    if (event === NOT_JSON && !ended && file >= current) {
      report.torn = { bytes: bytes.length, digest: sha256(bytes) };
      break;
    }
    if (typeof event === "string") return faulty(event);
    const head = { seq: event.seq, digest: event.self };
    const contradicted = rewritten(head);
    if (contradicted) return contradicted;
    const problem = onEvent?.(event);
    if (problem) return faulty(problem);
    report.head = head;
    if (file >= current) report.end = end;
    if (file >= current && !ended) report.unended = true;
    if (event.seq % EVENTS_PER_STEP === 0) yield;
  }
  const beyond = anchors.find((anchor) => anchor.seq > report.head.seq);
  if (!beyond) return report;
  return faulty(
    `is missing: the log was ${existsSync(log) ? "cut short" : "removed"}, and ${beyond.source} is at event ${beyond.seq}`,
  );
}

/** What the log's first line claims to follow. */
function headBeforeFirst(log: string): Head {
  for (const { bytes, file } of linesOf(log)) {
    const event = readEvent(bytes);
    return { seq: file - 1, digest: typeof event === "string" ? ZERO_DIGEST : event.prev };
  }
  return GENESIS;
}

/** The note is written before the files are deleted, so a crash may have left some that it names. */
export function recordsPruning({ kind, request_id, payload }: AuditEvent, deleted: Head): boolean {
  if (kind !== "request.received" || request_id !== undefined || payload.action_type !== "shiin.audit.prune")
    return false;
  const { last_seq, last_head } = payload as MaintenancePayload;
  return Number(last_seq) > deleted.seq || (last_seq === deleted.seq && last_head === deleted.digest);
}

export function lastEventOf(segment: Segment): AuditEvent | undefined {
  for (const { bytes } of segmentFromEnd(segment)) {
    const event = readEvent(bytes);
    return typeof event === "string" ? undefined : event;
  }
  return undefined;
}

const NOT_JSON = "is not valid JSON";

/** The event on this line if it follows `head`, or what is wrong with it. */
function follow(head: Head, line: Buffer): AuditEvent | string {
  const event = readEvent(line);
  if (typeof event === "string") return event;
  if (event.seq !== head.seq + 1) {
    return `is out of place: its line holds event ${Number(event.seq)}, so events were removed, repeated or reordered`;
  }
  if (event.prev !== head.digest) return "does not link to the event before it: one of the two was replaced";
  return event;
}

/** The event on a line, if it matches its own digest. Otherwise, what is wrong with it. */
export function readEvent(bytes: Buffer): AuditEvent | string {
  const line = bytes.toString();
  try {
    // `trim` also takes off a byte-order mark.
    const event: unknown = JSON.parse(line.trim());
    if (!isRecord(event) || event.schema !== AUDIT_EVENT_SCHEMA || !isRecord(event.payload)) {
      return `is not a ${AUDIT_EVENT_SCHEMA} event`;
    }
    if (isUtf8(bytes) && hashesToSelf(event, line)) return event as unknown as AuditEvent;
    return "was altered: its contents do not match its digest";
  } catch {
    return NOT_JSON;
  }
}

function hashesToSelf(event: Record<string, unknown>, line: string): boolean {
  // A canonical line is the hashed text with one more member, so it need not be serialized again.
  const at = line.lastIndexOf(',"self":"');
  if (sha256(line.slice(0, at) + line.slice(at + SELF_MEMBER_LENGTH)) === event.self) return true;
  // Other key orders and spacing mean the same. A repeated key does not: readers disagree on which one counts.
  const compact = line.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1");
  return compact === JSON.stringify(event) && digestOf({ ...event, self: undefined }) === event.self;
}

export function brokenLog(path: string, fault: { seq: number; problem: string }): ShiinError {
  return new ShiinError(Code.logBroken, `The audit log ${path} is broken: event ${fault.seq} ${fault.problem}.`, {
    remedy: "Run `shiin audit repair` in the project. It keeps this file whole and starts a new log.",
  });
}
