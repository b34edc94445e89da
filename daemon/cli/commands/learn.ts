import { type Command, Option } from "commander";
import { parseTime } from "../evidence/time.ts";
import { noSandboxOption } from "./policy.ts";

export function addLearningCommands(program: Command): void {
  const since = () => new Option("--since <time>", "an age such as 7d, or a date").argParser(parseTime);

  program
    .command("allow")
    .summary("add a rule, so that a held action is not held again")
    .description(
      "Shows a rule that lets a held action and its like through, and saves it in your own layer for this project.",
    )
    .argument("[id]", "a ticket, or the start of a request's id; by default the last hold in this worktree")
    .option("--similar", "also allow any other arguments of the subcommand, or the other files of the folder")
    .addOption(new Option("--exact", "allow no other arguments, except another title or message").conflicts("similar"))
    .option("--shared", "save it in .shiin/policy.toml, for everyone who works on the project")
    .addOption(
      new Option("--registry", "a blocked host is a package registry: open it for all projects").conflicts([
        "similar",
        "exact",
        "shared",
      ]),
    )
    .addOption(
      new Option("--list", "print your own rules for this project, and their file").conflicts([
        "similar",
        "exact",
        "shared",
        "registry",
      ]),
    )
    .option("-y, --yes", "do not ask")
    .action(async (id, options) => (await import("../learn/allow.ts")).allow(id, options));

  program
    .command("simulate")
    .summary("show what a policy would have done to past sessions")
    .description(
      "Decides the actions in Claude Code or Codex transcripts by this project's policy, or else by the standard " +
        "preset. It needs no daemon, and runs and records nothing.",
    )
    .argument("[paths...]", "transcripts or their folders; by default all of Claude Code's and Codex's")
    .option("--policy <file>", "decide by this policy")
    .addOption(since())
    .addOption(noSandboxOption())
    .option("--json", "print JSON, with every interruption")
    .action(async (paths, options) => (await import("../learn/simulate.ts")).simulateCommand(paths, options));

  const policy = program.commands.find((command) => command.name() === "policy");
  policy
    ?.command("suggest")
    .description("print narrow rules that would have removed the commonest interruptions")
    .argument("[paths...]", "transcripts to learn from, instead of this project's holds")
    .option("--policy <file>", "suggest additions to this policy")
    .addOption(since())
    .addOption(noSandboxOption())
    .option("--json", "print JSON")
    .action(async (paths, options) => (await import("../learn/suggest.ts")).suggestCommand(paths, options));
  policy
    ?.command("import")
    .description("print Claude Code's allow, ask and deny lists, and agents' ignore files, as rules")
    .argument("[files...]", "settings files; by default yours and this project's")
    .addOption(new Option("--save", "add what you allowed there to your own rules for this project").conflicts("json"))
    .option("-y, --yes", "with --save, do not ask")
    .addOption(noSandboxOption())
    .option("--json", "print JSON")
    .action(async (files, options) => (await import("../learn/import.ts")).importCommand(files, options));
}
