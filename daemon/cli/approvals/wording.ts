import { homedir } from "node:os";
import type { GrantScope } from "../../../proto/action.ts";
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

/** Everything that a scope would let through, in one phrase. */
export function describeScope({ action_types, resource, commands, hosts, branches }: GrantScope): string {
  const hasPaths = action_types.some((type) => type.startsWith("fs."));
  const anywhere = hasPaths ? "on any path" : !commands && !hosts && "with any arguments";
  const parts = [
    action_types.join(", "),
    resource === "*" ? anywhere : `on ${resource}`,
    branches && `for ${branches.map((name) => (name === "$FEATURE" ? "feature branches" : name)).join(", ")}`,
    hosts && `to ${hosts.map((host) => (host === "$REMOTES" ? "the repository's remotes" : host)).join(", ")}`,
    commands && `by ${commands.map((command) => `\`${command}\``).join(" or ")}`,
  ];
  return printable(parts.filter(Boolean).join(" "));
}
