// Decides recorded actions again. The engine is pure and the record holds all of its inputs, so the disk plays no part.

import type { DecisionValue } from "../../proto/action.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import { LEFT_TO_SANDBOX } from "../engine/confined.ts";
import { decide } from "../engine/decide.ts";
import type { Policy } from "../engine/policy.ts";
import type { Verdict } from "../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { compileWithDocuments } from "../policy/compile.ts";
import type { Replay } from "./replays.ts";

export interface ReplayRuling {
  decision: DecisionValue;
  reason: ReasonCode;
  /** A rule, as `rule:no-secrets`, or another finding's cause. */
  cause?: string;
}

export interface Comparison {
  before: ReplayRuling;
  after: ReplayRuling;
  /** Under another policy, the decision differs. Under its own, the decision or the reason does. */
  changed: boolean;
}

const compiled = new WeakMap<PolicySnapshot, Promise<Policy>>();

/** The recorded decision, against what this engine makes of the same inputs. */
export async function reproduce(replay: Replay): Promise<Comparison> {
  const before = replay.record.decision;
  const after = rulingOf(decide(await policiesOf(replay), replay.record.situation));
  return { before, after, changed: before.decision !== after.decision || before.reason !== after.reason };
}

/**
 * The recorded policy against another, under the team's ceiling of that time. Grants are left out of both: they end
 * with the policy they were given under.
 */
export async function whatIf(replay: Replay, policy: Policy): Promise<Comparison> {
  const situation = { ...replay.record.situation, grants: [], monitored: undefined };
  const recorded = await policiesOf(replay);
  const before = decide(recorded, situation);
  const after = decide([policy, ...recorded.filter(({ snapshot }) => snapshot.ceiling)], situation);
  return {
    before: rulingOf(before, after),
    after: rulingOf(after, before),
    changed: before.decision !== after.decision,
  };
}

/** Several rules may share in an allow. The one to name is the one that the other verdict lacks. */
function rulingOf({ decision, reason, findings }: Verdict, other?: Verdict): ReplayRuling {
  const isOwn = (cause: string) => !other?.findings.some((each) => each.result === "allow" && each.cause === cause);
  const own = reason === "allow.policy" ? findings.find(({ cause }) => isOwn(cause)) : undefined;
  return { decision, reason, cause: reason === "allow.confined" ? LEFT_TO_SANDBOX : (own ?? findings[0])?.cause };
}

function policiesOf({ snapshots }: Replay): Promise<Policy[]> {
  return Promise.all(
    snapshots.map((snapshot) => {
      const policy = compiled.get(snapshot) ?? compileWithDocuments(snapshot, DOCUMENT_FORMAT);
      compiled.set(snapshot, policy);
      return policy;
    }),
  );
}
