// What the engine takes and what it gives.
import type { DecisionValue, Grant, Mode, Stage, Task, TraceEntry, Usage } from "../../proto/action.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import type { RuleRef, TeamRef } from "../../proto/policy.ts";
import type { Action, Effect } from "./action.ts";

/** Every input to a decision except the policy. Plain data: it is what replay stores. */
export interface Situation {
  action: Action;
  task: Task | null;
  usage: Usage;
  mode: Mode;
  /** ISO 8601. Null, in a policy case, means that nothing has expired. */
  now: string | null;
  /** The unspent, unrevoked grants that might apply. */
  grants: Grant[];
  /** The posture of the agent's session, by document reference. */
  posture?: Record<string, unknown>;
  /** Monitor mode or a pause, under a team: where the team objects, its verdict stands alone, as the one that is enforced. */
  monitored?: true;
}

/** One reason for a verdict, for the person. */
export interface Finding {
  stage: Stage;
  /** `uncovered`: no rule allows the effect. */
  result: DecisionValue | "uncovered";
  /** Stable, and free of the agent's text: `rule:no-secrets`, `risk.bulk_delete`, `intent.scope`, `policy.no_rule`. */
  cause: string;
  /** A sentence. It may quote the policy or task, never a command or URL, so it is safe to log. */
  detail: string;
  rule?: RuleRef;
  /** The team's own policy objects, so no rule, pause or standing grant of the person's lifts it. */
  team?: TeamRef;
  /** The root of the project whose policy this comes from, where that is not the agent's own. */
  project?: string;
  /** The key in the session's posture of the document that objected, if it keeps one. */
  standing?: string;
  /** Indexes into the action's effects. Empty when the finding is about the action as a whole. */
  effects: number[];
}

export interface Verdict {
  decision: DecisionValue;
  reason: ReasonCode;
  /** The stage that decided; the policy stage for the default. */
  stage: Stage;
  /** Always five entries, in stage order. */
  trace: TraceEntry[];
  /** From every stage, those that decided first. */
  findings: Finding[];
  /** The id of the grant behind `allow.grant`. */
  grant?: string;
  /** The session's next posture, where a document keeps one. */
  postures?: Postures;
}

/** One for each way that the action may end. */
export interface Postures {
  posture?: Record<string, unknown>;
  postureIfRefused?: Record<string, unknown>;
}

/** Something that a person did, which may move a posture. `at` is in milliseconds since the epoch. */
export interface PostureSignal {
  signal: string;
  at: number;
}

/** The effects that a finding is about. */
export function effectsOf(finding: Finding, action: Action): Effect[] {
  return finding.effects.map((index) => action.effects[index]).filter((effect) => effect !== undefined);
}
