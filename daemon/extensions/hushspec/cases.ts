// HushSpec's test format: a policy, and actions with the results expected of them.
import { canonicalJson } from "../../../proto/canonical.ts";
import type { HushSpecAction, HushSpecResult } from "../../../proto/hushspec.ts";
import type { Home } from "../../base/home.ts";
import { inSlices } from "../../base/slices.ts";
import { evaluateAction } from "./evaluator/evaluate.ts";
import { action, context } from "./evaluator/input.ts";
import { arrayOf, checked, object, oneOf, required, type ShapeProblem, string } from "./evaluator/shape.ts";
import { checkDocument, type Resolved, Resolver } from "./resolve.ts";
import { type DocumentSource, readDocumentFile } from "./sources.ts";
import { Refusal, YamlFile } from "./yaml.ts";

const expectation = object({
  decision: required(oneOf("allow", "warn", "deny")),
  matched_rule: string,
  reason: string,
  origin_profile: string,
  posture: object({ current: required(string), next: required(string) }),
});
const testCase = object({ description: string, action: required(action), context, expect: required(expectation) });
const testFile = object({
  hushspec_test: required(string),
  description: string,
  policy: required((value) => value),
  cases: required(checked(arrayOf(testCase), (cases) => cases.length === 0 && "must not be empty")),
});

export interface HushSpecCaseResult {
  file: string;
  line: number;
  description: string;
  passed: boolean;
  expected: HushSpecResult;
  actual: HushSpecResult;
}

/** Only the keys that a case expects are compared, and not `reason`, whose wording is each engine's own. */
export async function runCases(file: string, home: Home): Promise<HushSpecCaseResult[]> {
  const yaml = new YamlFile(readDocumentFile(file), file);
  const problems: ShapeProblem[] = [];
  const { policy, cases } = testFile(yaml.value, [], { problems });
  if (problems.length > 0) throw new Refusal(problems.map((problem) => yaml.diagnose(problem)));
  const { document } = resolveInline(policy, yaml, home);

  const results: HushSpecCaseResult[] = [];
  for (const [index, { description = `case ${index + 1}`, expect: expected, ...given }] of cases.entries()) {
    const asked: HushSpecAction = { ...given.action, context: { ...given.context, ...given.action.context } };
    const { result: actual } = await inSlices(evaluateAction(document, asked));
    const keys = Object.keys(expected).filter((key) => key !== "reason") as (keyof HushSpecResult)[];
    const passed = keys.every((key) => canonicalJson(expected[key]) === canonicalJson(actual[key]));
    const { line } = yaml.diagnose({ path: ["cases", index], message: description });
    results.push({ file, line, description, passed, expected, actual });
  }
  return results;
}

function resolveInline(policy: unknown, yaml: YamlFile, home: Home): Resolved {
  const source: DocumentSource = { kind: "file", name: yaml.file };
  const leaf = checkDocument(policy, (problem, ...rest) =>
    yaml.diagnose({ ...problem, path: ["policy", ...problem.path] }, ...rest),
  );
  return new Resolver(home).extend(leaf, source, "memory");
}
