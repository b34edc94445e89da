import { reportFailure } from "./failure.ts";
import { createProgram } from "./program.ts";

export async function runCli(): Promise<void> {
  try {
    await createProgram().parseAsync();
  } catch (thrown) {
    process.exitCode = 1;
    await reportFailure(thrown);
  }
}
