// Warnings: what is valid, but probably does not do what its author thinks.
import { didYouMean } from "../../base/suggest.ts";
import { flatten } from "./evaluator/conditions.ts";
import { LEVELS } from "./evaluator/detection.ts";
import type { Document } from "./evaluator/document.ts";
import { NATIVE_TYPES } from "./evaluator/evaluate.ts";
import type { Written } from "./evaluator/merge.ts";
import { BUDGET_KEYS } from "./evaluator/posture.ts";
import { dotted, type Path, type ShapeProblem } from "./evaluator/shape.ts";

const CAPABILITIES = [...NATIVE_TYPES.values()].flatMap(({ capability }) => capability ?? []);
const PROVIDERS = ["slack", "teams", "github", "jira", "email", "discord", "webhook", "custom"];

export function lint(written: Written, document: Document): ShapeProblem[] {
  return [
    ...lintRules(written, document),
    ...lintPosture(document),
    ...lintOrigins(document),
    ...lintDetection(document),
  ];
}

/** A child's block replaces its parent's whole, which surprises an author who meant to add to a list. */
export function* lintMerge(base: Written, child: Written): Generator<ShapeProblem> {
  if (child.merge_strategy === "replace") return;
  for (const [name, block] of Object.entries(blocksOf(child))) {
    for (const key of [
      "patterns",
      "forbidden_patterns",
      "block",
      "blocked_domains",
      "module_denylist",
      "require_confirmation",
    ]) {
      const kept = new Set(listed(block[key]));
      const lost = listed(blocksOf(base)[name]?.[key]).filter((item) => !kept.has(item));
      if (lost.length === 0 || block.enabled === false) continue;
      yield warning(
        ["rules", name],
        `replaces its parent's block, which drops ${lost.length} of its \`${key}\``,
        "Repeat them here, or name both documents in the policy so that both apply.",
      );
    }
  }
}

function* lintRules(written: Written, { rules = {} }: Document): Generator<ShapeProblem> {
  for (const [name, { enabled, when }] of Object.entries(rules)) {
    if (!enabled && blocksOf(written)[name]?.enabled === undefined) {
      yield warning(["rules", name], "does nothing, because this block is off by default", "Add `enabled: true`.");
    }
    for (const { rate } of when ? flatten(when) : []) {
      if (rate) yield* unknown(["rules", name, "when"], "counter", rate.counter, BUDGET_KEYS);
    }
  }
  for (const key of ["allow", "block", "require_confirmation"] as const) {
    const index = rules.tool_access?.[key].findIndex((tool) => tool.includes("*")) ?? -1;
    if (index >= 0)
      yield warning(["rules", "tool_access", key, index], "is an exact name, in which `*` is no wildcard");
  }
  if (rules.input_injection?.require_postcondition_probe) {
    yield warning(
      ["rules", "input_injection", "require_postcondition_probe"],
      "denies all input, because Shiin cannot probe its effect",
    );
  }
}

function* lintPosture({ extensions }: Document): Generator<ShapeProblem> {
  for (const [name, { capabilities = [], budgets = {} }] of Object.entries(extensions?.posture?.states ?? {})) {
    const at = ["extensions", "posture", "states", name];
    for (const capability of capabilities)
      yield* unknown([...at, "capabilities"], "capability", capability, CAPABILITIES);
    for (const key of Object.keys(budgets)) yield* unknown([...at, "budgets"], "budget", key, BUDGET_KEYS);
  }
}

function* lintOrigins({ extensions }: Document): Generator<ShapeProblem> {
  for (const [index, profile] of extensions?.origins?.profiles?.entries() ?? []) {
    const at = ["extensions", "origins", "profiles", index];
    if (!profile.match) yield warning(at, "has no `match`, so it never applies", "`match: {}` fits any origin.");
    if (profile.match?.provider)
      yield* unknown([...at, "match", "provider"], "provider", profile.match.provider, PROVIDERS);
    for (const key of ["data", "bridge"] as const) {
      if (profile[key]) yield warning([...at, key], "is a duty of the runtime, and Shiin does not enforce it");
    }
  }
}

function* lintDetection({ extensions }: Document): Generator<ShapeProblem> {
  const { prompt_injection: injection, jailbreak, threat_intel } = extensions?.detection ?? {};
  const at = (name: string) => ["extensions", "detection", name];
  if (injection && LEVELS[injection.warn_at_or_above] > LEVELS[injection.block_at_or_above]) {
    yield warning(at("prompt_injection"), "blocks at a lower level than it warns");
  }
  if (jailbreak && jailbreak.warn_threshold > jailbreak.block_threshold) {
    yield warning(at("jailbreak"), "blocks at a lower score than it warns");
  }
  if (threat_intel?.enabled) yield warning(at("threat_intel"), "is not scored by Shiin, and changes no decision");
}

function* unknown(path: Path, noun: string, name: string, known: string[]): Generator<ShapeProblem> {
  if (!known.includes(name))
    yield warning(path, `names the ${noun} \`${name}\`, which Shiin does not know`, didYouMean(name, known));
}

function warning(path: Path, predicate: string, fix?: string): ShapeProblem {
  return { path, message: `\`${dotted(path)}\` ${predicate}.`, fix };
}

function blocksOf(written: Written): Record<string, Written> {
  return (written.rules ?? {}) as Record<string, Written>;
}

function listed(list: unknown): string[] {
  return Array.isArray(list) ? list.map((item) => item.name ?? item) : [];
}
