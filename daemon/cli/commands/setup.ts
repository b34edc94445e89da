import { type Command, Option } from "commander";
import { hostChoices } from "../../base/host-facts.ts";
import type { SetupOptions } from "../setup.ts";

type Flags = SetupOptions & { managed?: boolean; ci?: boolean; policy?: string };

export function addSetupCommands(program: Command): void {
  program
    .command("setup")
    .summary("protect this project: policy, hooks and daemon")
    .description(
      "Writes a policy if the project has none, and trusts it. Starts the daemon, tests the hook, and adds it to " +
        "each coding agent's user settings, keeping everything else in them. Safe to repeat.",
    )
    .option(
      "--host <name>",
      `${hostChoices()}; may be repeated (default: those found)`,
      (name, names: string[] = []) => [...names, name],
    )
    .option("-y, --yes", "answer yes, except on pushes, committed secrets and a passphrase")
    .option("--feature-branches", "let agents push and open pull requests for all but the default branch")
    .option("--no-feature-branches", "do not offer that")
    .option("--explicit-allow", "skip Claude Code's and Copilot CLI's own prompt when the policy allows an action")
    .option("--no-explicit-allow", "keep that prompt")
    .addOption(new Option("--managed", "only print the hooks as an administrator would install them").conflicts("ci"))
    .option("--ci", "for unattended runs: no daemon, and no policy but --policy")
    .option("--policy <file>", "with --ci, the policy; it must be outside the checkout")
    .addHelpText("after", "\nExamples:\n  shiin setup\n  shiin setup --ci --host claude-code --policy ../policy.toml")
    .action(async ({ managed, ci = false, policy, ...options }: Flags, command: Command) => {
      if (ci !== (policy !== undefined)) command.error("error: --ci and --policy <file> go together");
      if (managed) return (await import("../setup.ts")).printManaged(options);
      if (policy !== undefined) return (await import("../setup.ts")).setupUnattended(policy, options);
      return (await import("../setup.ts")).setup(options);
    });

  program
    .command("status")
    .summary("show this project at a glance")
    .description(
      "Shows what governs this project, what waits for you, and the last day. It tests nothing: `doctor` does.",
    )
    .option("--json", "print JSON")
    .action(async (options) => (await import("../status.ts")).showStatus(options));

  program
    .command("doctor")
    .summary("check that agents here are really protected")
    .description("Calls each installed hook, and checks everything it depends on. Exits 1 if it finds a problem.")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../doctor.ts")).doctor(options));

  program
    .command("uninstall")
    .summary("stop protecting this project, or remove Shiin altogether")
    .description("Stops protecting this project. Its policy file, audit log and evidence are kept.")
    .option("--all", "do so for every project, and remove every hook and the service")
    .action(async ({ all }) => {
      const { uninstallAll, uninstallProject } = await import("../uninstall.ts");
      return all ? uninstallAll() : uninstallProject();
    });
}
