// Prints what `setup`, `uninstall` and `doctor` did and found.
import { homedir } from "node:os";
import { printable } from "../base/text.ts";
import type { InstallFinding } from "../install/findings.ts";
import { colour, printFields } from "./output.ts";

export function printFindings(...findings: InstallFinding[]): void {
  if (findings.length > 0) printFields(findings.map((finding) => [finding.topic, describe(finding)]));
}

/** Text for a person: safe on a terminal, and with the home folder as `~`. */
export function forTerminal(text: string): string {
  const lines = ` ${text}`.replaceAll(` ${homedir()}/`, " ~/").trim().split("\n");
  return lines.map((line) => printable(line)).join("\n");
}

function describe(finding: InstallFinding): string {
  if (finding.status === "ok") return forTerminal(finding.message);
  const paint = finding.status === "problem" ? colour.red : colour.yellow;
  return `${paint(`${finding.status}:`)} ${forTerminal(finding.message)}\n${forTerminal(finding.remedy)}`;
}
