import { join } from "node:path";
import { printable } from "../../base/text.ts";
import { type PolicyCaseResult, runPolicyCases } from "../../reports/policy-cases.ts";
import { openHere } from "../here.ts";
import { colour, print, printJson } from "../output.ts";
import { contextAsWritten } from "./context.ts";

export async function testPolicy(named: string | undefined, { json = false }): Promise<void> {
  const here = openHere({ create: false });
  const folder = named ?? join(here.workspace.root, ".shiin", "tests");
  const results = await runPolicyCases(folder, here, () => contextAsWritten(here));
  const failed = results.filter(({ passed }) => !passed).length;
  process.exitCode = failed > 0 ? 1 : 0;
  if (json) printJson({ cases: results, failed });
  else print(...results.map(describeCase), "", `${results.length} case(s), ${failed} failed`);
}

export function describeCase({ id, passed, expected, got, error }: PolicyCaseResult): string {
  if (passed) return `${colour.green("ok")}      ${printable(id)}  ${got?.reason}`;
  const problem = error ?? `expected ${expected?.decision}/${expected?.reason}, got ${got?.decision}/${got?.reason}`;
  return `${colour.red("FAILED")}  ${printable(id)}  ${printable(problem.replaceAll("\n", " "))}`;
}
