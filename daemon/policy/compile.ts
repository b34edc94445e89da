import { digestOf } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { DOCUMENTS_KEY, type LayerName, type PolicySnapshot, type Rule } from "../../proto/policy.ts";
import type { Documents } from "../engine/documents.ts";
import { impliedType, matchesType } from "../engine/patterns/names.ts";
import type { Policy, Question } from "../engine/policy.ts";
import { type CompiledRule, Selectors } from "../engine/selectors.ts";
import { authorize } from "./cedar.ts";
import type { DocumentFormat } from "./format.ts";
import { mayLoosen } from "./layers.ts";
import { PATTERN_SELECTORS, toCedar, toCedarRequest } from "./translate.ts";

const MAX_REMEMBERED_ANSWERS = 10_000;

export async function compileWithDocuments(snapshot: PolicySnapshot, format: DocumentFormat): Promise<Policy> {
  const entries = snapshot[DOCUMENTS_KEY];
  return compile(snapshot, entries?.length ? await format.compile(entries) : undefined);
}

export function compile(snapshot: PolicySnapshot, documents?: Documents): Policy {
  if (snapshot[DOCUMENTS_KEY]?.length && !documents) {
    throw new ShiinError(Code.ruleNotCompiled, "The policy was compiled without the documents that it names.");
  }
  const rules = snapshot.layers.flatMap((layer) => layer.rules.map((rule) => compileRule(rule, layer.name)));
  if (new Set(rules.map(({ key }) => key)).size < rules.length) {
    throw new ShiinError(Code.duplicateRuleId, "Two rules in one layer of the policy have the same id.");
  }
  linkOverrides(rules);
  return {
    digest: digestOf(snapshot),
    snapshot,
    rules,
    selectors: new Selectors(rules, snapshot.not_secret),
    ask: asker(rules),
    documents,
  };
}

function compileRule(rule: Rule, layer: LayerName): CompiledRule {
  // An empty selector is no constraint, like one that is left out.
  const given = Object.fromEntries(
    Object.entries(rule).filter(([, value]) => !Array.isArray(value) || value.length > 0),
  );
  const origin = rule.preset ? `${layer}.${rule.preset}` : layer;
  const compiled = { ...(given as unknown as Rule), layer, key: `${origin}/${rule.id}` };
  // Allowing a command must not also allow wherever its output is redirected.
  const onlyCommands =
    compiled.commands && !compiled.action_types && !compiled.resources && !compiled.hosts && !compiled.branches;
  return rule.effect === "allow" && onlyCommands ? { ...compiled, action_types: ["shell.exec"] } : compiled;
}

/** A rule overrides its own layer's preset. The person's own layer also overrides those of their other two. */
function linkOverrides(rules: CompiledRule[]): void {
  const overriding = rules.filter(({ effect, overrides }) => effect === "allow" && overrides);
  for (const held of rules.filter(({ effect, preset }) => effect === "pending" && preset)) {
    const by = overriding.filter(
      ({ layer, overrides }) => overrides?.includes(held.id) && mayLoosen(layer, held.layer),
    );
    if (by.length > 0) held.overriddenBy = by;
  }
}

/** Asks Cedar once for each distinct question, and shows it only the rules that could apply. */
function asker(rules: CompiledRule[]): Policy["ask"] {
  const order = new Map(rules.map((rule, index) => [rule, index]));
  const patternless = rules.filter((rule) => PATTERN_SELECTORS.every((selector) => !rule[selector]));
  const mentioned = new Set(rules.flatMap((rule) => [rule.agents ?? [], rule.sessions ?? [], rule.tasks ?? []].flat()));
  const answers = new Map<string, CompiledRule[]>();

  // Names that no rule mentions are all alike to Cedar, so a new session reuses the old ones' answers.
  const known = (name: string | null) => (name !== null && mentioned.has(name) ? JSON.stringify(name) : "");
  const numbers = (matched: CompiledRule[]) => matched.reduce((text, rule) => `${text},${order.get(rule)}`, "");
  const keyOf = (q: Question) =>
    `${+q.coverable}${+q.named}${+q.tree}${numbers(q.resources)};${numbers(q.commands)};${numbers(q.hosts)};` +
    `${numbers(q.branches)};${known(q.agent)};${known(q.session)};${known(q.task)};${q.type.length};${q.type}${q.requestType}`;

  function askCedar(question: Question): CompiledRule[] {
    const types = [question.type, impliedType(question.type), question.requestType];
    const inReach = ({ action_types: patterns }: CompiledRule) =>
      !patterns || patterns.some((pattern) => types.some((type) => matchesType(pattern, type)));
    const candidates = [...new Set([patternless, ...PATTERN_SELECTORS.map((name) => question[name])].flat())]
      .filter(inReach)
      .sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
    if (candidates.length === 0) return [];
    const policies = Object.fromEntries(candidates.map((rule) => [rule.key, toCedar(rule)]));
    const determining = new Set(authorize(toCedarRequest(question), policies));
    return candidates.filter(({ key }) => determining.has(key));
  }

  return (question) => {
    const key = keyOf(question);
    let answer = answers.get(key);
    if (!answer) {
      if (answers.size >= MAX_REMEMBERED_ANSWERS) answers.clear();
      answer = askCedar(question);
      answers.set(key, answer);
    }
    return answer;
  };
}
