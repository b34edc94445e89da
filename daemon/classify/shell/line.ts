import { CONTROL } from "../../engine/action.ts";
import type { Analysis } from "../analysis.ts";
import { refChangesOf } from "../git/ref-changes.ts";
import { mentionsControl } from "../programs/tools/control.ts";
import type { Steps } from "../steps.ts";
import { signalUnsaved } from "../unsaved.ts";
import { UNKNOWN, unmarked, WORDS } from "../words.ts";
import { type Frame, Input, ShellLine } from "./context.ts";
import { SHELL } from "./interpreter.ts";
import { invoke } from "./invoke.ts";
import { CommandReport } from "./report.ts";
import { type Folder, freshState } from "./state.ts";

/** Reports what a shell line would do, or a program that is started with these arguments and no shell. */
export function* runLine(analysis: Analysis, command: string | string[], folder: Folder): Steps {
  const words = [command].flat().map((word) => unmarked(word, UNKNOWN));
  const line = new ShellLine(analysis, words.join(" "));
  const commandsBefore = analysis.collector.commands.length;
  const { all: refChanges } = refChangesOf(analysis.view);
  const changesBefore = refChanges.length;
  do {
    refChanges.length = changesBefore;
    const frame: Frame = {
      line,
      shell: SHELL,
      dialect: "either",
      source: "",
      name: UNKNOWN,
      depth: -1,
      stdin: new Input(),
      captured: false,
      loops: 0,
      functions: [],
      traps: [],
    };
    if (typeof command === "string") yield* SHELL.script(line.text, freshState(folder, new Map(), [WORDS]), frame);
    else {
      const report = new CommandReport(line, words, folder.cwd);
      yield* invoke(report, words, { folder, env: new Map(), frame });
      report.finish();
    }
    for (let work = line.postponed.shift(); work; work = line.postponed.shift()) yield* work();
  } while (line.nextReading());
  // A line of comments does nothing, but an action needs an effect.
  if (analysis.collector.commands.length === commandsBefore) new CommandReport(line, [], folder.cwd).finish();
  yield* signalUnsaved({ analysis, deleted: line.deleted });
}

/** Where part of a line cannot be followed, any of its text may run. */
export function flagMentionsOfShiin({ collector }: Analysis, text: string): void {
  const isFollowed = !collector.isUnfinished && collector.commands.every(({ kind }) => kind !== "unknown");
  if (isFollowed || !mentionsControl(text)) return;
  const note = "It spells a command that changes Shiin, or names Shiin's state or keys.";
  collector.withoutCommand.add({ kind: "control", value: "shiin", confidence: "exact", action_type: CONTROL, note });
}
