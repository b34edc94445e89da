// Runs the adapter contract's cases against a driver.
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { CASES, type Case, FILES, POLICY } from "./cases.ts";
import { Rig, SkippedCase } from "./rig.ts";

export interface ConformanceResult {
  requirement: string;
  name: string;
  result: "pass" | "fail" | "skip";
  why?: string;
  /** What the driver printed, in a case that failed. */
  output?: string;
}

/** Runs the cases whose requirement or name contains `only`, one at a time. */
export async function* runConformance(driver: string[], only: string): AsyncGenerator<ConformanceResult> {
  const cases = CASES.filter(({ requirement, name }) => `${requirement} ${name}`.includes(only));
  if (cases.length === 0) throw new ShiinError(Code.invalidInput, `No case's requirement or name contains "${only}".`);
  for (const each of cases) yield runCase(each, driver);
}

async function runCase({ requirement, name, run }: Case, driver: string[]): Promise<ConformanceResult> {
  const rig = new Rig(driver, POLICY, FILES);
  try {
    await rig.start();
    await run(rig);
    return { requirement, name, result: "pass" };
  } catch (thrown) {
    if (thrown instanceof ShiinError) throw thrown;
    if (thrown instanceof SkippedCase) return { requirement, name, result: "skip", why: thrown.message };
    return { requirement, name, result: "fail", why: messageOf(thrown), output: rig.output };
  } finally {
    await rig.close();
  }
}
