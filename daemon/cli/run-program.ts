import { spawn } from "node:child_process";
import { once } from "node:events";
import { isatty } from "node:tty";
import { Code, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import { warn } from "./output.ts";

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const;

/** Runs a program in this process's place: with its streams, its signals and its exit status. */
export async function runProgram(program: string, args: string[], onExit?: () => Promise<void>): Promise<void> {
  // A terminal sends its keys' signals to the program too, and many programs take a second one as "quit now".
  const fromKeyboard: string[] = [0, 1, 2].some(isatty) ? ["SIGINT", "SIGQUIT"] : [];
  // Listening comes first, so that no signal can end this process alone. None is delivered before `child` is set.
  for (const signal of FORWARDED) process.on(signal, () => fromKeyboard.includes(signal) || child.kill(signal));
  const child = spawn(program, args, { stdio: "inherit" });
  const [status, signal] = await once(child, "exit").catch((cause) => {
    throw new ShiinError(Code.invalidInput, `${program} was allowed, but could not be started (${errnoOf(cause)}).`);
  });
  await onExit?.();
  // A shell stops its script on Ctrl-C only if the command that it was waiting for died of it.
  if (signal === "SIGINT" && fromKeyboard.includes(signal))
    process.removeAllListeners(signal).kill(process.pid, signal);
  if (signal && signal !== "SIGINT" && signal !== "SIGPIPE") warn(`The program was ended by ${signal}.`);
  process.exitCode = status ?? 1;
}
