// Runs a folder of policy cases, for `shiin policy test`.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { TestVector } from "../../proto/policy.ts";
import { validate } from "../../proto/validate.ts";
import { readHandwrittenJson } from "../base/json.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { decideCase, withBuiltIns } from "../gate/cases.ts";
import type { Context } from "../gate/context.ts";
import { machineOf } from "../gate/places.ts";
import { compileWithDocuments } from "../policy/compile.ts";
import { setOf } from "../policy/load.ts";
import { rootedAt } from "./check.ts";

export interface PolicyCaseResult {
  id: string;
  file: string;
  passed: boolean;
  expected?: TestVector["expected"];
  got?: TestVector["expected"];
  error?: string;
}

/** A case that brings no policy is decided in `ownContext`, which is loaded once, and only if one needs it. */
export async function runPolicyCases(
  folder: string,
  { store, workspace }: Pick<Context, "store" | "workspace">,
  ownContext: () => Promise<Context>,
): Promise<PolicyCaseResult[]> {
  let own: Promise<Context> | undefined;
  async function contextFor({ policy }: TestVector): Promise<Context> {
    if (policy) {
      const policies = setOf(await compileWithDocuments(withBuiltIns(policy), DOCUMENT_FORMAT));
      return { store, workspace, machine: machineOf(process.env), policies };
    }
    own ??= ownContext();
    return own;
  }

  const results: PolicyCaseResult[] = [];
  for (const file of caseFiles(folder)) results.push(await runCase(file, contextFor));
  return results;
}

/** Subfolders count too, but not the schemas that published vectors come with. */
function caseFiles(folder: string): string[] {
  const remedy = "Put one JSON file for each case there, or name another folder.";
  let names: string[];
  try {
    names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `The cases could not be listed: ${messageOf(cause)}`, { remedy, cause });
  }
  const cases = names.filter((name) => /^[^.].*(?<!\.schema)\.json$/.test(basename(name))).sort();
  if (cases.length === 0) throw new ShiinError(Code.invalidInput, `${folder} has no policy cases.`, { remedy });
  return cases.map((name) => join(folder, name));
}

async function runCase(file: string, contextFor: (vector: TestVector) => Promise<Context>): Promise<PolicyCaseResult> {
  try {
    const vector = validate<TestVector>("test-vector", readHandwrittenJson(file), "The case");
    const { verdict } = await decideCase(
      vector,
      rootedAt(await contextFor(vector), vector.action_request.workspace.root),
    );
    const { id, expected } = vector;
    const got = { decision: verdict.decision, reason: verdict.reason };
    return { id, file, passed: got.decision === expected.decision && got.reason === expected.reason, expected, got };
  } catch (thrown) {
    return { id: basename(file), file, passed: false, error: ShiinError.from(thrown).describe() };
  }
}
