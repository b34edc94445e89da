import type { RiskSignal } from "../../../proto/policy.ts";
import type { Work } from "../../base/slices.ts";
import type { Action, Command, Effect } from "../action.ts";
import { eachEffect } from "../findings.ts";
import { matchesType } from "../patterns/names.ts";
import type { Policy } from "../policy.ts";
import { type CommandRules, type CompiledRule, restricts } from "../selectors.ts";
import type { Finding } from "../verdict.ts";

export interface Ruling {
  findings: Finding[];
  /** Opaque effects that an allow rule takes responsibility for, by naming the program or tool. */
  vouched: Set<number>;
  /** By effect, the signals that its allow rules accept. */
  accepted: Map<number, RiskSignal[]>;
}

const NO_COMMAND: CommandRules = { matching: [], naming: [] };

const DEFAULT_DETAIL = {
  allow: "A rule allows it.",
  deny: "A rule denies it.",
  pending: "A rule holds it for a person.",
};

/** What do the rules say? A restriction wins on any effect; an allow needs every effect covered. */
export function* policyStage(action: Action, policy: Policy): Work<Ruling> {
  const { selectors } = policy;
  const onLine = action.line === undefined ? [] : selectors.restrictionsOn(action.line);
  const byCommand = new Map<Command, CommandRules>();
  const matched = new Map<CompiledRule, number[]>();
  const uncovered: number[] = [];
  const vouched = new Set<number>();
  const accepted: Ruling["accepted"] = new Map();

  yield* eachEffect(action, (effect, index) => {
    const command = effect.command === undefined ? undefined : action.commands[effect.command];
    if (command && !byCommand.has(command)) byCommand.set(command, selectors.byCommand(command));
    const { matching, naming } = (command && byCommand.get(command)) ?? NO_COMMAND;

    const answer = policy.ask({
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
      hosts: selectors.byHost(effect),
    });
    const rules = effect.operand ? answer.filter((rule) => rule.effect === "deny") : answer;
    for (const rule of rules) if (!matched.get(rule)?.push(index)) matched.set(rule, [index]);
    for (const { accepts } of rules) if (accepts) accepted.set(index, [...(accepted.get(index) ?? []), ...accepts]);

    if (rules.length === 0 && needsRule(effect, command)) uncovered.push(index);
    const vouches = (rule: CompiledRule) =>
      effect.kind === "tool" ? namesTool(rule, effect) : command?.vouchable && naming.includes(rule);
    if (effect.confidence === "opaque" && rules.some((rule) => !restricts(rule) && vouches(rule))) vouched.add(index);
  });

  const findings = [...matched].map(([rule, effects]) => findingOf(rule, effects));
  findings.sort((a, b) => Number(b.rule?.layer === "built-in") - Number(a.rule?.layer === "built-in"));
  for (const { decision, cause, detail } of action.objections ?? []) {
    findings.push({ stage: "policy", result: decision, cause, detail, effects: [] });
  }
  if (uncovered.length > 0 || matched.size === 0) {
    const detail = "No rule allows it.";
    findings.push({ stage: "policy", result: "uncovered", cause: "policy.no_rule", detail, effects: uncovered });
  }
  return { findings, vouched, accepted };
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
