import { homedir } from "node:os";
import { plural, printable } from "../../base/text.ts";
import { isWithin } from "../../engine/action.ts";

export function duration(seconds: number): string {
  if (seconds < 90) return plural(Math.max(0, Math.round(seconds)), "second");
  return seconds < 7000 ? plural(Math.round(seconds / 60), "minute") : plural(Math.round(seconds / 360) / 10, "hour");
}

export function timeLeft(until: string): string {
  return duration((Date.parse(until) - Date.now()) / 1000);
}

export function homeRelative(path: string): string {
  return printable(isWithin(path, homedir()) ? `~${path.slice(homedir().length)}` : path);
}
