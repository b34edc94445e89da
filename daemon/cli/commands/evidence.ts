import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../evidence/time.ts";

const TIMES = "\nA TIME is an age, such as 30m, 12h or 7d, or a UTC time, such as 2026-10-12 or 2026-10-12T13:00.";

export function addEvidenceCommands(program: Command): void {
  addReports(program);
  addProofs(program);
  addExport(program);
  addKeys(program);
}

function addReports(program: Command): void {
  program
    .command("log")
    .description("print this project's recent actions, one a line, most recent last")
    .argument("[count]", "how many lines (default: 20, or all with --since)", parseCount)
    .option("--since <TIME>", "only events from this time on", parseTime)
    .option("--until <TIME>", "only events up to this time", parseTime)
    .option("--agent <ID>", "only this agent's actions")
    .option("--session <ID>", "only this session's actions")
    .option("--task <ID>", "only actions under this task; the start of its id is enough")
    .option("--decision <LIST>", "only these decisions: allow, deny, pending", parseDecisions)
    .option("--log <FILE>", "read this log instead, such as one that was set aside or copied")
    .addOption(new Option("--all", "every project, not only this one").conflicts("log"))
    .option("-f, --follow", "keep printing events as they are recorded")
    .option("--events", "a line for every event, such as a request, its decision and the files that it changed")
    .option("--json", "print each event as one line of JSON")
    .addHelpText("after", TIMES)
    .action(async (count, options) => (await import("../evidence/log.ts")).showLog(count, options));

  program
    .command("why")
    .description("explain the last refusal or hold, or the decision you name")
    .argument("[id]", "an event's number in `shiin log`, a ticket, or the start of a request's id")
    .option("--json", "print the decision's events as JSON")
    .action(async (id, options) => (await import("../evidence/why.ts")).why(id, options));

  program
    .command("stats")
    .description("show decisions over time, and the top causes of interruption")
    .addOption(new Option("--since <TIME>", "how far back to look").argParser(parseTime).default(parseTime("7d"), "7d"))
    .option("--log <FILE>", "read this log instead, such as one that was set aside or copied")
    .addOption(new Option("--all", "every project, not only this one").conflicts("log"))
    .option("--json", "print the counts as JSON")
    .addHelpText("after", TIMES)
    .action(async (options) => (await import("../evidence/stats.ts")).showStats(options));

  program
    .command("projects")
    .description("list every project, with its last event, its decisions and the size of its log")
    .addOption(
      new Option("--since <TIME>", "how far back to count").argParser(parseTime).default(parseTime("7d"), "7d"),
    )
    .option("--json", "print the list as JSON")
    .addHelpText("after", TIMES)
    .action(async (options) => (await import("../evidence/projects.ts")).showProjects(options));

  program
    .command("report")
    .description("write one page of charts on what agents did in every project")
    .requiredOption("--html <FILE>", "the page to write")
    .addOption(new Option("--since <TIME>", "the period's start").argParser(parseTime).default(parseTime("7d"), "7d"))
    .option("--until <TIME>", "the period's end (default: now)", parseTime)
    .option("--collected <PATH...>", "read these files and folders from a log store or from other machines instead")
    .addHelpText("after", TIMES)
    .action(async (options) => (await import("../evidence/report.ts")).writeReport(options));
}

function addProofs(program: Command): void {
  program
    .command("verify")
    .description("check the audit log's hash chain, or signed receipts and checkpoints")
    .argument(
      "[file]",
      "a signed file, a request's id, an evidence folder or a .jsonl log (default: this project's log)",
    )
    .argument("[public-key]", "the .public.json file to trust (default: your own keys)")
    .option("--log <FILE>", "the log that a checkpoint must match, or that must hold a receipt's decision")
    .addOption(
      new Option("--collected <PATH...>", "check these files and folders from a log store for gaps").conflicts("log"),
    )
    .option("--key <FILE...>", "the public keys that must have signed the collected checkpoints")
    .option("--partial", "accept collected logs that do not start at their first event")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nIt needs no daemon, keyring or network, and exits 1 unless everything verifies.")
    .action(async (file, key, options) => (await import("../evidence/verify.ts")).verify(file, key, options));

  program
    .command("replay")
    .description("decide recorded actions again, under their own policy or one you are considering")
    .argument("[file]", "one .replay.json file from .shiin/evidence, or the start of its request's id")
    .argument("[policy]", "a policy file to try in place of the workspace's")
    .option("--since <TIME>", "replay every decision from this time on", parseTime)
    .option("--policy <FILE>", "the same as the policy argument")
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      `${TIMES}\nIt needs evidence to have been on. Without a policy it exits 1 if a decision is not reproduced.\n\nExample:\n  shiin replay --since 7d --policy draft.toml`,
    )
    .action(async (file, policy, options) =>
      (await import("../evidence/replay.ts")).replay(file, { policy, ...options }),
    );

  program
    .command("audit")
    .description("look after the audit log")
    .command("repair")
    .description("set a broken audit log aside, whole, and start a new one that records it")
    .action(async () => (await import("../evidence/repair.ts")).repair());
}

function addExport(program: Command): void {
  program
    .command("export")
    .description("send every project's unsent events to your log store, now")
    .option("--since <TIME>", "also send again what was recorded from this time on", parseTime)
    .option("--json", "print the result as JSON")
    .addHelpText("after", `${TIMES}\nThe daemon does this by itself, once [export] in config.toml names a destination.`)
    .action(async (options) => (await import("../evidence/export.ts")).exportNow(options));
}

function addKeys(program: Command): void {
  const key = program.command("key").description("manage the keys that sign receipts and encrypt replay inputs");
  key
    .command("init")
    .description("make the keys, in the OS keyring or the key file that config.toml asks for")
    .option("--replace-lost", "make new keys although the earlier ones can no longer be found")
    .action(async (options) => (await import("../evidence/key.ts")).initKey(options));
  key
    .command("rotate")
    .description("use new keys from now on, keeping the old ones to verify and replay")
    .action(async () => (await import("../evidence/key.ts")).rotateKey());
  key
    .command("public")
    .description("print the public key, as the JSON file that `shiin verify` takes")
    .option("--all", "print every public key, oldest first")
    .option("--json", "accepted for uniformity: the output is always JSON")
    .action(async (options) => (await import("../evidence/key.ts")).showPublicKey(options));
}

function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number of events, such as 50.");
  return Number(text);
}

function parseDecisions(text: string, earlier: string[] = []): string[] {
  const decisions = text.split(",");
  if (decisions.every((each) => ["allow", "deny", "pending"].includes(each))) return [...earlier, ...decisions];
  throw new InvalidArgumentError("Give allow, deny or pending, or several with commas between them.");
}
