// What `setup`, `uninstall` and `doctor` did and found.
import { ShiinError } from "../../proto/codes.ts";
import type { Problem } from "../hosts/host.ts";

/** A `problem` means that agents are unprotected or locked out; a `warning`, that protection is weaker than it seems. */
export type InstallFinding =
  | { topic: string; status: "ok"; message: string }
  | { topic: string; status: "warning" | "problem"; message: string; remedy: string };

export function ok(topic: string, message: string): InstallFinding {
  return { topic, status: "ok", message };
}

export function warning(topic: string, message: string, remedy: string): InstallFinding {
  return { topic, status: "warning", message, remedy };
}

export function problem(topic: string, message: string, remedy: string): InstallFinding {
  return { topic, status: "problem", message, remedy };
}

/** `otherwise` is the remedy for an error that brings none of its own. */
export function thrownProblem(topic: string, thrown: unknown, otherwise: string): InstallFinding {
  const error = ShiinError.from(thrown);
  return problem(topic, `${error.message} [${error.code}]`, (error === thrown && error.remedy) || otherwise);
}

export function hostFinding(topic: string, { severity, message, remedy }: Problem): InstallFinding {
  return (severity === "off" ? problem : warning)(topic, message, remedy);
}

export function hasProblem(findings: InstallFinding[]): boolean {
  return findings.some(({ status }) => status === "problem");
}
