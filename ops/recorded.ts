// Decides a file of recorded agent commands in the sample project, and names what held each one.
import { readText } from "../daemon/base/files.ts";
import type { Action, Effect } from "../daemon/engine/action.ts";
import { effectsOf } from "../daemon/engine/verdict.ts";
import type { Previewed } from "../daemon/gate/preview.ts";
import type { DecisionValue } from "../proto/action.ts";
import { whyStoppedInside } from "./inside.ts";
import { SampleProject } from "./sample-project.ts";

export interface Recorded {
  source: string;
  command: string;
}

export interface Decided extends Recorded {
  /** stopped: it is allowed, and the sandbox would probably keep it from doing its work. */
  decision: DecisionValue | "stopped";
  causes: string[];
}

export function readRecords(file: string): Recorded[] {
  return readText(file)
    .split("\n")
    .flatMap((line, index) => {
      if (line.trim() === "") return [];
      try {
        const { source = "(no source)", command } = JSON.parse(line);
        if (typeof command !== "string") throw new Error("it has no command");
        return { source: String(source), command };
      } catch (cause) {
        throw new Error(`${file}:${index + 1} is not a recorded command`, { cause });
      }
    });
}

export async function decideAll(records: Recorded[], policy?: string, confines = false): Promise<Decided[]> {
  const project = new SampleProject({}, policy);
  try {
    const decided: Decided[] = [];
    for (const record of records) {
      decided.push(decidedAs(record, await project.judge(record.command, { confines, withUndo: confines })));
    }
    return decided;
  } finally {
    project.remove();
  }
}

/** One project's commands in order, with `shiin allow`'s proposal accepted at each hold. */
export async function replay(
  records: Recorded[],
  policy?: string,
  confines = false,
): Promise<(Decided & { madeRule: boolean })[]> {
  const project = new SampleProject({}, policy);
  try {
    const replayed = [];
    for (const { command } of records) await project.furnishFor(command);
    for (const record of records) {
      const previewed = await project.judge(record.command, { confines, withUndo: confines });
      const madeRule = previewed.verdict.decision === "pending" && (await project.allow(previewed));
      replayed.push({ ...decidedAs(record, previewed), madeRule });
    }
    return replayed;
  } finally {
    project.remove();
  }
}

function decidedAs(record: Recorded, previewed: Previewed): Decided {
  const { decision } = previewed.verdict;
  const why = decision === "allow" ? whyStoppedInside(previewed) : undefined;
  return why
    ? { ...record, decision: "stopped", causes: [`inside: ${why}`] }
    : { ...record, decision, causes: causesOf(previewed) };
}

/** In percent. */
export function shareOf(decided: Decided[], wanted: Decided["decision"]): number {
  return (100 * decided.filter(({ decision }) => decision === wanted).length) / decided.length;
}

function causesOf({ verdict, situation: { action } }: Previewed): string[] {
  const causes = verdict.findings.flatMap((finding) => {
    if (finding.result === "allow") return [];
    const isGeneral = finding.result === "uncovered" || finding.cause === "risk.opaque_command";
    return isGeneral ? effectsOf(finding, action).map((effect) => causeOf(effect, action)) : finding.cause;
  });
  return [...new Set(causes)];
}

/** Coarse enough that like commands count together. */
function causeOf(effect: Effect, { commands, places }: Action): string {
  const command = effect.kind === "command" ? commands[effect.command ?? -1] : undefined;
  if (command?.why) return `${command.program}: ${command.why}`;
  if (command) return `no rule for ${/^\S*( [a-z][\w:-]*(?= |$)){0,2}/.exec(command.text)?.[0]}`;
  if (effect.kind !== "path") return `${effect.action_type} ${effect.host ?? effect.note ?? effect.kind}`;
  return `${effect.action_type} ${effect.value.replace(places.home, "~").split("/", 2).join("/")}`;
}
