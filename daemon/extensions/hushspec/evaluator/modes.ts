// Enforce or monitor. The mode is Shiin's configuration, never part of a document.
import type { HushSpecMode } from "../../../../proto/hushspec.ts";
import type { DocumentEnforcement } from "../../../../proto/policy.ts";
import { didYouMean } from "../../../base/suggest.ts";
import { BLOCKS, type RuleObjection } from "./evaluate.ts";
import { origin, setContext } from "./input.ts";
import type { ShapeProblem } from "./shape.ts";

const PREFIXES = [
  ...Object.keys(BLOCKS).map((block) => `rules.${block}`),
  ...["posture", "origins", "detection"].map((extension) => `extensions.${extension}`),
];

/** The longest override that covers a rule sets its mode. */
export function modesOf({
  mode = "enforce",
  overrides = {},
}: DocumentEnforcement = {}): (rule: string) => HushSpecMode {
  const longestFirst = Object.entries(overrides).sort(([a], [b]) => b.length - a.length);
  return (rule) => {
    const path = rule === "detection" ? "extensions.detection" : rule;
    return longestFirst.find(([prefix]) => covers(prefix, path))?.[1] ?? mode;
  };
}

/** What is wrong in a policy's `hushspec_enforcement` table. A misspelling there would change what is enforced. */
export function settingProblems(settings: DocumentEnforcement = {}): ShapeProblem[] {
  const at = "hushspec_enforcement";
  const problems = Object.keys(settings.overrides ?? {})
    .filter((prefix) => !PREFIXES.some((known) => covers(known, prefix)))
    .map(
      (prefix): ShapeProblem => ({
        path: [at, "overrides", prefix],
        message: `\`${prefix}\` is not the path of a HushSpec rule.`,
        fix: didYouMean(prefix, PREFIXES),
      }),
    );
  setContext(settings.context ?? {}, [at, "context"], { problems });
  origin(settings.origin ?? {}, [at, "origin"], { problems });
  return problems;
}

/** The objection that decides: a deny before a warn, and an enforced one before any that is monitored. */
export function weightiest(objections: RuleObjection[]): RuleObjection | undefined {
  return objections.toSorted((a, b) => weightOf(b) - weightOf(a))[0];
}

export function weightOf({ mode, decision }: RuleObjection): number {
  return (mode === "enforce" ? 2 : 0) + (decision === "deny" ? 1 : 0);
}

function covers(prefix: string, rule: string): boolean {
  return rule.startsWith(prefix) && [undefined, ".", "["].includes(rule[prefix.length]);
}
