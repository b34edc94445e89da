// What is remembered of an agent's session under one document: its posture state, and what it has spent.
import { flatten } from "./conditions.ts";
import type { Document } from "./document.ts";
import { ACTION_TYPES } from "./evaluate.ts";
import type { Posture, Profile } from "./extensions.ts";
import { stateOf, transitionOn } from "./guards.ts";
import { deny, type Ruling } from "./ruling.ts";

/** By budget key, such as `file_writes`. */
export type Counts = Record<string, number>;

export interface Standing {
  /** Absent without a posture extension. */
  state?: string;
  /** When the state was entered, in milliseconds since the epoch. */
  since: number;
  /** In this state. Posture budgets count these. */
  spent: Counts;
  /** In the whole session. Origin budgets and `rate` conditions count these. */
  counters: Counts;
  /** Signals from a person since the last action, oldest first. */
  heard?: Heard[];
}

export interface Heard {
  signal: string;
  at: number;
}

export const BUDGET_KEYS = [...ACTION_TYPES.values()].flatMap(({ budget }) => budget ?? []);

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Whether a decision can depend on earlier ones. Other documents cost no write to the database. */
export function isStateful({ rules = {}, extensions }: Document): boolean {
  return Boolean(
    extensions?.posture ||
      extensions?.origins?.profiles?.some((profile) => profile.budgets) ||
      Object.values(rules).some(({ when }) => when && flatten(when).some((part) => part.rate)),
  );
}

/** The standing at `now`. A profile's posture only starts a session, or it would undo a lockdown on every request. */
export function standingAt(document: Document, saved: Standing | undefined, now: number, profile?: Profile): Standing {
  const posture = document.extensions?.posture;
  const counters = saved?.counters ?? Object.fromEntries(BUDGET_KEYS.map((key) => [key, 0]));
  if (!posture || saved?.state === undefined) {
    return { state: profile?.posture ?? posture?.initial, since: now, spent: {}, counters };
  }
  const { heard = [], ...before } = saved;
  const follow = (standing: Standing, { signal, at }: Heard) =>
    afterSignal(document, afterTimeouts(posture, standing, at), [signal], at);
  return afterTimeouts(posture, heard.reduce(follow, before), now);
}

/** Follows the transition for the first of the signals that has one. Staying in a state does not refill its budgets. */
export function afterSignal(document: Document, standing: Standing, signals: string[], now: number): Standing {
  const { posture } = document.extensions ?? {};
  const [transition] = signals.flatMap(
    (signal) => (posture && transitionOn(posture, standing.state ?? "", signal)) ?? [],
  );
  if (!transition) return standing;
  return {
    ...standing,
    state: transition.to,
    since: now,
    spent: transition.to === standing.state ? standing.spent : {},
  };
}

export function afterSpending(document: Document, standing: Standing, cost: Counts, now: number): Standing {
  const plus = (counts: Counts) => {
    const sum = { ...counts };
    for (const [key, amount] of Object.entries(cost)) sum[key] = (sum[key] ?? 0) + amount;
    return sum;
  };
  const next = { ...standing, spent: plus(standing.spent), counters: plus(standing.counters) };
  const exhausted = Object.keys(cost).some((key) => overBudget(document, next, key, 1));
  return exhausted ? afterSignal(document, next, ["budget_exhausted"], now) : next;
}

/** The denial that spending `amount` more would earn. */
export function overBudget(
  document: Document,
  standing: Standing,
  key: string,
  amount: number,
  profile?: Profile,
): Ruling | undefined {
  const { posture } = document.extensions ?? {};
  const { state = "" } = standing;
  const check = (at: string, budgets: Partial<Counts> | undefined, used: Counts) => {
    const limit = budgets?.[key] ?? Number.POSITIVE_INFINITY;
    if ((used[key] ?? 0) + amount <= limit) return undefined;
    return deny(`extensions.${at}.budgets.${key}`, `the budget of ${limit} for ${key} would be exceeded`);
  };
  return (
    check(`posture.states.${state}`, posture && stateOf(posture, state)?.budgets, standing.spent) ??
    check(`origins.profiles.${profile?.id}`, profile?.budgets, standing.counters)
  );
}

/** Nothing runs between actions, so timeouts are caught up with here. Whole laps of a cycle are skipped. */
function afterTimeouts(posture: Posture, saved: Standing, now: number): Standing {
  const entered = new Map<string, number>();
  let standing = saved;
  for (;;) {
    const { to, after } = transitionOn(posture, standing.state ?? "", "timeout") ?? {};
    if (to === undefined || after === undefined) return standing;
    let since = standing.since + Number.parseInt(after, 10) * (UNIT_MS[after.slice(-1)] ?? 0);
    if (since > now) return standing;
    const lap = since - (entered.get(to) ?? Number.NaN);
    if (lap === 0) return standing;
    if (lap > 0) since += Math.floor((now - since) / lap) * lap;
    entered.set(to, since);
    standing = { ...standing, state: to, since, spent: {} };
  }
}
