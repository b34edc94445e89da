// Rules for all output: results go to stdout, and errors, warnings and progress to stderr. Colour follows NO_COLOR
// and the terminal. Anything an agent wrote passes through `printable` first; `--json` prints one value and no colour.
import pc from "picocolors";
import { printable } from "../base/text.ts";

export const colour = pc.createColors(Boolean(process.stdout.isTTY) && !process.env.NO_COLOR);

export function print(...lines: string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

export function warn(message: string): void {
  process.stderr.write(`shiin: ${message}\n`);
}

/** For an operator's change that was made although an audit log could not take it. */
export function warnIfUnrecorded(problem: string | undefined): void {
  if (problem === undefined) return;
  const lines = problem.split("\n").map((line) => printable(line));
  warn(`The change was made, but is missing from an audit log. ${lines.join("\n")}`);
}

/** JSON in which even the controls that JSON lets through are escaped. */
export function toJson(value: unknown, indent?: number): string {
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u200b-\u200f\u2028-\u202e\u2066-\u2069]/g,
    escaped,
  );
}

export function printJson(value: unknown): void {
  print(toJson(value, 2));
}

/** Labelled values in two columns. Further lines of a value stay in its column. */
export function printFields(fields: [label: string, value: string][]): void {
  const indent = `\n${" ".repeat(14)}`;
  print(...fields.map(([label, value]) => `${colour.dim(label.padEnd(13))} ${value.replaceAll("\n", indent)}`));
}

export function colourDecision(decision: string, text = decision): string {
  if (decision === "allow") return colour.green(text);
  return decision === "deny" ? colour.red(text) : colour.yellow(text);
}
