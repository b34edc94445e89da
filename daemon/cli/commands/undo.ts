import type { Command } from "commander";
import { parseTime } from "../evidence/time.ts";

const TARGET = "an id from `shiin changes`, files or folders, or an id and then files";
const TIMES = "\nA TIME is an age, such as 10m, 12h or 7d, or a UTC time, such as 2026-10-12T13:00.";

export function addUndoCommands(program: Command): void {
  selecting(program.command("changes"), "[path...]", "only changes to these files or folders")
    .description("list what agents' actions changed here, most recent last")
    .option("--all", "list every action that is kept, and what changed between actions")
    .option("--json", "print the list as JSON")
    .action(async (words, options) => (await import("../undo/changes.ts")).listChanges(words, options));

  selecting(program.command("diff"), "[id-or-path...]", TARGET)
    .description("show what the last action changed, or the one you name")
    .action(async (words, options) => (await import("../undo/diff.ts")).showDiff(words, options));

  selecting(program.command("undo"), "[id-or-path...]", TARGET)
    .description("take back what the last action changed, or the one you name")
    .option("-y, --yes", "do not ask; stop if a file has changed since, is guarded, or may hold your own edit")
    .option("--force", "take those files back too; what they hold now is saved")
    .option("--partial", "leave those files, and take back the rest")
    .option("--dry-run", "only list what would be done")
    .action(async (words, options) => (await import("../undo/undo.ts")).undo(words, options));
}

function selecting(command: Command, argument: string, meaning: string): Command {
  return command
    .argument(argument, meaning)
    .option("--session [ID]", "every action of this session (default: the latest)")
    .option("--task [ID]", "every action under this task (default: the latest)")
    .option("--since <TIME>", "every action from this time on", parseTime)
    .addHelpText("after", TIMES);
}
