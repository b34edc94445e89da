import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { HushSpecResult } from "../../../proto/hushspec.ts";
import type { Diagnostic } from "../../../proto/policy.ts";
import { locateHome } from "../../base/home.ts";
import { plural, printable } from "../../base/text.ts";
import { type HushSpecCaseResult, runCases } from "../../extensions/hushspec/cases.ts";
import { diagnosticsOf } from "../../extensions/hushspec/load.ts";
import { colour, print, printJson } from "../output.ts";
import { asTyped, printDiagnostics } from "../policy/validate.ts";

export async function test(paths: string[], { json = false, tag }: { json?: boolean; tag?: string[] }): Promise<void> {
  const cases: HushSpecCaseResult[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const file of paths.flatMap((path) => testFilesAt(resolve(path)))) {
    try {
      const results = await runCases(file, locateHome());
      cases.push(...results.filter(({ tags }) => !tag || tags?.some((each) => tag.includes(each))));
    } catch (error) {
      diagnostics.push(...diagnosticsOf(error, file));
    }
  }
  if (tag && cases.length + diagnostics.length === 0)
    throw new ShiinError(Code.invalidInput, `No case has the tag ${tag.join(" or ")}.`);
  const failures = cases.filter(({ passed }) => !passed);
  const passed = cases.length - failures.length;
  process.exitCode = failures.length + diagnostics.length > 0 ? 1 : 0;
  if (json) return printJson({ passed, failed: failures.length, cases, diagnostics });

  printDiagnostics(diagnostics);
  for (const { file, line, description, expected, actual, differences } of failures) {
    print(`${asTyped(file)}:${line}: ${colour.red("failed")}: ${printable(description)}`);
    const details = differences
      .filter((each) => /^(rule_trace|receipt)/.test(each))
      .map((each) => `  ${printable(each)}`);
    print(`  expected ${describe(expected)}`, `  got      ${describe(actual)}`, ...details, "");
  }
  const errors = diagnostics.length > 0 ? `, ${plural(diagnostics.length, "error")}` : "";
  print(`${passed} passed, ${failures.length} failed${errors}`);
}

function testFilesAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" }).filter((name) => /\.test\.ya?ml$/.test(name));
  if (names.length === 0) throw new ShiinError(Code.invalidInput, `${path} holds no *.test.yaml file.`);
  return names.sort().map((name) => join(path, name));
}

function describe({ decision, matched_rule: rule, origin_profile: profile, posture }: HushSpecResult): string {
  const parts = [
    decision,
    rule && `by ${rule}`,
    profile && `as ${profile}`,
    posture && `in ${posture.current}, then ${posture.next}`,
  ];
  return printable(parts.filter(Boolean).join(" "));
}
