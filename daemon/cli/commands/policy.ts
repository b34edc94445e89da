import { type Command, Option } from "commander";
import type { CheckOptions } from "../policy/check.ts";

const EXIT_CODES = "\nAuthorizes and records nothing. Exits 0 for allow, 1 for deny or an error, 2 for pending.";

export function noSandboxOption(): Option {
  return new Option("--no-sandbox", "decide as on a machine that cannot confine commands");
}

export function addPolicyCommands(program: Command): void {
  program
    .command("init")
    .summary("write a starting policy, and trust it")
    .description("Writes .shiin/policy.toml for this project and trusts it. It never overwrites a policy.")
    .addOption(
      new Option("--preset <name>", "standard lets ordinary work flow; strict denies by default")
        .choices(["standard", "strict"])
        .default("standard"),
    )
    .option("--user", "write your own layer, which governs every folder")
    .action(async (options) => (await import("../policy/init.ts")).init(options));

  program
    .command("trust")
    .summary("review this project's policy, and put it in force")
    .description("Shows what changed in .shiin/policy.toml, and stores it. Until then an edit can only restrict.")
    .option("-y, --yes", "do not ask")
    .action(async (options) => (await import("../policy/trust.ts")).trust(options));

  for (const [name, summary] of [
    ["check", "decide one action, and print the decision"],
    ["explain", "decide one action, and show its effects and the rules behind it"],
  ] as const) {
    program
      .command(name)
      .description(summary)
      .argument("[request]", "an action request, as a JSON file")
      .option("--command <line>", "a shell command")
      .option("--read <path>", "reading a file")
      .option("--write <path>", "writing a file")
      .option("--fetch <url>", "fetching a URL")
      .option("--agent <id>", "the agent that asks", "claude-code")
      .addOption(noSandboxOption())
      .option("--json", "print JSON")
      .addHelpText("after", `${EXIT_CODES}\n\nExample:\n  shiin ${name} --command 'git push --force'`)
      .action(async (file: string | undefined, options: CheckOptions) =>
        (await import("../policy/check.ts")).check(file, { ...options, explain: name === "explain" }),
      );
  }

  const policy = program.command("policy").description("validate, test, compile and improve a policy");
  policy
    .command("validate")
    .description("report every problem in a policy, with its line and a likely fix")
    .argument("[file]", "the policy; by default this project's")
    .option("--json", "print JSON")
    .action(async (file, options) => (await import("../policy/validate.ts")).validatePolicy(file, options));
  policy
    .command("test")
    .description("run policy cases, and fail if any gets another decision")
    .argument("[folder]", "a folder of JSON cases; by default .shiin/tests")
    .option("--json", "print JSON")
    .action(async (folder, options) => (await import("../policy/test.ts")).testPolicy(folder, options));
  policy
    .command("compile")
    .description("print the Cedar that decides, built-in protections included")
    .argument("[file]", "the policy; by default this project's")
    .action(async (file) => (await import("../policy/compile.ts")).compilePolicy(file));

  program
    .command("reset")
    .summary("start again with an empty database, keeping the audit logs")
    .description(
      "Sets the database aside and starts an empty one: no trust, tasks, grants or passphrase. Audit logs and keys are kept.",
    )
    .option("-y, --yes", "do not ask")
    .action(async (options) => (await import("../reset.ts")).reset(options));
}
