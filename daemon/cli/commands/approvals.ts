import { Argument, type Command, InvalidArgumentError } from "commander";
import { DEFAULT_SECONDS, MAX_GRANT_SECONDS } from "../../../proto/approvals.ts";

const TASK_HELP = `
A task only narrows what policy allows. Quote globs, so that your shell leaves them alone.

Example:
  shiin task start "Fix the login bug" --scope './src/auth/**' --max-writes 20 --minutes 90`;

const APPROVE_HELP = `
A scope file is JSON with "agent", exact "action_types", a "resource" glob and "workspace".
\`shiin pending --json\` gives the narrowest one for each request, as "similar".

Examples:
  shiin approve t-3f9a1c2b7d40 allow_once 300
  shiin approve t-3f9a1c2b7d40 allow_always 3600 scope.json
  shiin approve t-3f9a1c2b7d40 deny --reason 'Open a pull request instead'`;

const APPROVALS_HELP = `
Keys:
  y  allow once             s    allow similar actions for a time (t: another time, w: the whole folder)
  n  deny                   v    view the whole command and all its effects
  a  always: save a rule    r    deny, and tell the agent why
  q  quit                   tab  next request
  u  take back the last denial or scoped grant`;

export function addApprovalCommands(program: Command): void {
  addTaskCommands(program.command("task").description("bind agents to the work you asked for"));
  addAnswerCommands(program);

  program
    .command("passphrase")
    .summary("set or change the passphrase that approvals need")
    .description("Sets the operator's passphrase, from a terminal. Changing it needs the old one.")
    .option("--forgot", "replace it without the old one, which ends every open request and grant")
    .action(async (options) => (await import("../approvals/passphrase.ts")).changePassphrase(options));

  program
    .command("pause")
    .summary("stop enforcing for a while, but keep recording")
    .description(
      "Monitor mode for a while, in every project. Only built-in protections, a team's policy and panic are enforced.",
    )
    .argument("[minutes]", "how long; at most a day", minutesUpTo(24 * 60), 15)
    .action(async (minutes) => (await import("../approvals/switches.ts")).pause(minutes));

  program
    .command("resume")
    .description("end a pause now")
    .action(async () => (await import("../approvals/switches.ts")).resume());

  program
    .command("panic")
    .summary("deny every action, until you lift it")
    .description("Denies every action of every agent, across restarts, and revokes all grants and open requests.")
    .option("--lift", "let policy decide again")
    .action(async ({ lift }) => (await import("../approvals/switches.ts"))[lift ? "liftPanic" : "panic"]());
}

function addTaskCommands(task: Command): void {
  task
    .command("start")
    .description("declare what agents in this workspace are working on")
    .argument("<description>", "for you; only the options are enforced")
    .option("--id <id>", "a name that rules can select with `tasks`")
    .option("--scope <glob>", "deny changes outside these paths (repeatable)", collect)
    .option("--forbid <action-type>", "deny this action type (repeatable)", collect)
    .option("--allow-host <host>", "deny network effects on any other host (repeatable)", collect)
    .option("--ask-for <action-type>", "hold this action type for a person (repeatable)", collect)
    .option("--max-writes <n>", "most files to write or create", wholeNumber(0))
    .option("--max-deletes <n>", "most files to delete", wholeNumber(0))
    .option("--max-commands <n>", "most commands to run", wholeNumber(0))
    .option("--minutes <n>", "end the task after this long", minutesUpTo(366 * 24 * 60))
    .option("--json", "print JSON")
    .showHelpAfterError("Quote the description and each glob. Add --help to see what the command takes.")
    .addHelpText("after", TASK_HELP)
    .action(async (description, options) => (await import("../approvals/task.ts")).startTask(description, options));
  task
    .command("widen")
    .description("let the active task do more, and keep its counters and grants")
    .option("--scope <glob>", "also allow changes in these paths (repeatable)", collect)
    .option("--allow-host <host>", "also allow this host (repeatable)", collect)
    .option("--max-writes <n>", "raise that limit to this", wholeNumber(0))
    .option("--max-deletes <n>", "raise that limit to this", wholeNumber(0))
    .option("--max-commands <n>", "raise that limit to this", wholeNumber(0))
    .option("--minutes <n>", "end the task this much later", minutesUpTo(366 * 24 * 60))
    .option("--json", "print JSON")
    .action(async (options) => (await import("../approvals/task.ts")).widenActiveTask(options));
  task
    .command("show")
    .description("show the active task, and what it has used")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../approvals/task.ts")).showTask(options));
  task
    .command("end")
    .description("end the active task, and its grants")
    .action(async () => (await import("../approvals/task.ts")).endTask());
}

function addAnswerCommands(program: Command): void {
  program
    .command("approvals")
    .summary("answer held actions as they come, with one key")
    .description("Shows held actions from every agent and project. While it runs, the agent waits for your answer.")
    .option("--here", "answer only for this project, so that agents elsewhere do not wait")
    .addHelpText("after", APPROVALS_HELP)
    .action(async (options) => (await import("../approvals/live.ts")).watchApprovals(options));

  program
    .command("pending")
    .description("list open approval requests")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../approvals/answers.ts")).listPending(options));

  program
    .command("approve")
    .summary("answer one approval request")
    .description("Shows a request, and answers it once you confirm. The agent then retries.")
    .argument("<ticket>", "from the agent, or from `shiin pending`")
    .addArgument(new Argument("[resolution]", "the answer").choices(Object.keys(DEFAULT_SECONDS)).default("allow_once"))
    .argument("[seconds]", "how long the answer stands", wholeNumber(1, MAX_GRANT_SECONDS))
    .argument("[scope-file]", "for allow_always; by default the narrowest scope that covers the action")
    .option("--reason <text>", "with deny: tell the agent why, or what to do instead")
    .addHelpText("after", APPROVE_HELP)
    .action(async (ticket, resolution, seconds, scopeFile, { reason }) =>
      (await import("../approvals/answers.ts")).approve({ ticket, resolution, seconds, scopeFile, reason }),
    );

  program
    .command("grants")
    .description("list the grants that can still be used")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../approvals/answers.ts")).listGrants(options));

  program
    .command("revoke")
    .description("revoke a grant, close a request, or take back an answer")
    .argument("<id>", "a grant's id, or a ticket")
    .action(async (id) => (await import("../approvals/answers.ts")).revoke(id));
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function wholeNumber(least: number, most = 1e9): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function minutesUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) > 0 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a number of minutes above 0 and up to ${most}.`);
  };
}
