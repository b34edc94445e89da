// What the gate reads before a decision, and writes after it. Both are synchronous, and on every action's path.
import type { ActionRequest, ApprovalRequest, Grant, Task, Usage } from "../../proto/action.ts";
import { canonicalJson, type Digest, digestOf } from "../../proto/canonical.ts";
import type { Transition } from "../audit/entry.ts";
import type { Project } from "../base/home.ts";
import { bindingOf } from "../engine/request.ts";
import { NO_USAGE, usageOf } from "../engine/usage.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";
import type { Proposal } from "../gate/proposal.ts";
import { countUse, deleteGrant, sessionGrants } from "../store/grants.ts";
import {
  deleteHold,
  findCall,
  findHold,
  findRequest,
  forgetCall,
  type Hold,
  insertHold,
  reservedOf,
} from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { activeTask, addUsage, type TaskRun } from "../store/tasks.ts";
import { excerptOf } from "./excerpt.ts";
import { approvalOf, endHold, HOLD_SECONDS, newId, requested, secondsAfter } from "./transitions.ts";

export interface Standing {
  task: Task | null;
  /** Spent, and reserved by hosts' open prompts. */
  usage: Usage;
  grants: Grant[];
}

export interface Judged {
  project: Project;
  proposal: Proposal;
  situation: Situation;
  verdict: Verdict;
  request: ActionRequest;
  /** For the agent. */
  message: string;
}

export interface Settlement {
  approval?: ApprovalRequest;
  /** The operator has just denied this very action, so the answer is deny whatever the verdict. */
  refused?: boolean;
  transitions: Transition[];
  /** For when the decision could not be recorded. Gives counters back and drops a new hold, but revives no grant. */
  undo(): void;
}

const COUNTERS = Object.keys(NO_USAGE) as (keyof Usage)[];
const NOTHING: Settlement = { transitions: [], undo() {} };
const REFUSED: Settlement = { ...NOTHING, refused: true };

export function standingOf(store: Store, root: string, session: string, now: string): Standing {
  const active = activeTask(store, root, now);
  return {
    task: active?.task ?? null,
    usage: active ? committedOf(store, active, now) : NO_USAGE,
    grants: sessionGrants(store, root, session, now),
  };
}

/** Makes a verdict take effect. Undefined when its grant, limit or task is no longer what it saw: decide again. */
export function settle(store: Store, judged: Judged): Settlement | undefined {
  const { proposal, situation, verdict } = judged;
  if (verdict.decision === "deny") return NOTHING;
  if (proposal.refused) return REFUSED;
  const now = situation.now ?? new Date().toISOString();
  const wanted = situation.task && !proposal.rehearsal ? usageOf(situation.action) : NO_USAGE;
  const isLimited = COUNTERS.some((counter) => wanted[counter] > 0 && situation.task?.limits?.[counter] !== undefined);
  const call = callOf(proposal);
  const earlier = call && findCall(store, call)?.ticket;

  const work = (): Settlement | undefined => {
    const active = activeTask(store, situation.action.places.root, now);
    if (canonicalJson(active?.task ?? null) !== canonicalJson(situation.task)) return undefined;
    if (active && isLimited && !fits(active.task, committedOf(store, active, now), wanted)) return undefined;
    const share = { run: active?.run ?? null, wanted };
    const settled = verdict.decision === "allow" ? spend(store, judged, share, now) : hold(store, judged, share, now);
    return settled && earlier
      ? { ...settled, transitions: [...supersede(store, earlier, now), ...settled.transitions] }
      : settled;
  };
  if (verdict.grant !== undefined || isLimited) return store.durably(work);
  return verdict.decision === "allow" && isNothing(wanted) && !earlier ? work() : store.exclusively(work);
}

/**
 * Where a host has no id for a call, a retry looks like the same call. The earlier prompt is then over,
 * and the after-tool event that follows is no approval of it.
 */
function supersede(store: Store, ticket: string, now: string): Transition[] {
  forgetCall(store, ticket);
  const earlier = findHold(store, ticket);
  return earlier?.state === "open" ? [endHold(store, earlier, "withdrawn", now)] : [];
}

/** Identifies a host's call in both of its events. */
export function callOf({ agent, session, callId }: Proposal): Digest | null {
  return callId === undefined ? null : digestOf([agent, session, callId]);
}

/** What the action needs of a task's run. */
interface Share {
  run: string | null;
  wanted: Usage;
}

function spend(store: Store, judged: Judged, { run, wanted }: Share, now: string): Settlement | undefined {
  const { proposal, situation, verdict, request } = judged;
  const transitions: Transition[] = [];
  if (verdict.grant !== undefined) {
    if (findRequest(store, bindingOf(request), "deny", now)) return REFUSED;
    const grant = situation.grants.find(({ id }) => id === verdict.grant);
    if (!grant) return undefined;
    const spent = grant.kind === "single-use" && !proposal.rehearsal;
    if (!(spent ? deleteGrant(store, grant.id) : countUse(store, grant.id))) return undefined;
    const details = { grant: grant.id, ticket: grant.ticket, kind: grant.kind, spent };
    transitions.push({ kind: "grant.used", requestId: request.id, details });
  }
  if (run === null || isNothing(wanted)) return { ...NOTHING, transitions };
  addUsage(store, run, wanted);
  return { transitions, undo: () => addUsage(store, run, wanted, -1) };
}

function hold(store: Store, judged: Judged, { run, wanted }: Share, now: string): Settlement | undefined {
  const { project, proposal, situation, verdict, request, message } = judged;
  const { action } = situation;
  const binding = bindingOf(request);
  if (findRequest(store, binding, "deny", now)) return REFUSED;
  const isNews = (grant: Grant) => !situation.grants.some(({ id }) => id === grant.id);
  if (sessionGrants(store, action.places.root, action.session, now).some(isNews)) return undefined;
  const channel = proposal.hold;
  const existing = channel === "ticket" ? findRequest(store, binding, "open", now) : undefined;
  if (existing) return { ...NOTHING, approval: approvalOf(existing) };

  const isPrompt = channel === "host-prompt";
  const made: Hold = {
    ticket: newId("t"),
    request_id: request.id,
    project: project.root,
    root: action.places.root,
    agent: action.agent.id,
    session: action.session,
    task: action.task,
    policy_snapshot: request.policy_snapshot,
    binding,
    channel,
    call: isPrompt ? callOf(proposal) : null,
    state: channel === "none" ? "unasked" : "open",
    reason: verdict.reason,
    message,
    created_at: now,
    expires_at: secondsAfter(now, HOLD_SECONDS),
    ended_at: channel === "none" ? now : null,
    task_run: isPrompt ? run : null,
    ...(isPrompt ? wanted : NO_USAGE),
  };
  insertHold(store, made, excerptOf(action, verdict.findings));
  return {
    approval: channel === "ticket" ? approvalOf(made) : undefined,
    transitions: channel === "none" ? [] : [requested(made)],
    undo: () => deleteHold(store, made.ticket),
  };
}

function committedOf(store: Store, { run, spent }: TaskRun, now: string): Usage {
  const usage = reservedOf(store, run, now);
  for (const counter of COUNTERS) usage[counter] += spent[counter];
  return usage;
}

function fits({ limits }: Task, used: Usage, wanted: Usage): boolean {
  return COUNTERS.every((name) => wanted[name] === 0 || used[name] + wanted[name] <= (limits?.[name] ?? Infinity));
}

function isNothing(usage: Usage): boolean {
  return COUNTERS.every((counter) => usage[counter] === 0);
}
