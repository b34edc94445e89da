// Writes a verdict to the database: what an allow spends, and the hold that a pending verdict opens. It is synchronous.
import type { ActionRequest, ApprovalRequest, Grant, Task, Usage } from "../../proto/action.ts";
import type { Placement } from "../../proto/approvals.ts";
import { canonicalJson, type Digest, digestOf } from "../../proto/canonical.ts";
import type { Transition } from "../audit/entry.ts";
import type { Project } from "../base/home.ts";
import { bindingOf } from "../engine/request.ts";
import { NO_USAGE, usageOf } from "../engine/usage.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";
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
import { readPosture, savePosture } from "../store/posture.ts";
import type { Store } from "../store/store.ts";
import { activeTask, addUsage, type TaskRun } from "../store/tasks.ts";
import { excerptOf } from "./excerpt.ts";
import { approvalOf, endHold, HOLD_SECONDS, newId, requested, secondsAfter } from "./transitions.ts";

/** What the caller says about its call that bears on a settlement. */
export interface CallTerms {
  agent: string;
  session: string;
  /** How a pending decision reaches a person: as a ticket, through the host's own prompt, or not at all. */
  hold: "ticket" | "host-prompt" | "none";
  /** The host's id for the call, which ties it to its after-event. */
  callId?: string;
  /** The host will send this action again at a later event. It is decided and recorded, but spends nothing. */
  preliminary?: boolean;
  /** The message of a denial that the operator gave while the caller waited. It stands even if the effects have changed. */
  refusal?: string;
}

export interface Unsettled {
  project: Project;
  terms: CallTerms;
  situation: Situation;
  verdict: Verdict;
  request: ActionRequest;
  /** For the agent. */
  message: string;
  /** Where a held line would run. */
  sandbox?: Placement;
}

export interface Settlement {
  kind: "settled";
  /** The operator has just denied this very action, so the answer is deny whatever the verdict, with this message. */
  refusal?: string;
  approval?: ApprovalRequest;
  transitions: Transition[];
  /** For when the decision could not be recorded. Gives counters back and drops a new hold, but revives no grant. */
  rollBack(): void;
}

/** The grant, limit or task is no longer what the verdict saw, so the action must be decided again. */
export const STALE = { kind: "stale" } as const;
export type Stale = typeof STALE;

const COUNTERS = Object.keys(NO_USAGE) as (keyof Usage)[];
const NOTHING: Settlement = { kind: "settled", transitions: [], rollBack() {} };

/** Makes a verdict take effect, and moves the session's posture in the same transaction. */
export function settle(store: Store, unsettled: Unsettled): Settlement | Stale {
  const { terms, situation, verdict } = unsettled;
  const { postures } = verdict;
  if (!postures) return settleVerdict(store, unsettled);
  const { places, session } = situation.action;
  return store.durably(() => {
    const saved = readPosture(store, places.root, session);
    if (canonicalJson(saved ?? null) !== canonicalJson(situation.posture ?? null)) return STALE;
    const settlement = settleVerdict(store, unsettled);
    if (settlement.kind === "stale") return STALE;
    // A host's own prompt can let the action run without asking again, so it is paid for now.
    const mayRun = verdict.decision === "allow" || (verdict.decision === "pending" && terms.hold === "host-prompt");
    const next =
      mayRun && settlement.refusal === undefined && !terms.preliminary ? postures.posture : postures.postureIfRefused;
    if (next) savePosture(store, places.root, session, next);
    return settlement;
  });
}

function settleVerdict(store: Store, unsettled: Unsettled): Settlement | Stale {
  const { terms, situation, verdict } = unsettled;
  if (verdict.decision === "deny") return NOTHING;
  if (terms.refusal !== undefined) return { ...NOTHING, refusal: terms.refusal };
  const now = situation.now ?? new Date().toISOString();
  const wanted = situation.task && !terms.preliminary ? usageOf(situation.action) : NO_USAGE;
  const isLimited = COUNTERS.some((counter) => wanted[counter] > 0 && situation.task?.limits?.[counter] !== undefined);
  const call = callOf(terms);
  const earlier = call && findCall(store, call)?.ticket;

  const work = (): Settlement | Stale => {
    const active = activeTask(store, situation.action.places.root, now);
    if (canonicalJson(active?.task ?? null) !== canonicalJson(situation.task)) return STALE;
    if (active && isLimited && !fits(active.task, spentOrReserved(store, active, now), wanted)) return STALE;
    const share = { run: active?.run ?? null, wanted };
    const settled =
      verdict.decision === "allow" ? spend(store, unsettled, share, now) : hold(store, unsettled, share, now);
    return settled.kind !== "stale" && earlier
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
export function callOf({ agent, session, callId }: CallTerms): Digest | null {
  return callId === undefined ? null : digestOf([agent, session, callId]);
}

/** What the action needs of a task's run. */
interface Share {
  run: string | null;
  wanted: Usage;
}

function spend(store: Store, unsettled: Unsettled, { run, wanted }: Share, now: string): Settlement | Stale {
  const { terms, situation, verdict, request } = unsettled;
  const transitions: Transition[] = [];
  if (verdict.grant !== undefined) {
    const denied = findRequest(store, bindingOf(request), "deny", now);
    if (denied) return { ...NOTHING, refusal: denied.message };
    const grant = situation.grants.find(({ id }) => id === verdict.grant);
    if (!grant) return STALE;
    const spent = grant.kind === "single-use" && !terms.preliminary;
    if (!(spent ? deleteGrant(store, grant.id) : countUse(store, grant.id))) return STALE;
    const details = { grant: grant.id, ticket: grant.ticket, kind: grant.kind, spent };
    transitions.push({ kind: "grant.used", requestId: request.id, details });
  }
  if (run === null || isNothing(wanted)) return { ...NOTHING, transitions };
  addUsage(store, run, wanted);
  return { kind: "settled", transitions, rollBack: () => addUsage(store, run, wanted, -1) };
}

function hold(store: Store, unsettled: Unsettled, { run, wanted }: Share, now: string): Settlement | Stale {
  const { project, terms, situation, verdict, request, message, sandbox } = unsettled;
  const { action } = situation;
  const binding = bindingOf(request);
  const denied = findRequest(store, binding, "deny", now);
  if (denied) return { ...NOTHING, refusal: denied.message };
  const isNews = (grant: Grant) => !situation.grants.some(({ id }) => id === grant.id);
  if (sessionGrants(store, action.places.root, action.session, now).some(isNews)) return STALE;
  const channel = terms.hold;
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
    call: isPrompt ? callOf(terms) : null,
    state: channel === "none" ? "unasked" : "open",
    reason: verdict.reason,
    message,
    created_at: now,
    expires_at: secondsAfter(now, HOLD_SECONDS),
    ended_at: channel === "none" ? now : null,
    task_run: isPrompt ? run : null,
    ...(isPrompt ? wanted : NO_USAGE),
  };
  insertHold(store, made, { ...excerptOf(action, verdict.findings), sandbox });
  return {
    kind: "settled",
    approval: channel === "ticket" ? approvalOf(made) : undefined,
    transitions: channel === "none" ? [] : [requested(made)],
    rollBack: () => deleteHold(store, made.ticket),
  };
}

/** What a task has spent, with what hosts' open prompts have reserved. */
export function spentOrReserved(store: Store, { run, spent }: TaskRun, now: string): Usage {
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
