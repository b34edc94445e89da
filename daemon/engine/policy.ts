// A compiled policy, as the engine sees it. daemon/policy builds one from a snapshot.
import type { Digest } from "../../proto/canonical.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import type { Documents } from "./documents.ts";
import type { CompiledRule, Selectors } from "./selectors.ts";

/** One effect, as Cedar is asked about it. Patterns are matched beforehand, and passed in as the rules they belong to. */
export interface Question {
  type: string;
  requestType: string;
  agent: string;
  session: string;
  task: string | null;
  /** False for what no rule may allow. */
  coverable: boolean;
  named: boolean;
  tree: boolean;
  resources: CompiledRule[];
  commands: CompiledRule[];
  hosts: CompiledRule[];
  branches: CompiledRule[];
}

export interface Policy {
  digest: Digest;
  snapshot: PolicySnapshot;
  rules: CompiledRule[];
  selectors: Selectors;
  /** The rules that determine Cedar's answer, in file order: the restrictions if any apply, else the allows. */
  ask(question: Question): CompiledRule[];
  /** Absent when no layer names any. */
  documents?: Documents;
}
