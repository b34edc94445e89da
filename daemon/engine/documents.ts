// Rules in another language, from the documents that a policy's layers name. They can only restrict.

import type { Work } from "../base/slices.ts";
import type { Action } from "./action.ts";
import type { Finding, Postures, Situation } from "./verdict.ts";

/** The postures are absent when no document keeps state. The gate saves the one that fits its final decision. */
export interface DocumentAnswer extends Postures {
  findings: Finding[];
}

/** Path globs, by what a match does to an action. */
export interface Globs {
  restricting: string[];
  allowing: string[];
}

/** A policy's documents, compiled. */
export interface Documents {
  /** Every file that they were read from. */
  files: string[];
  /** Every path glob in them, enforced or not, in the policy's own syntax. */
  globs: Globs;
  /** The tools that they block or hold, by name. */
  tools: string[];
  /** One for each document. An action must keep within all of them. */
  limits: DocumentLimits[];
  /** Pure, like the engine that calls it. */
  check(situation: Situation): Work<DocumentAnswer>;
  /** The same answer from another thread, where `check` would stall other callers. Undefined for other actions. */
  checkInThread(situation: Situation): Promise<DocumentAnswer> | undefined;
}

/**
 * What one document always enforces on paths and hosts, as data, for a sandbox. A rule with a condition counts as in
 * force, and one that is only monitored is left out. Paths are globs in the policy's own syntax.
 */
export interface DocumentLimits {
  /** Neither read nor changed. */
  forbidden?: { paths: string[]; except: string[] };
  /** Nothing else is read, or changed. */
  allowed?: { read: string[]; write: string[] };
  /** In a host, `*` is one label and `**` several. `block` wins over `allow`, and the default takes the rest. */
  egress?: { allow: string[]; block: string[]; default: "allow" | "block" };
}

/** Whether a document denied or held the action. The policy stage's other restrictions are rules and objections. */
export function isFromDocument({ stage, result, rule, cause }: Finding, { objections = [] }: Action): boolean {
  const restricts = stage === "policy" && (result === "deny" || result === "pending");
  return restricts && !rule && !objections.some((objection) => objection.cause === cause);
}
