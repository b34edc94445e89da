#!/usr/bin/env node
// A hook call waits for all that is loaded, so this file imports nothing up front.

// A reader that stops early, as `head` does, is no error.
process.stdout.on("error", ({ code }: NodeJS.ErrnoException) => process.exit(code === "EPIPE" ? process.exitCode : 1));

try {
  const [command, ...args] = process.argv.slice(2);
  const isHookCall = command === "hook" && !args.includes("--help") && !args.includes("-h");
  if (isHookCall) await (await import("../entrances/hook-command.ts")).runHook(args);
  else await (await import("./program.ts")).createProgram().parseAsync();
} catch (thrown) {
  process.exitCode = 1;
  await (await import("./failure.ts")).reportFailure(thrown);
}
