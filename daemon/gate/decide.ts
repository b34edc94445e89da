// The decide step: the engine's verdict on a classified action. Nothing is changed yet.
import type { ActionRequest } from "../../proto/action.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import { inSlices } from "../base/slices.ts";
import type { Action } from "../engine/action.ts";
import { isTeamsVerdict } from "../engine/ceiling.ts";
import { deciding } from "../engine/decide.ts";
import type { Policy } from "../engine/policy.ts";
import { requestOf, snapshotDigestOf } from "../engine/request.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";
import { withLinks } from "../policy/links.ts";
import type { SessionState } from "../state/session.ts";
import { readPosture } from "../store/posture.ts";
import type { Classified, Containment } from "./classify.ts";
import type { Context } from "./context.ts";
import type { Proposal } from "./proposal.ts";

/** A verdict, with all that it was reached from. */
export interface Judged {
  action: Action;
  /** The action in its wire form, which the log records and a grant is bound to. */
  request: ActionRequest;
  situation: Situation;
  policies: Policy[];
  /** The trusted policy's snapshot. */
  snapshot: PolicySnapshot;
  verdict: Verdict;
  /** Monitor mode or a pause: the verdict is recorded, and not enforced. Built-in protections and a team still hold. */
  monitored: boolean;
  containment: Containment | undefined;
}

export async function decideAction(
  proposal: Proposal,
  classified: Classified,
  session: SessionState,
  context: Context,
): Promise<Judged> {
  const { now, task, usage, grants } = session;
  const {
    store,
    workspace,
    policies: { trusted, team },
  } = context;
  const isMonitored = isMonitoredCall(proposal, session, context);
  const { policies } = classified;
  const action = withLinks({ ...classified.action, task: task?.id ?? null }, policies, task);
  const posture = trusted.documents && readPosture(store, workspace.root, proposal.session);
  const situation: Situation = { action, task, usage, grants, mode: proposal.mode, now, posture };
  if (isMonitored && team) situation.monitored = true;
  const verdict = await decideInSlices(policies, situation);
  const request = requestOf(action, snapshotDigestOf(policies));
  const monitored = isMonitored && verdict.reason !== "deny.builtin" && !isTeamsVerdict(verdict);
  return {
    action,
    request,
    situation,
    policies,
    snapshot: trusted.snapshot,
    verdict,
    monitored,
    containment: classified.containment,
  };
}

/** The sandbox is made from every layer, so where a team requires it, a pause does not reach commands. */
export function isMonitoredCall({ launch, parent }: Proposal, session: SessionState, { policies }: Context): boolean {
  const isCommand = launch !== undefined || parent !== undefined;
  return session.isMonitored && !(isCommand && policies.team?.settings.require_confinement);
}

/** The engine's verdict, reached without stalling the process's other callers. */
async function decideInSlices(policies: readonly Policy[], situation: Situation): Promise<Verdict> {
  if (!policies.some(({ documents }) => documents)) return inSlices(deciding(policies, situation));
  const ready = await Promise.all(policies.map((policy) => withLongScanDone(policy, situation)));
  return inSlices(deciding(ready, situation));
}

/** The policy for this one situation. Where its documents must scan a long text, another thread has done so. */
async function withLongScanDone(policy: Policy, situation: Situation): Promise<Policy> {
  const { documents } = policy;
  const answer = await documents?.checkInThread(situation);
  if (!documents || !answer) return policy;
  return {
    ...policy,
    documents: {
      ...documents,
      *check() {
        yield;
        return answer;
      },
    },
  };
}
