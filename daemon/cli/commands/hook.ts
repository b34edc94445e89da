// For --help only: main.ts starts the hook without commander, whose loading would be a tenth of each call.
import type { Command } from "commander";
import { hostChoices } from "../../base/host-facts.ts";

export function addHookCommands(program: Command): void {
  program
    .command("hook")
    .summary("answer one of a host's hook calls, without the daemon")
    .description(
      "Reads one hook payload from standard input, decides it, and answers as the host expects. A denial exits 2, " +
        "and so does every failure. With SHIIN_DAEMON or SHIIN_SOCKET set the daemon decides instead. " +
        "`shiin setup` installs a faster hook; this one is for CI.",
    )
    .argument("<host>", hostChoices())
    .option("--policy <file>", "trust this policy and no other, and never ask the daemon")
    .option("--timeout <seconds>", "the host's timeout for this hook, which Shiin stays within", "10")
    .option("--ambient", "raise no objection in folders that no policy governs")
    .option("--allow", "let an allow replace Claude Code's own prompt");
}
