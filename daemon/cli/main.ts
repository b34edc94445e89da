#!/usr/bin/env node
import { loadBundle } from "../base/bundles.ts";

const [command, ...args] = process.argv.slice(2);
const isHookCall = command === "hook" && !args.includes("--help") && !args.includes("-h");
const namesCommand = process.argv.slice(2).some((word) => !word.startsWith("-"));
// Most hosts run the tool when a hook exits 1.
const failed = isHookCall ? 2 : 1;

// A reader that stops early, as `head` does, is no error. The command still makes its changes, and gives its exit code.
process.stdout.on("error", ({ code }: NodeJS.ErrnoException) => code === "EPIPE" || process.exit(failed));
process.stderr.on("error", () => {});

try {
  if (isHookCall) await loadBundle<typeof import("../entrances/hook-command.ts")>("hook").runHook(args);
  else await loadBundle<typeof import("./run.ts")>(namesCommand ? "cli" : "usage").runCli();
} catch (thrown) {
  process.stderr.write(`shiin: its own files could not be loaded, so install it again. ${String(thrown)}\n`);
  process.exitCode = failed;
}
