// A request in words, for the terminal and the approver's page alike. Every function returns printable text.
import type { GrantScope } from "../../proto/action.ts";
import type { PendingEffect, PendingRequest } from "../../proto/approvals.ts";
import { plural, printable } from "../base/text.ts";
import { describeRule, describeTeam, shortPath } from "../gate/explanation.ts";

/** The request in a few words, for a list. */
export function summaryOf(request: PendingRequest): string {
  const effect = request.effects.find(({ held }) => held) ?? request.effects[0];
  if (request.command !== undefined) return printable(request.command, 400);
  return `${printable(request.action_type, 200)} ${effect ? effectSubject(effect, request) : ""}`;
}

/** ASCII. Hosts' ids may start alike, so it has both ends. A `number` tells apart even those that an agent made alike. */
export function sessionLabel({ session }: PendingRequest, number?: number): string {
  const id = session.replace(/[^!-~]/g, "?");
  const short = id.length > 10 ? `${id.slice(0, 4)}..${id.slice(-4)}` : id;
  return number === undefined ? `session ${short}` : `session ${number} (${short})`;
}

export function warningsOf({ again, effects }: PendingRequest): string[] {
  return [
    ...(again ? ["Not run: it or the policy changed after your yes."] : []),
    ...(effects.some(({ kind }) => kind === "unfinished")
      ? ["Not fully examined: it may do more than is listed."]
      : []),
  ];
}

/** Why it is held, a sentence for each cause. */
export function reasonsOf({ reasons }: PendingRequest): string[] {
  const sentences = reasons.map(
    ({ detail, rule }) => printable(detail, 400) + (rule ? ` (${describeRule(rule)})` : ""),
  );
  const team = reasons.find((reason) => reason.team)?.team;
  if (team) sentences.push(`Set by ${describeTeam(team)}.`);
  return [...new Set(sentences)];
}

/** Effects that differ only in their subject, the gravest kind first. */
export function effectsByKind(effects: PendingEffect[]): PendingEffect[][] {
  const kinds = new Map<string, PendingEffect[]>();
  for (const effect of effects) {
    const key = `${effect.action_type} ${effect.kind} ${effect.held} ${effect.signals} ${effect.swept}`;
    if (!kinds.get(key)?.push(effect)) kinds.set(key, [effect]);
  }
  return [...kinds.values()].sort(([a], [b]) => gravityOf(b as PendingEffect) - gravityOf(a as PendingEffect));
}

export function isRisky({ signals }: PendingEffect): boolean {
  return signals.some((signal) => signal !== "opaque_command");
}

function gravityOf(effect: PendingEffect): number {
  const { held, action_type, swept } = effect;
  const isHarmless = ["fs.read", "fs.list", "shell.exec"].includes(action_type);
  return Number(held) * 8 + Number(isRisky(effect)) * 4 + Number(!isHarmless) * 2 + Number(!swept);
}

export function effectSubject({ kind, value }: PendingEffect, { workspace }: PendingRequest): string {
  if (kind === "count" && /^\d+$/.test(value)) return `${plural(Number(value), "file")} in all`;
  if (kind === "tool" && value.startsWith("sha256:")) return "";
  return printable(kind === "path" ? shortPath(value, workspace) : value);
}

export function tallyOfRest({ omitted }: PendingRequest, unshown: PendingEffect[]): string {
  const counts = new Map<string, number>();
  const add = (type: string, count: number) => counts.set(type, (counts.get(type) ?? 0) + count);
  for (const { action_type } of unshown.toSorted((a, b) => gravityOf(b) - gravityOf(a))) add(action_type, 1);
  for (const [type, count] of Object.entries(omitted)) add(type, count);
  const parts = [...counts].map(([type, count]) => `${count.toLocaleString("en-US")} more ${printable(type, 60)}`);
  return parts.length > 0 ? `… and ${parts.join(", ")}` : "";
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
