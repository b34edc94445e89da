// Finds events and checkpoints in a line of whatever a log store gave back: a line of a log, a syslog message, or JSON
// with either inside it, as OTLP's is.
import { isRecord } from "../../../proto/canonical.ts";
import { AUDIT_EVENT_SCHEMA, type AuditEvent, PAYLOAD_TYPES } from "../../../proto/evidence.ts";
import { readEvent } from "../../audit/chain.ts";
import { SyslogParts, withoutAsciiEscapes } from "../../audit/syslog-text.ts";

/** Where a record says that it is from. Nothing vouches for it. */
export interface LogOrigin {
  log?: string;
  machine?: string;
  project?: string;
}

export interface RecordReader {
  onEvent(event: AuditEvent, origin: LogOrigin): void;
  onCheckpoint(envelope: unknown, origin: LogOrigin): void;
  /** An event that does not match its digest, or that was cut short. */
  onAltered(): void;
}

const MAX_DEPTH = 32;
const BRACE = 0x7b;
const EVENT_START = /^\{"(id|decision)":/;
const OURS = /shiin\.audit-event|vnd\.shiin\.checkpoint|shiin-part /;
/** The host and tag as RFC 5424 has them, or as rsyslog and syslog-ng write them to a file. */
const SYSLOG_HEADER = /(?:^|\s)(\S{1,255}) shiin[[ ]([\da-f]{8}-[\da-f-]{27})\b/;
const HEADER_LENGTH = 600;
/** Stores flatten and rename attributes, as in `resource.shiin.log.id` and `host_name`. */
const HINTS: [keyof LogOrigin, RegExp][] = [
  ["log", /(^|\W)(shiin[._]log[._]id|proc_?id)$/],
  ["machine", /(^|\W)host[._]?name$/],
  ["project", /(^|\W)shiin[._]project$/],
];

export class RecordFinder {
  readonly #parts = new SyslogParts();

  constructor(readonly reader: RecordReader) {}

  line(bytes: Buffer, origin: LogOrigin): void {
    if (this.#readQuickly(bytes, origin)) return;
    const text = bytes.toString();
    if (OURS.test(text)) this.#text(text.trim(), origin, 0);
  }

  /** Most lines end in an event just as its log has it. Those are read without being searched or copied. */
  #readQuickly(bytes: Buffer, origin: LogOrigin): boolean {
    const brace = bytes.indexOf(BRACE);
    if (brace < 0 || brace > HEADER_LENGTH || !EVENT_START.test(bytes.toString("latin1", brace, brace + 12)))
      return false;
    const event = readEvent(bytes.subarray(brace));
    if (typeof event === "string") return false;
    this.reader.onEvent(event, brace === 0 ? origin : withHeader(origin, bytes.toString("latin1", 0, brace)));
    return true;
  }

  #text(text: string, origin: LogOrigin, depth: number): void {
    if (text.startsWith("{") || /^\[\s*\{/.test(text)) this.#json(text, origin, depth);
    else this.#message(text, origin, depth);
  }

  #message(text: string, origin: LogOrigin, depth: number): void {
    const [brace, part] = [text.indexOf("{"), text.indexOf("shiin-part ")];
    const isPart = part >= 0 && (brace < 0 || part < brace);
    const json = isPart
      ? this.#parts.add(text.slice(part))
      : brace >= 0 && text.slice(brace, text.lastIndexOf("}") + 1);
    if (json) this.#json(json, withHeader(origin, text.slice(0, HEADER_LENGTH)), depth);
  }

  #json(text: string, origin: LogOrigin, depth: number): void {
    const couldBeEvent = text.includes(`"schema":"${AUDIT_EVENT_SCHEMA}"`);
    const event = couldBeEvent && readEvent(Buffer.from(text.includes("\\u") ? withoutAsciiEscapes(text) : text));
    const value = typeof event === "object" ? event : parsed(text);
    if (typeof event === "object") this.reader.onEvent(event, origin);
    // Parsing again would hide a repeated key.
    else if (value === undefined || (couldBeEvent && isEvent(value))) this.reader.onAltered();
    else this.#search(value, origin, depth);
  }

  /** Each resource of an OTLP batch, and each row of a list, has an origin of its own. */
  #search(value: unknown, origin: LogOrigin, depth: number): void {
    for (const unit of isRecord(value) && Array.isArray(value.resourceLogs) ? value.resourceLogs : [value].flat()) {
      const found: unknown[] = [];
      const hinted = { ...origin };
      gather(unit, "", found, hinted, depth);
      for (const each of found) {
        if (typeof each === "string") this.#text(each.trim(), hinted, depth + 1);
        else if (isEvent(each)) this.#json(JSON.stringify(each), hinted, depth + 1);
        else this.reader.onCheckpoint(each, hinted);
      }
    }
  }
}

function withHeader(origin: LogOrigin, header: string): LogOrigin {
  const [, machine, log] = SYSLOG_HEADER.exec(header) ?? [];
  return log ? { project: origin.project, machine, log } : origin;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isEvent(value: unknown): boolean {
  return isRecord(value) && value.schema === AUDIT_EVENT_SCHEMA;
}

/** Collects the events, checkpoints and texts that may hold one, and notes in `origin` what the rest says of them. */
function gather(value: unknown, name: string, found: unknown[], origin: LogOrigin, depth: number): void {
  if (depth > MAX_DEPTH) return;
  if (typeof value === "string") {
    if (OURS.test(value)) found.push(value);
    else for (const [field, pattern] of HINTS) if (pattern.test(name)) origin[field] = value;
  } else if (typeof value !== "object" || value === null) {
    return;
  } else if (isEvent(value) || (isRecord(value) && value.payloadType === PAYLOAD_TYPES.checkpoint)) {
    found.push(value);
  } else if (isRecord(value) && typeof value.key === "string" && isRecord(value.value)) {
    gather(value.value.stringValue, value.key, found, origin, depth + 1);
  } else {
    for (const [key, inner] of Object.entries(value)) gather(inner, `${name}.${key}`, found, origin, depth + 1);
  }
}
