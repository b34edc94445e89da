// HushSpec's test format: a policy, and actions with the results expected of them.
import type { HushSpecAction, HushSpecResult } from "../../../proto/hushspec.ts";
import type { Home } from "../../base/home.ts";
import { inSlices } from "../../base/slices.ts";
import { evaluateAction } from "./evaluator/evaluate.ts";
import { action, context } from "./evaluator/input.ts";
import { receiptFor, type Stamp } from "./evaluator/receipt.ts";
import { arrayOf, checked, object, required, type ShapeProblem, string } from "./evaluator/shape.ts";
import { type CaseExpectation, differencesFrom, expectation } from "./expectation.ts";
import { stampAt } from "./receipts.ts";
import { checkDocument, type Resolved, Resolver } from "./resolve.ts";
import { type DocumentSource, readDocumentFile } from "./sources.ts";
import { Refusal, YamlFile } from "./yaml.ts";

const control = object({ framework: required(string), control_id: required(string) });
const testCase = object({
  description: string,
  action: required(action),
  context,
  controls: arrayOf(control),
  tags: arrayOf(string),
  expect: required(expectation),
});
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
  tags?: string[];
  /** The controls that the case is evidence for. */
  controls?: ReturnType<typeof control>[];
  passed: boolean;
  expected: CaseExpectation;
  actual: HushSpecResult;
  differences: string[];
}

/** What the format fixes for the receipts that cases expect. */
const STAMP: Stamp = { ...stampAt("2026-09-15T12:00:00.000Z"), time_source: "trusted" };

export async function runCases(file: string, home: Home): Promise<HushSpecCaseResult[]> {
  const yaml = new YamlFile(readDocumentFile(file), file);
  const problems: ShapeProblem[] = [];
  const { policy, cases } = testFile(yaml.value, [], { problems });
  if (problems.length > 0) throw new Refusal(problems.map((problem) => yaml.diagnose(problem)));
  const { document } = resolveInline(policy, yaml, home);

  const results: HushSpecCaseResult[] = [];
  for (const [
    index,
    { description = `case ${index + 1}`, expect: expected, tags, controls, ...given },
  ] of cases.entries()) {
    const asked: HushSpecAction = { ...given.action, context: { ...given.context, ...given.action.context } };
    const evaluation = await inSlices(evaluateAction(document, asked));
    const differences = differencesFrom(expected, receiptFor({ document, action: asked, evaluation }, STAMP));
    const { line } = yaml.diagnose({ path: ["cases", index], message: description });
    results.push({
      file,
      line,
      description,
      tags,
      controls,
      passed: differences.length === 0,
      expected,
      actual: evaluation.result,
      differences,
    });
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
