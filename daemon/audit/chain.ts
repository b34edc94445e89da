// The hash chain: how an event is linked to the one before it, and how a whole log is checked.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { canonicalJson, type Digest, digestOf, isRecord, sha256, ZERO_DIGEST } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { AUDIT_EVENT_SCHEMA, type AuditEvent, type EventBody } from "../../proto/evidence.ts";
import type { Work } from "../base/slices.ts";
import type { Head } from "../store/log-heads.ts";
import { linesOf, MAX_LINE_BYTES } from "./lines.ts";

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
  /** The offset just after it. */
  end: number;
  /** The first bad event. Its `seq` is also its line number. */
  fault?: { seq: number; problem: string };
  /** The file ends in part of a line, as an interrupted write leaves it. */
  torn?: { bytes: number; digest: Digest };
  /** The last event is whole but has no newline. */
  unended?: true;
}

/** Checks every event of a log. One that does not exist is empty. `onProgress` is given the bytes read so far. */
export function* checkChain(path: string, anchors: Anchor[], onProgress?: (bytes: number) => void): Work<ChainReport> {
  const report: ChainReport = { head: GENESIS, end: 0 };
  const exists = existsSync(path);
  for (const { bytes, end, ended } of exists ? linesOf(path) : []) {
    const seq = report.head.seq + 1;
    if (bytes.length >= MAX_LINE_BYTES) return { ...report, fault: { seq, problem: "is longer than any event" } };
    const next = follow(report.head, bytes);
    if (next === NOT_JSON && !ended) {
      report.torn = { bytes: bytes.length, digest: sha256(bytes) };
      break;
    }
    if (typeof next === "string") return { ...report, fault: { seq, problem: next } };
    for (const anchor of anchors) {
      if (anchor.seq !== seq || anchor.digest === next.digest) continue;
      const problem = `is not the one that ${anchor.source} records: it, or an event before it, was rewritten`;
      return { ...report, fault: { seq, problem } };
    }
    report.head = next;
    report.end = end;
    if (!ended) report.unended = true;
    if (seq % EVENTS_PER_STEP === 0) {
      onProgress?.(end);
      yield;
    }
  }
  const beyond = anchors.find((anchor) => anchor.seq > report.head.seq);
  if (!beyond) return report;
  const problem = `is missing: the log was ${exists ? "cut short" : "removed"}, and ${beyond.source} is at event ${beyond.seq}`;
  return { ...report, fault: { seq: report.head.seq + 1, problem } };
}

const NOT_JSON = "is not valid JSON";

/** The head after this line, or what is wrong with it. */
function follow(head: Head, line: Buffer): Head | string {
  const event = readEvent(line);
  if (typeof event === "string") return event;
  if (event.seq !== head.seq + 1) {
    return `is out of place: its line holds event ${Number(event.seq)}, so events were removed, repeated or reordered`;
  }
  if (event.prev !== head.digest) return "does not link to the event before it: one of the two was replaced";
  return { seq: event.seq, digest: event.self };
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
