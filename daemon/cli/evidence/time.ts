import { InvalidArgumentError } from "commander";

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** An option's value as a time: `7d` is a week ago. A date or time without a zone is UTC, as in the log. */
export function parseTime(text: string): Date {
  const [, amount, unit = ""] = /^(\d{1,6})([smhdw])$/.exec(text) ?? [];
  if (amount) return new Date(Math.max(0, Date.now() - Number(amount) * (UNIT_SECONDS[unit] ?? 0) * 1000));
  const [, date, clock = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const time = new Date(`${date}T${clock}${zone}`);
  // `Date` would read February 30 as a day in March.
  if (date && !Number.isNaN(time.getTime()) && new Date(date).toISOString().startsWith(date)) return time;
  throw new InvalidArgumentError(
    "Give an age such as 30m, 12h, 7d or 2w, or a time such as 2026-10-12 or 2026-10-12T13:00Z.",
  );
}
