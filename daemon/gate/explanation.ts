// What the person is told: everything. All that comes from an agent is escaped here.

import { homedir } from "node:os";
import type { RuleRef, TeamRef } from "../../proto/policy.ts";
import { plural, printable } from "../base/text.ts";
import { type Action, type Effect, type GitBranch, isWithin } from "../engine/action.ts";
import { addressOf } from "../engine/patterns/names.ts";
import { effectsOf, type Finding, type Verdict } from "../engine/verdict.ts";

const MAX_VALUE_LENGTH = 160;
const LAYER_FILES = {
  team: "the team's policy",
  user: "the user policy",
  workspace: ".shiin/policy.toml",
  personal: "your personal.toml",
};

/** A path as the person would write it: relative to the workspace, or to their home. */
export function shortPath(path: string, root: string, home = homedir()): string {
  if (isWithin(path, root)) return path === root ? "." : `./${path.slice(root.length + 1)}`;
  return isWithin(path, home) ? `~${path.slice(home.length)}` : path;
}

/** One line: the action type, what it is done to, and any note. */
export function describeEffect(effect: Effect, { places, commands }: Pick<Action, "places" | "commands">): string {
  const named = effect.kind === "host" ? addressOf(effect.value, effect.port) : effect.value;
  const value = effect.kind === "path" ? shortPath(effect.value, places.root, places.home) : named;
  const subject = effect.kind === "count" ? plural(Number(value), "file") : printable(value, MAX_VALUE_LENGTH);
  const note = effect.note ?? (effect.kind === "command" ? commands[effect.command ?? -1]?.why : undefined);
  const sent = effect.branches ? `, ${printable(describeBranches(effect.branches), MAX_VALUE_LENGTH)}` : "";
  return `${printable(effect.action_type, MAX_VALUE_LENGTH)} ${subject}${sent}${note ? ` (${printable(note, 300)})` : ""}`;
}

function describeBranches(branches: GitBranch[]): string {
  const names = branches.map(({ name, role, maybe }) => {
    if (name === undefined) return "a branch that cannot be told";
    return `${maybe ? "perhaps " : ""}${name}${role === "default" ? " (default)" : ""}`;
  });
  return `for ${names.join(", ")}`;
}

/** One line for a whole action: its shell line, or else its last named effect. */
export function describeSubject(action: Action): string {
  const effect = action.effects.findLast(({ swept, kind }) => !swept && kind !== "count");
  if (action.line !== undefined || !effect) return printable(action.line ?? action.action_type, MAX_VALUE_LENGTH);
  return effect.kind === "tool" ? printable(effect.action_type, MAX_VALUE_LENGTH) : describeEffect(effect, action);
}

/** At most `limit` effects, then how many more there are. */
export function describeEffects(effects: Effect[], action: Action, limit: number): string[] {
  const shown = effects.length > limit + 1 ? effects.slice(0, limit) : effects;
  const lines = shown.map((effect) => describeEffect(effect, action));
  return shown === effects ? lines : [...lines, `and ${(effects.length - limit).toLocaleString("en-US")} more`];
}

export function describeRule({ id, layer, line, preset }: RuleRef): string {
  if (layer === "built-in") return `built-in rule ${id}`;
  const file = LAYER_FILES[layer];
  if (preset) return `rule ${printable(id)} of the ${printable(preset)} preset, which ${file} extends`;
  return `rule ${printable(id)}, ${file}${line ? `:${line}` : ""}`;
}

export function describeFinding({ detail, rule, cause, result, project, team }: Finding): string {
  const origin = rule ? describeRule(rule) : printable(cause);
  const sentence = result === "uncovered" ? detail : `${printable(detail, 400)} [${origin}]`;
  if (team) return `${sentence} (set by ${describeTeam(team)})`;
  return project === undefined ? sentence : `${sentence} (the policy of ${printable(project, 200)})`;
}

export function describeTeam({ name, contact }: TeamRef): string {
  return `${name ? printable(name) : "your team"}${contact ? `, ${printable(contact)}` : ""}`;
}

/** The way forward from a team's objection. */
export function askTheTeam({ contact }: TeamRef): string {
  return `Only the team can change its policy${contact ? `: ask ${printable(contact)}` : ""}.`;
}

/** The findings that made a verdict what it is. */
export function decisiveFindings({ decision, reason, findings }: Verdict): Finding[] {
  if (decision === "allow" && reason !== "allow.grant") return findings;
  const denials = findings.filter(({ result }) => result === "deny");
  return denials.length > 0 ? denials : findings.filter(({ result }) => result !== "allow");
}

/** A few lines that say why an action was refused or held, for a host to show. */
export function noticeOf(verdict: Verdict, action: Action): string {
  const findings = decisiveFindings(verdict);
  const told = new Set<Effect>();
  const reasons = findings.slice(0, 4).flatMap((finding) => {
    const effects = effectsOf(finding, action).filter((effect) => !told.has(effect));
    if (effects.length === 0 && finding.effects.length > 0 && finding.result === "uncovered") return [];
    for (const effect of effects) told.add(effect);
    return [describeFinding(finding), ...describeEffects(effects, action, 3).map((line) => `  ${line}`)];
  });
  return [`Shiin ${verdict.decision === "deny" ? "denied" : "held"} this (${verdict.reason}).`, ...reasons].join("\n");
}
