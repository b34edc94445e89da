// From what an entrance says an action would do to the effects that the engine decides on.
import { ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { type Disk, realDisk } from "../base/disk.ts";
import { inSlices } from "../base/slices.ts";
import type { Classification, Places } from "../engine/action.ts";
import { tooLargeToExamine } from "./budget.ts";
import { complete } from "./given.ts";
import { signalHostFiles } from "./host-files.ts";
import { Inquiry } from "./inquiry.ts";
import type { Operation } from "./operation.ts";
import { looseFiles, perform } from "./operations.ts";
import { signalSecrets } from "./secrets/signal.ts";
import { runUntil, type Steps } from "./steps.ts";
import { UNKNOWN } from "./words.ts";

export interface Scene {
  places: Places;
  /** Where relative paths start. */
  cwd: string;
  disk?: Disk;
  /** The time for one command. */
  budgetMs?: number;
}

type ShellModule = typeof import("./shell/line.ts");

const BUDGET_MS = 1500;

let shellModule: ShellModule | undefined;

/** Throws only for input past a stated limit. What is not understood, and a walk that was cut short, are opaque. */
export async function classify(operations: Operation[], scene: Scene): Promise<Classification> {
  const lines = operations.flatMap(linesOf);
  for (const line of lines) checkSize(line);
  if (lines.length > 0) shellModule ??= await import("./shell/line.ts");
  const inquiry = new Inquiry(scene.places, scene.disk ?? realDisk, scene.budgetMs ?? BUDGET_MS);
  const isFinished = await runUntil(inquiry.budget.deadline, examine(inquiry, operations, scene.cwd));
  if (!isFinished) throw tooLargeToExamine("not all of its commands could be reached in time");
  for (const line of lines) shellModule?.suspectLine(inquiry, line);
  await inSlices(signalSecrets(inquiry.findings, scene.places, inquiry.view.disk));
  await inSlices(signalHostFiles(inquiry.findings.effects, scene.places, inquiry.view.disk));
  return inquiry.findings.result(lines.length > 0 ? lines.join("\n") : undefined);
}

function linesOf(operation: Operation): string[] {
  if (operation.op === "shell") return [operation.command];
  if (operation.op === "exec") return [operation.argv.join(" ")];
  if (operation.op !== "given") return [];
  return operation.effects.filter((effect) => effect.kind === "command").map((effect) => effect.value);
}

function checkSize(line: string): void {
  if (Buffer.byteLength(line) <= LIMITS.commandBytes) return;
  throw new ShiinError("SHIIN-GEN-0004", `The command is longer than the limit of ${LIMITS.commandBytes / 1024} KiB.`, {
    remedy: "Split it, or write long text with a file tool.",
  });
}

function* examine(inquiry: Inquiry, operations: Operation[], start: string): Steps {
  const anywhere = looseFiles(inquiry, start, "shell.exec");
  const folder = (path: string) => {
    const [spot] = anywhere.peek(path.replace(/^~(?=\/|$)/, () => inquiry.places.home) || ".");
    return spot && !spot.unsure ? { cwd: spot.path, pwd: spot.spelt } : { cwd: UNKNOWN, pwd: UNKNOWN };
  };
  const run = (command: string | string[], cwd = ".") =>
    (shellModule as ShellModule).runLine(inquiry, command, folder(cwd));
  for (const operation of operations) {
    inquiry.budget.startCommand();
    if (operation.op === "shell") yield* run(operation.command, operation.cwd);
    else if (operation.op === "exec") yield* run(operation.argv);
    else if (operation.op !== "given") yield* perform(inquiry, folder(".").cwd, operation);
    else yield* complete(inquiry, operation.actionType, operation.effects, run);
  }
}
