import { existsSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import { INSIDE } from "../confine/mounts.ts";
import { runProgram } from "./run-program.ts";

/** The hook has already asked the person, and has left the line unconfined. So this only runs the command. */
export async function outside(program: string, args: string[]): Promise<void> {
  if (existsSync(INSIDE)) {
    throw new ShiinError(Code.invalidInput, "`shiin outside` cannot leave a sandbox that is already running.", {
      remedy: "Give it to your shell tool as a command of its own, so that the person is asked.",
    });
  }
  await runProgram(program, args);
}
