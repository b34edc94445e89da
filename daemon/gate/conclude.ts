// From a classified action to its outcome: the verdict, what it spends, and its record.

import type { Recorder } from "../audit/recorder.ts";
import type { Action } from "../engine/action.ts";
import { requestOf, snapshotDigestOf } from "../engine/request.ts";
import type { Situation } from "../engine/verdict.ts";
import { decideInSlices } from "../policy/decide.ts";
import { type Standing, standingOf } from "../state/ledger.ts";
import { isMonitoring } from "../state/monitor.ts";
import { settleWithPosture } from "../state/posture.ts";
import { nowOf } from "../store/clock.ts";
import { readPosture } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import type { Setting } from "./action.ts";
import { noticeOf } from "./explanation.ts";
import { decisionOf, MESSAGES, messageFor } from "./messages.ts";
import type { Outcome, Proposal } from "./proposal.ts";

/**
 * How things stand for one session. A batch shares it, so it can be as old as a classification takes. Settling checks
 * again for a changed task and a spent or revoked grant, but deadlines and monitor mode count as of this moment.
 */
export interface Moment extends Standing {
  now: string;
  isMonitored: boolean;
}

export function momentOf(store: Store, root: string, session: string): Moment {
  const now = nowOf(store);
  return { now, isMonitored: isMonitoring(store, now), ...standingOf(store, root, session, now) };
}

/** Decides, spends and records. Undefined when another caller spent first, so that the verdict is out of date. */
export async function conclude(
  proposal: Proposal & { id: string },
  classified: Action,
  { now, task, usage, grants, isMonitored }: Moment,
  { store, workspace, policies }: Setting,
  recorder: Recorder,
): Promise<Outcome | undefined> {
  const action = { ...classified, task: task?.id ?? null };
  const posture = policies[0].documents && readPosture(store, workspace.root, proposal.session);
  const situation: Situation = { action, task, usage, grants, mode: proposal.mode, now, posture };
  const verdict = await decideInSlices(policies, situation);

  const monitored = verdict.reason !== "deny.builtin" && isMonitored;
  const request = requestOf(action, snapshotDigestOf(policies));
  const message = messageFor(verdict, action);
  const { project } = workspace;
  const settling = monitored ? { ...proposal, hold: "none" as const } : proposal;
  const settlement = settleWithPosture(store, { project, proposal: settling, situation, verdict, request, message });
  if (!settlement) return undefined;

  const decision = settlement.refused
    ? decisionOf(proposal.id, "deny.policy", MESSAGES.refused)
    : decisionOf(proposal.id, verdict.reason, message, settlement.approval);
  try {
    const evaluation = { situation, policies: [...policies], verdict };
    await recorder.decision(project, {
      request,
      decision,
      evaluation,
      monitored,
      transitions: settlement.transitions,
    });
  } catch (error) {
    settlement.undo();
    throw error;
  }
  const notice = verdict.decision === "allow" || monitored ? undefined : noticeOf(verdict, action);
  return {
    decision,
    standAside: monitored,
    notice,
    judged: { action, request, verdict, situation, snapshot: policies[0].snapshot },
  };
}
