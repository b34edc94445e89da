// From what an entrance says an action would do to the effects that the engine decides on.

import { Code, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { type Disk, realDisk } from "../base/disk.ts";
import { inSlices } from "../base/slices.ts";
import type { Classification, Places } from "../engine/action.ts";
import type { TellingNames } from "../engine/patterns/telling.ts";
import { Analysis, type PathUse } from "./analysis.ts";
import { type GitReader, realGit } from "./git/reader.ts";
import { complete } from "./given.ts";
import { signalHostFiles } from "./host-files.ts";
import { needOf } from "./needs.ts";
import type { Operation } from "./operation.ts";
import { filesOfOperation, perform } from "./operations.ts";
import { markPurposes } from "./purposes.ts";
import { markNewEnvFiles } from "./secrets/env-files.ts";
import { signalSecrets } from "./secrets/signal.ts";
import { runSteps, type Steps } from "./steps.ts";
import { UNKNOWN } from "./words.ts";

export interface ClassifyOptions {
  places: Places;
  /** Where relative paths start. */
  cwd: string;
  disk?: Disk;
  git?: GitReader;
  /** The work for one command, in the units of budget.ts. */
  budget?: number;
  /** The action is to run inside the sandbox. */
  confined?: boolean;
  /** The names that the policies spell. Only a large sweep asks for them, and then reports little else. */
  tellingNames?: (use: PathUse) => TellingNames;
}

type ShellModule = typeof import("./shell/line.ts");

let shellModule: ShellModule | undefined;

/** Throws only for input past a stated limit. What is not understood, and a walk that was cut short, are opaque. */
export async function classify(operations: Operation[], options: ClassifyOptions): Promise<Classification> {
  const lines = operations.flatMap(linesOf);
  for (const line of lines) checkSize(line);
  if (lines.length > 0) shellModule ??= await import("./shell/line.ts");
  const { places, disk = realDisk, git = realGit(places, disk), budget } = options;
  const analysis = new Analysis(places, disk, git, budget);
  analysis.isConfined = options.confined ?? false;
  analysis.tellingNames = options.tellingNames;
  await runSteps(examine(analysis, operations, options.cwd));
  for (const line of lines) shellModule?.flagMentionsOfShiin(analysis, line);
  const { withheld } = analysis.view;
  if (withheld !== undefined) analysis.collector.markUnfinished(`Shiin may not list ${withheld}`);
  for (const command of options.confined ? analysis.collector.commands : []) {
    const needs = needOf(command);
    if (needs) command.needs = needs;
  }
  await runSteps(signalSecrets(analysis));
  await inSlices(signalHostFiles(analysis.collector.effects, places, disk));
  markNewEnvFiles(analysis.collector, places, disk);
  await inSlices(markPurposes(analysis.collector, places, options.confined ? disk : undefined));
  return analysis.collector.result(lines.length > 0 ? lines.join("\n") : undefined);
}

function linesOf(operation: Operation): string[] {
  if (operation.op === "shell") return [operation.command];
  if (operation.op === "exec") return [operation.argv.join(" ")];
  if (operation.op !== "given") return [];
  return operation.effects.filter((effect) => effect.kind === "command").map((effect) => effect.value);
}

function checkSize(line: string): void {
  if (Buffer.byteLength(line) <= LIMITS.commandBytes) return;
  throw new ShiinError(Code.tooLarge, `The command is longer than the limit of ${LIMITS.commandBytes / 1024} KiB.`, {
    remedy: "Split it, or write long text with a file tool.",
  });
}

function* examine(analysis: Analysis, operations: Operation[], start: string): Steps {
  const anywhere = filesOfOperation(analysis, start, "shell.exec");
  const folder = (path: string) => {
    const [spot] = anywhere.peek(path.replace(/^~(?=\/|$)/, () => analysis.places.home) || ".");
    return spot && !spot.unsure ? { cwd: spot.path, pwd: spot.spelt } : { cwd: UNKNOWN, pwd: UNKNOWN };
  };
  const run = (command: string | string[], cwd = ".") =>
    (shellModule as ShellModule).runLine(analysis, command, folder(cwd));
  for (const operation of operations) {
    analysis.budget.startCommand();
    if (operation.op === "shell") yield* run(operation.command, operation.cwd);
    else if (operation.op === "exec") yield* run(operation.argv);
    else if (operation.op !== "given") yield* perform(analysis, folder(".").cwd, operation);
    else yield* complete(analysis, operation.actionType, operation.effects, run);
  }
}
