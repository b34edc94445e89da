// Rules as Cedar policies, and effects as Cedar requests. The two halves share the names in the context.

import type { Expr, PolicyJson } from "@cedar-policy/cedar-wasm/nodejs";
import { impliedType } from "../engine/patterns/names.ts";
import type { Question } from "../engine/policy.ts";
import type { CompiledRule } from "../engine/selectors.ts";
import type { CedarRequest } from "./cedar.ts";

/** The selectors that are matched outside Cedar, whose `like` is no glob. */
export const PATTERN_SELECTORS = ["resources", "commands", "hosts", "branches"] as const;

const context = (attr: string): Expr => ({ ".": { left: { Var: "context" }, attr } });
const value = (text: string): Expr => ({ Value: text });
const entity = (type: string, id: string): Expr => ({ Value: { __entity: { type, id } } });
const contains = (set: Expr, member: Expr): Expr => ({ contains: { left: set, right: member } });

/** An allow is a `permit`. Deny and pending are both a `forbid`, told apart by the rule that it came from. */
export function toCedar(rule: CompiledRule): PolicyJson {
  const overriding = (rule.overriddenBy ?? []).map((each) => allOf(conditionsOf(each)));
  return {
    effect: rule.effect === "allow" ? "permit" : "forbid",
    principal: { op: "All" },
    action: { op: "All" },
    resource: { op: "All" },
    conditions: [
      ...conditionsOf(rule).map((body) => ({ kind: "when" as const, body })),
      ...(overriding.length > 0 ? [{ kind: "unless" as const, body: anyOf(overriding) }] : []),
    ],
    annotations: { id: rule.key, effect: rule.effect },
  };
}

function conditionsOf(rule: CompiledRule): Expr[] {
  const allows = rule.effect === "allow";
  const conditions: Expr[] = [];
  if (rule.action_types) conditions.push(typeCondition(rule.action_types, allows));
  if (rule.agents)
    conditions.push(contains({ Set: rule.agents.map((id) => entity("Agent", id)) }, { Var: "principal" }));
  if (rule.sessions) conditions.push(contains({ Set: rule.sessions.map(value) }, context("session")));
  if (rule.tasks) conditions.push({ containsAny: { left: { Set: rule.tasks.map(value) }, right: context("tasks") } });
  for (const selector of PATTERN_SELECTORS) {
    if (rule[selector]) conditions.push(contains(context(`matched_${selector}`), value(rule.key)));
  }
  if (rule.reach) conditions.push(context(rule.reach));
  if (allows) conditions.push(context("coverable"));
  return conditions;
}

function allOf(terms: Expr[]): Expr {
  return terms.reduce((left, right) => ({ "&&": { left, right } }));
}

/** An allow looks at the effect's own type. A restriction also looks at the request's, and at what the effect implies. */
function typeCondition(patterns: string[], allows: boolean): Expr {
  const exact = patterns.filter((pattern) => !pattern.endsWith("*"));
  const actions: Expr = { Set: exact.map((type) => entity("Action", type)) };
  const terms: Expr[] = [];
  if (exact.length > 0) {
    terms.push(
      allows
        ? { in: { left: { Var: "action" }, right: actions } }
        : { containsAny: { left: actions, right: context("actions") } },
    );
  }
  for (const wildcard of patterns.filter((pattern) => pattern.endsWith("*"))) {
    for (const attr of allows ? ["type"] : ["type", "implied_type", "request_type"]) {
      terms.push({ like: { left: context(attr), pattern: [{ Literal: wildcard.slice(0, -1) }, "Wildcard"] } });
    }
  }
  return anyOf(terms);
}

/** Balanced, because a long chain of `||` overflows Cedar's stack. */
function anyOf(terms: Expr[]): Expr {
  if (terms.length === 1) return terms[0] as Expr;
  const half = terms.length >> 1;
  return { "||": { left: anyOf(terms.slice(0, half)), right: anyOf(terms.slice(half)) } };
}

export function toCedarRequest(question: Question): CedarRequest {
  // A lone surrogate would make Cedar throw.
  const [type, requestType] = [question.type.toWellFormed(), question.requestType.toWellFormed()];
  const keys = (matched: CompiledRule[]) => matched.map(({ key }) => key);
  return {
    principal: { type: "Agent", id: question.agent.toWellFormed() },
    action: { type: "Action", id: type },
    resource: { type: "Effect", id: "" },
    context: {
      type,
      implied_type: impliedType(type),
      request_type: requestType,
      actions: [type, impliedType(type), requestType].map((id) => ({ __entity: { type: "Action", id } })),
      session: question.session.toWellFormed(),
      tasks: question.task === null ? [] : [question.task.toWellFormed()],
      coverable: question.coverable,
      named: question.named,
      tree: question.tree,
      matched_resources: keys(question.resources),
      matched_commands: keys(question.commands),
      matched_hosts: keys(question.hosts),
      matched_branches: keys(question.branches),
    },
    entities: [],
  };
}
