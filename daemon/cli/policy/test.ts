import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, ShiinError } from "../../../proto/codes.ts";
import type { TestVector } from "../../../proto/policy.ts";
import { validate } from "../../../proto/validate.ts";
import { readHandwrittenJson } from "../../base/json.ts";
import { printable } from "../../base/text.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { decideCase, withBuiltIns } from "../../gate/cases.ts";
import type { Context } from "../../gate/context.ts";
import { machineOf } from "../../gate/places.ts";
import { compileWithDocuments } from "../../policy/compile.ts";
import { setOf } from "../../policy/load.ts";
import { openHere } from "../here.ts";
import { colour, print, printJson } from "../output.ts";
import { contextAsWritten, rootedAt } from "./setting.ts";

interface Result {
  id: string;
  file: string;
  passed: boolean;
  expected?: TestVector["expected"];
  got?: TestVector["expected"];
  error?: string;
}

export async function testPolicy(named: string | undefined, { json = false }): Promise<void> {
  const here = openHere({ create: false });
  let own: Promise<Context> | undefined;
  async function contextFor({ policy }: TestVector): Promise<Context> {
    if (policy)
      return {
        ...here,
        machine: machineOf(process.env),
        policies: setOf(await compileWithDocuments(withBuiltIns(policy), DOCUMENT_FORMAT)),
      };
    own ??= contextAsWritten(here);
    return own;
  }

  const results: Result[] = [];
  for (const file of caseFiles(named ?? join(here.workspace.root, ".shiin", "tests"))) {
    results.push(await runCase(file, contextFor));
  }
  const failed = results.filter(({ passed }) => !passed).length;
  process.exitCode = failed > 0 ? 1 : 0;
  if (json) printJson({ cases: results, failed });
  else print(...results.map(describe), "", `${results.length} case(s), ${failed} failed`);
}

/** Subfolders count too, but not the schemas that published vectors come with. */
function caseFiles(folder: string): string[] {
  const remedy = "Put one JSON file for each case there, or name another folder.";
  let names: string[];
  try {
    names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  } catch (cause) {
    throw new ShiinError("SHIIN-GEN-0003", `The cases could not be listed: ${messageOf(cause)}`, { remedy, cause });
  }
  const cases = names.filter((name) => /^[^.].*(?<!\.schema)\.json$/.test(basename(name))).sort();
  if (cases.length === 0) throw new ShiinError("SHIIN-GEN-0003", `${folder} has no policy cases.`, { remedy });
  return cases.map((name) => join(folder, name));
}

async function runCase(file: string, contextFor: (vector: TestVector) => Promise<Context>): Promise<Result> {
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

function describe({ id, passed, expected, got, error }: Result): string {
  if (passed) return `${colour.green("ok")}      ${printable(id)}  ${got?.reason}`;
  const problem = error ?? `expected ${expected?.decision}/${expected?.reason}, got ${got?.decision}/${got?.reason}`;
  return `${colour.red("FAILED")}  ${printable(id)}  ${printable(problem.replaceAll("\n", " "))}`;
}
