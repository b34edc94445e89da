import type { Command } from "commander";

export function addExecCommands(program: Command): void {
  program
    .command("exec")
    .summary("run one program, if the policy allows it")
    .description(
      "Decides and records one command, and starts it only on allow, with no shell. " +
        "With SHIIN_DAEMON or SHIIN_SOCKET set the daemon decides, a pending command gets a ticket, and an allowed one runs inside the sandbox.",
    )
    .usage("--session <id> [options] -- <program> [arguments...]")
    .argument("<program>", "an absolute path")
    .argument("[arguments...]", "passed on as they are")
    .requiredOption("--session <id>", "approvals are bound to it, so keep it the same when retrying")
    .option("--agent <id>", "the agent's name in policy", "shiin-exec")
    .option("--wait", "while an approver is attached to the daemon, wait for the answer")
    .passThroughOptions()
    .addHelpText("after", "\nExits with the program's status; 2 for pending; 1 for a denial, a failure or no status.")
    .action(async (name, args, options) => (await import("../exec.ts")).exec(name, args, options));

  program
    .command("outside")
    .summary("for agents: ask the person to run a command unconfined")
    .description(
      "Shiin's hook always holds a line that has this in it. If the person allows it, the whole line runs outside the sandbox.",
    )
    .usage("-- <program> [arguments...]")
    .argument("<program>")
    .argument("[arguments...]", "passed on as they are")
    .passThroughOptions()
    .action(async (name, args) => (await import("../outside.ts")).outside(name, args));

  program
    .command("conformance")
    .summary("test your own adapter against the adapter contract")
    .description(
      "Starts the driver once for each case, with one tool call as JSON on its standard input, and checks what " +
        "really happened. It uses a scratch project and daemon, and none of your state. See docs/api.md.",
    )
    .usage("[options] -- <driver> [arguments...]")
    .argument("<driver...>", "a command that sends the call through your adapter, and performs it if allowed")
    .option("--only <text>", "run the cases whose requirement or name contains this")
    .option("--json", "print JSON")
    .passThroughOptions()
    .action(async (driver, options) => (await import("../conformance.ts")).conformance(driver, options));
}
