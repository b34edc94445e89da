import { printable } from "../base/text.ts";
import { type ConformanceResult, runConformance } from "../conformance/run.ts";
import { colour, print, printJson } from "./output.ts";

const PAINT = { pass: colour.green, fail: colour.red, skip: colour.yellow };

export async function conformance(driver: string[], { only = "", json = false }): Promise<void> {
  const results: ConformanceResult[] = [];
  for await (const result of runConformance(driver, only)) {
    results.push(result);
    if (!json) show(result);
  }
  const [passed, failed, skipped] = Object.keys(PAINT).map((kind) => results.filter((r) => r.result === kind).length);
  if (json) printJson({ passed, failed, skipped, cases: results });
  else print("", `${passed} passed, ${failed} failed, ${skipped} skipped.`);
  if (failed || !passed) process.exitCode = 1;
}

function show({ requirement, name, result, why, output }: ConformanceResult): void {
  print(`${PAINT[result](result)}  ${requirement}  ${name}${why ? `: ${why}` : ""}`);
  if (output?.trim()) print(colour.dim(`      the driver printed: ${printable(output.trim(), 400)}`));
}
