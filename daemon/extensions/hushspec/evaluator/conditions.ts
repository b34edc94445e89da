// `when` conditions. They have three values, and only false switches a block off.
import { isRecord } from "../../../../proto/canonical.ts";
import type { HushSpecContext } from "../../../../proto/hushspec.ts";
import { memoized } from "./matching.ts";
import {
  arrayOf,
  checked,
  integer,
  mapOf,
  object,
  oneOf,
  required,
  type Shape,
  string,
  textLike,
  withDefault,
} from "./shape.ts";

/** Undefined when the context does not say. */
type Truth = boolean | undefined;

const MAX_NESTING = 8;
const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const OFFSET = /^([+-])([01]\d|2[0-3])(?::([0-5]\d))?$/;
const RFC_3339 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/i;

const clockTime = textLike(/^([01]\d|2[0-3]):[0-5]\d$/, 'a time such as "09:30"');
const identifier = textLike(/^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$/, "a lowercase name such as `tool_calls`");
const timeWindow = object({
  start: required(clockTime),
  end: required(clockTime),
  timezone: withDefault(
    checked(string, (zone) => !isZone(zone) && "must be an IANA time zone, or an offset such as +05:30"),
    "UTC",
  ),
  days: arrayOf(textLike(new RegExp(`^(${DAYS.join("|")})$`, "i"), `one of ${DAYS.join(", ")}`)),
});
const rate = object({
  counter: required(identifier),
  threshold: required(integer(0)),
  comparison: required(oneOf("gte", "lt")),
});

type TimeWindow = ReturnType<typeof timeWindow>;

export interface Condition {
  time_window?: TimeWindow;
  context?: Record<string, unknown>;
  rate?: ReturnType<typeof rate>;
  capability?: string;
  all_of?: Condition[];
  any_of?: Condition[];
  not?: Condition;
}

const nested: Shape<Condition> = (value, path, reading) => members(value, path, reading);
const members: Shape<Condition> = object({
  time_window: timeWindow,
  context: mapOf((value) => value),
  rate,
  capability: identifier,
  all_of: arrayOf(nested),
  any_of: arrayOf(nested),
  not: nested,
});

export const condition = checked(
  members,
  (when) => depthOf(when) > MAX_NESTING && `nests more than ${MAX_NESTING} deep`,
);

/** `capabilities` are the current posture state's; undefined without a posture. */
export function holds(when: Condition, context: HushSpecContext, capabilities: string[] | undefined): Truth {
  const inner = (part: Condition) => holds(part, context, capabilities);
  const parts: Truth[] = (when.all_of ?? []).map(inner);
  for (const [path, wanted] of Object.entries(when.context ?? {})) parts.push(shares(valueAt(context, path), wanted));
  if (when.time_window) parts.push(isInWindow(when.time_window, context.current_time));
  if (when.capability) parts.push(capabilities?.includes(when.capability));
  if (when.rate) {
    const count = context.counters?.[when.rate.counter];
    parts.push(
      typeof count === "number" ? count >= when.rate.threshold === (when.rate.comparison === "gte") : undefined,
    );
  }
  if (when.any_of?.length) parts.push(negate(all(when.any_of.map(inner).map(negate))));
  if (when.not) parts.push(negate(inner(when.not)));
  return all(parts);
}

/** The condition and every one inside it. */
export function flatten(when: Condition): Condition[] {
  return [when, ...partsOf(when).flatMap(flatten)];
}

function partsOf(when: Condition): Condition[] {
  return [...(when.all_of ?? []), ...(when.any_of ?? []), ...(when.not ? [when.not] : [])];
}

function depthOf(when: Condition): number {
  return partsOf(when).reduce((deepest, part) => Math.max(deepest, 1 + depthOf(part)), 0);
}

function all(parts: Truth[]): Truth {
  if (parts.includes(false)) return false;
  return parts.includes(undefined) ? undefined : true;
}

function negate(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

function valueAt(context: HushSpecContext, path: string): unknown {
  const step = (value: unknown, key: string) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined);
  return path.split(".").reduce(step, context);
}

function shares(actual: unknown, wanted: unknown): boolean {
  const choices = new Set([wanted].flat());
  return [actual].flat().some((value) => ["string", "number", "boolean"].includes(typeof value) && choices.has(value));
}

function isInWindow(window: TimeWindow, now: string | undefined): Truth {
  const instant = now !== undefined && RFC_3339.test(now) ? Date.parse(now) : Number.NaN;
  if (Number.isNaN(instant)) return undefined;
  const local = new Date(instant + offsetOf(window)(instant));
  const time = local.toISOString().slice(-13, -8);
  const { start, end, days = [] } = window;
  const inside = start < end ? start <= time && time < end : time >= start || time < end;
  // The hours after midnight belong to the day on which the window opened.
  const day = DAYS.at(local.getUTCDay() - (start > end && time < end ? 1 : 0));
  return inside && (days.length === 0 || days.some((name) => name.toLowerCase() === day));
}

/** How many milliseconds the window's zone is ahead of UTC at an instant. */
const offsetOf = memoized(({ timezone }: TimeWindow): ((instant: number) => number) => {
  if (timezone === "UTC" || OFFSET.test(timezone)) return () => parseOffset(timezone);
  const format = new Intl.DateTimeFormat("en-US", { timeZone: timezone, timeZoneName: "longOffset" });
  return (instant) => parseOffset(format.format(instant).split("GMT")[1] ?? "");
});

function parseOffset(offset: string): number {
  const [, sign, hours = 0, minutes = 0] = OFFSET.exec(offset) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

function isZone(timeZone: string): boolean {
  if (timeZone === "UTC" || OFFSET.test(timeZone)) return true;
  try {
    // Newer runtimes also take offsets in spellings that HushSpec does not.
    return /^[A-Za-z]/.test(new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}
