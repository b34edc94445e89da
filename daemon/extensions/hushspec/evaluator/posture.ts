// What is remembered of an agent's session under one document: its posture state, and what it has spent.
import type { PostureSignal } from "../../../engine/verdict.ts";
import { flatten } from "./conditions.ts";
import type { Document } from "./document.ts";
import { NATIVE_TYPES } from "./evaluate.ts";
import type { OriginProfile, Posture } from "./extensions.ts";
import { stateOf, transitionOn } from "./guards.ts";
import { type BlockRuling, denyRuling } from "./ruling.ts";

/** By budget key, such as `file_writes`. */
export type BudgetCounts = Record<string, number>;

export interface SessionPosture {
  /** Absent without a posture extension. */
  state?: string;
  /** When the state was entered, in milliseconds since the epoch. */
  since: number;
  /** In this state. Posture budgets count these. */
  spent: BudgetCounts;
  /** In the whole session. Origin budgets and `rate` conditions count these. */
  counters: BudgetCounts;
  /** Signals from a person since the last action, oldest first. */
  heard?: PostureSignal[];
}

export const BUDGET_KEYS = [...NATIVE_TYPES.values()].flatMap(({ budget }) => budget ?? []);

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Whether a decision can depend on earlier ones. Other documents cost no write to the database. */
export function isStateful({ rules = {}, extensions }: Document): boolean {
  return Boolean(
    extensions?.posture ||
      extensions?.origins?.profiles?.some((profile) => profile.budgets) ||
      Object.values(rules).some(({ when }) => when && flatten(when).some((part) => part.rate)),
  );
}

/** The posture at `now`. A profile's posture only starts a session, or it would undo a lockdown on every request. */
export function postureAt(
  document: Document,
  saved: SessionPosture | undefined,
  now: number,
  profile?: OriginProfile,
): SessionPosture {
  const posture = document.extensions?.posture;
  const counters = saved?.counters ?? Object.fromEntries(BUDGET_KEYS.map((key) => [key, 0]));
  if (!posture || saved?.state === undefined) {
    return { state: profile?.posture ?? posture?.initial, since: now, spent: {}, counters };
  }
  const { heard = [], ...before } = saved;
  const follow = (session: SessionPosture, { signal, at }: PostureSignal) =>
    afterSignal(document, afterTimeouts(posture, session, at), [signal], at);
  return afterTimeouts(posture, heard.reduce(follow, before), now);
}

/** Follows the transition for the first of the signals that has one. Staying in a state does not refill its budgets. */
export function afterSignal(
  document: Document,
  session: SessionPosture,
  signals: string[],
  now: number,
): SessionPosture {
  const { posture } = document.extensions ?? {};
  const [transition] = signals.flatMap(
    (signal) => (posture && transitionOn(posture, session.state ?? "", signal)) ?? [],
  );
  if (!transition) return session;
  return {
    ...session,
    state: transition.to,
    since: now,
    spent: transition.to === session.state ? session.spent : {},
  };
}

export function afterSpending(
  document: Document,
  session: SessionPosture,
  cost: BudgetCounts,
  now: number,
): SessionPosture {
  const plus = (counts: BudgetCounts) => {
    const sum = { ...counts };
    for (const [key, amount] of Object.entries(cost)) sum[key] = (sum[key] ?? 0) + amount;
    return sum;
  };
  const next = { ...session, spent: plus(session.spent), counters: plus(session.counters) };
  const exhausted = Object.keys(cost).some((key) => overBudget(document, next, key, 1));
  return exhausted ? afterSignal(document, next, ["budget_exhausted"], now) : next;
}

/** The denial that spending `amount` more would earn. */
export function overBudget(
  document: Document,
  session: SessionPosture,
  key: string,
  amount: number,
  profile?: OriginProfile,
): BlockRuling | undefined {
  const { posture } = document.extensions ?? {};
  const { state = "" } = session;
  const check = (at: string, budgets: Partial<BudgetCounts> | undefined, used: BudgetCounts) => {
    const limit = budgets?.[key] ?? Number.POSITIVE_INFINITY;
    if ((used[key] ?? 0) + amount <= limit) return undefined;
    return denyRuling(`extensions.${at}.budgets.${key}`, `the budget of ${limit} for ${key} would be exceeded`);
  };
  return (
    check(`posture.states.${state}`, posture && stateOf(posture, state)?.budgets, session.spent) ??
    check(`origins.profiles.${profile?.id}`, profile?.budgets, session.counters)
  );
}

/** Nothing runs between actions, so timeouts are caught up with here. Whole laps of a cycle are skipped. */
function afterTimeouts(posture: Posture, saved: SessionPosture, now: number): SessionPosture {
  const entered = new Map<string, number>();
  let session = saved;
  for (;;) {
    const { to, after } = transitionOn(posture, session.state ?? "", "timeout") ?? {};
    if (to === undefined || after === undefined) return session;
    let since = session.since + Number.parseInt(after, 10) * (UNIT_MS[after.slice(-1)] ?? 0);
    if (since > now) return session;
    const lap = since - (entered.get(to) ?? Number.NaN);
    if (lap === 0) return session;
    if (lap > 0) since += Math.floor((now - since) / lap) * lap;
    entered.set(to, since);
    session = { ...session, state: to, since, spent: {} };
  }
}
