import type { RiskSignal } from "../../../proto/policy.ts";
import type { Work } from "../../base/slices.ts";
import type { Action, Command, Effect, GitBranch } from "../action.ts";
import { eachEffect } from "../findings.ts";
import { SCHEMA_CHANGE } from "../migrations.ts";
import { branchesOf, coversBranches, reachesBranches } from "../patterns/branches.ts";
import { matchesType } from "../patterns/names.ts";
import type { Policy, Question } from "../policy.ts";
import { type CommandRules, type CompiledRule, PUBLIC_API_RULE, restricts } from "../selectors.ts";
import type { Finding } from "../verdict.ts";

export interface Ruling {
  findings: Finding[];
  /** Opaque effects that an allow rule takes responsibility for, by naming the program or tool. */
  vouched: Set<number>;
  /** By effect, the signals that its allow rules accept. */
  accepted: Map<number, RiskSignal[]>;
  isNotSecret(effect: Effect): boolean;
}

const NO_COMMAND: CommandRules = { matching: [], naming: [] };

const DEFAULT_DETAIL = {
  allow: "A rule allows it.",
  deny: "A rule denies it.",
  pending: "A rule holds it for a person.",
};

/** A restriction holds a push that may be to one of its branches. */
const UNTOLD_BRANCH = { result: "pending", detail: "Which branch it updates cannot be told beforehand." } as const;

/** What do the rules say? A restriction wins on any effect; an allow needs every effect covered. */
export function* policyStage(action: Action, policy: Policy): Work<Ruling> {
  const { selectors } = policy;
  const onLine = action.line === undefined ? [] : selectors.restrictionsOn(action.line);
  const byCommand = new Map<Command, CommandRules>();
  const matched = new Map<CompiledRule, number[]>();
  const { byBranches } = selectors;
  const certain = new Set<CompiledRule>();
  const uncovered: number[] = [];
  const vouched = new Set<number>();
  const accepted: Ruling["accepted"] = new Map();
  const isTooWide = (rule: CompiledRule, { login }: Effect) =>
    rule.id === PUBLIC_API_RULE &&
    !restricts(rule) &&
    (login || action.effects.some(({ confidence }) => confidence === "opaque"));

  yield* eachEffect(action, (effect, index) => {
    const command = effect.command === undefined ? undefined : action.commands[effect.command];
    if (command && !byCommand.has(command)) byCommand.set(command, selectors.byCommand(command));
    const { matching, naming } = (command && byCommand.get(command)) ?? NO_COMMAND;

    const sent = byBranches.length > 0 ? branchesOf(effect, action) : undefined;
    const question: Question = {
      type: effect.action_type,
      requestType: action.action_type,
      agent: action.agent.id,
      session: action.session,
      task: action.task,
      coverable: isCoverable(effect, command),
      named: !effect.swept,
      tree: effect.tree === true,
      resources: selectors.byPath(effect, action.places),
      commands: onLine.length > 0 ? [...matching, ...onLine] : matching,
      hosts: selectors.byHost(effect).filter((rule) => !isTooWide(rule, effect)),
      branches: sent ? byBranches.filter((rule) => selectsBranches(rule, effect, sent)) : [],
    };
    const answer = answerTo(question, effect, policy);
    const rules = effect.operand ? answer.filter((rule) => rule.effect === "deny") : answer;
    for (const rule of rules) if (!matched.get(rule)?.push(index)) matched.set(rule, [index]);
    for (const rule of rules) {
      if (!rule.branches || !sent || !restricts(rule) || reachesBranches(rule.branches, sent) === "yes")
        certain.add(rule);
    }
    for (const { accepts } of rules) if (accepts) accepted.set(index, [...(accepted.get(index) ?? []), ...accepts]);

    if (rules.length === 0 && needsRule(effect, command)) uncovered.push(index);
    const vouches = (rule: CompiledRule) =>
      effect.kind === "tool" ? namesTool(rule, effect) : command?.vouchable && (naming.includes(rule) || rule.branches);
    if (effect.confidence === "opaque" && rules.some((rule) => !restricts(rule) && vouches(rule))) vouched.add(index);
  });

  const findings = [...matched].map(([rule, effects]) =>
    certain.has(rule) ? findingOf(rule, effects) : { ...findingOf(rule, effects), ...UNTOLD_BRANCH },
  );
  findings.sort((a, b) => Number(b.rule?.layer === "built-in") - Number(a.rule?.layer === "built-in"));
  for (const { decision, cause, detail } of action.objections ?? []) {
    findings.push({ stage: "policy", result: decision, cause, detail, effects: [] });
  }
  if (uncovered.length > 0 || matched.size === 0) {
    const detail = "No rule allows it.";
    findings.push({ stage: "policy", result: "uncovered", cause: "policy.no_rule", detail, effects: uncovered });
  }
  return { findings, vouched, accepted, isNotSecret: (effect) => selectors.isNotSecret(effect, action.places) };
}

/** A change to a migration file needs only the rules for files, but those that restrict schema changes see it too. */
function answerTo(question: Question, { purpose }: Effect, policy: Policy): CompiledRule[] {
  const answer = policy.ask(question);
  const restrictions =
    purpose === "migration" ? policy.ask({ ...question, type: SCHEMA_CHANGE }).filter(restricts) : [];
  return restrictions.length > 0 ? [...new Set([...answer.filter(restricts), ...restrictions])] : answer;
}

/** An allow that names no hosts covers only the repository's own remotes. */
function selectsBranches(rule: CompiledRule, effect: Effect, sent: GitBranch[]): boolean {
  const { branches = [], hosts } = rule;
  if (restricts(rule)) return reachesBranches(branches, sent) !== "no";
  return (effect.kind === "command" || effect.remote === true || hosts !== undefined) && coversBranches(branches, sent);
}

/** Of what is opaque, a rule can allow only a tool that we can at least name. */
function isCoverable(effect: Effect, command: Command | undefined): boolean {
  if (effect.kind === "command") return command !== undefined && command.kind !== "unknown";
  return effect.confidence !== "opaque" || effect.kind === "tool";
}

/** Counts, operands, and whatever is fully described by other effects need no rule of their own. */
export function needsRule(effect: Effect, command: Command | undefined): boolean {
  if (effect.operand) return false;
  if (effect.kind === "command") return command?.kind !== "plain";
  const isDescribedTool = effect.kind === "tool" && effect.action_type.startsWith("mcp.");
  return effect.confidence === "opaque" || (effect.kind !== "count" && !isDescribedTool);
}

/** By its exact action type, or as one of all the tools of one server. */
function namesTool(rule: CompiledRule, { action_type: type }: Effect): boolean {
  const [, server] = /^(mcp\.tool\.[^.]+\.)/.exec(type) ?? [];

  return (rule.action_types ?? []).some(
    (pattern) => pattern === type || (server !== undefined && pattern.startsWith(server) && matchesType(pattern, type)),
  );
}

function findingOf(rule: CompiledRule, effects: number[]): Finding {
  return {
    stage: "policy",
    result: rule.effect,
    cause: `rule:${rule.id}`,
    detail: rule.reason ?? DEFAULT_DETAIL[rule.effect],
    rule: { id: rule.id, layer: rule.layer, line: rule.line, preset: rule.preset },
    effects,
  };
}
