// What the gate and the approvals hand to the audit log. It is redacted there, never before.
import type { ActionRequest, Decision } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { ShiinError } from "../../proto/codes.ts";
import type { TransitionKind } from "../../proto/evidence.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";

/** A change to a request, a grant, or anything else that an operator controls. `details` holds nothing that an agent wrote. */
export interface Transition {
  kind: TransitionKind;
  requestId?: string;
  details: Record<string, string | number | boolean | null>;
}

export interface DecisionEntry {
  request: ActionRequest;
  decision: Decision;
  /** Absent when a failure or panic denied the action before it was evaluated. */
  evaluation?: {
    situation: Situation;
    /** The trusted policy, then the working file where that differs. The stricter verdict stood. */
    policies: { digest: Digest; snapshot: PolicySnapshot }[];
    verdict: Verdict;
  };
  failure?: ShiinError;
  /** The panic latch denied it. */
  panic?: boolean;
  /** Monitor mode: recorded, but not enforced. */
  monitored?: boolean;
  /** Of the team's bundle that was in force. */
  teamVersion?: number;
  /** The id of the confined command from which the action came. */
  parent?: string;
  /** Where a shell line runs if it is allowed. Absent when the call cannot be confined. */
  containment?: { kind: "inside" } | { kind: "outside"; why: string };
  /** Recorded after the decision, in the same batch. */
  transitions: Transition[];
}
