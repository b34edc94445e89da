// Counts a log's decisions, for `shiin stats`.
import type { DecisionValue } from "../../proto/action.ts";
import { type LoggedDecision, readDecisions } from "../audit/read.ts";
import type { Project } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { causeOf, commandOf, isConnection, subjectOf, summarize } from "./events.ts";

export type Counts = Record<DecisionValue, number>;

export interface Period extends Counts {
  start: string;
}

export interface Cause {
  cause: string;
  count: number;
  /** What it interrupted, commonest first. */
  actions: { action: string; count: number }[];
}

export interface Tally extends Counts {
  since: string;
  decisions: number;
  /** How many allows came from a grant. */
  granted: number;
  /** How many denials came from a failure. */
  failures: number;
  /** How many decisions were recorded but not enforced. */
  monitored: number;
  /** How many allowed lines ran inside the sandbox, and how many of those needed no rule because of that. */
  confined: number;
  left_to_sandbox: number;
  /** Those of confined commands. They are not among the decisions, since no agent proposed them and nobody was asked. */
  connections: { allowed: number; blocked: number; blocked_hosts: Cause["actions"] };
  period_hours: number;
  periods: Period[];
  agents: ({ agent: string } & Counts)[];
  causes: Cause[];
}

const HOUR_MS = 3_600_000;
const MAX_PERIODS = 10;
const PERIOD_HOURS = [1, 2, 3, 6, 12, 24];
const MAX_ACTIONS = 3;

export function statsOf(log: string, since: Date): Tally {
  return tally(readDecisions(log, since), since, causeAndAction);
}

/** The same over several projects, with the share of each that has any, busiest first. */
export function statsOfAll(projects: Project[], since: Date): Tally & { projects: ({ project: string } & Counts)[] } {
  const shares = projects.map(({ root, log }) => ({ log, counts: { project: root, ...none() } }));
  function* decisions() {
    for (const { log, counts } of shares) {
      for (const each of readDecisions(log, since)) {
        if (!isConnection(each.request)) counts[each.decision.decision]++;
        yield each;
      }
    }
  }
  const counted = tally(decisions(), since, causeAndAction);
  const active = shares.map(({ counts }) => counts).filter((counts) => sumOf(counts) > 0);
  return { ...counted, projects: active.sort((a, b) => sumOf(b) - sumOf(a)) };
}

export function causeAndAction({ request, decision }: LoggedDecision): [string, string] {
  const effect = decision.payload.findings?.[0]?.effects[0] ?? request.payload.effects[0];
  const words = effect ? [commandOf(effect), subjectOf(effect, request.payload.workspace)] : [];
  return [causeOf(decision), words.filter(Boolean).join(" ") || printable(request.payload.action_type)];
}

/** `describe` names the cause of an interruption, and the action that was interrupted. */
export function tally(
  decisions: Iterable<LoggedDecision>,
  since: Date,
  describe: (each: LoggedDecision) => [cause: string, action: string],
): Tally {
  const totals = { ...none(), decisions: 0, granted: 0, failures: 0, monitored: 0, confined: 0, left_to_sandbox: 0 };
  const blockedHosts = new Map<string, number>();
  let allowedConnections = 0;
  const hours = new Map<number, Counts>();
  const agents = new Map<string, Counts>();
  const causes = new Map<string, Map<string, number>>();
  for (const each of decisions) {
    const { decision, reason, payload, timestamp } = each.decision;
    if (isConnection(each.request)) {
      const address = summarize(each.request.payload);
      if (decision === "allow") allowedConnections++;
      else blockedHosts.set(address, (blockedHosts.get(address) ?? 0) + 1);
      continue;
    }
    const hour = Math.floor(Date.parse(timestamp) / HOUR_MS);
    for (const counts of [totals, slot(hours, hour, none), slot(agents, each.request.payload.agent.id, none)])
      counts[decision]++;
    totals.decisions++;
    if (reason === "allow.grant") totals.granted++;
    if (reason === "deny.failure") totals.failures++;
    if (payload.monitored) totals.monitored++;
    if (decision === "allow" && payload.sandbox === "inside") totals.confined++;
    if (reason === "allow.confined") totals.left_to_sandbox++;
    if (decision === "allow") continue;
    const [cause, action] = describe(each);
    const actions = slot(causes, cause, () => new Map<string, number>());
    actions.set(action, (actions.get(action) ?? 0) + 1);
  }
  const blocked = rank("blocked", blockedHosts);
  return {
    since: since.toISOString(),
    ...totals,
    connections: { allowed: allowedConnections, blocked: blocked.count, blocked_hosts: blocked.actions },
    ...intoPeriods(hours),
    agents: [...agents].map(([agent, counts]) => ({ agent, ...counts })).sort((a, b) => sumOf(b) - sumOf(a)),
    causes: [...causes].map(([cause, actions]) => rank(cause, actions)).sort((a, b) => b.count - a.count),
  };
}

export function sumOf({ allow, pending, deny }: Counts): number {
  return allow + pending + deny;
}

/** The shortest round period that fits the span from the first decision to the last on one screen. */
function intoPeriods(hours: Map<number, Counts>): Pick<Tally, "period_hours" | "periods"> {
  const sorted = [...hours].sort(([a], [b]) => a - b);
  const first = sorted[0]?.[0] ?? 0;
  const last = sorted.at(-1)?.[0] ?? -1;
  const needed = (last - first + 1) / (MAX_PERIODS - 1);
  const length = PERIOD_HOURS.find((choice) => choice >= needed) ?? 24 * Math.ceil(needed / 24);
  const origin = first - (first % Math.min(length, 24));
  const periods = Array.from({ length: Math.floor((last - origin) / length) + 1 }, (_, index) => ({
    start: new Date((origin + index * length) * HOUR_MS).toISOString(),
    ...none(),
  }));
  for (const [hour, counts] of sorted) {
    const period = periods[Math.floor((hour - origin) / length)] as Period;
    for (const decision of ["allow", "pending", "deny"] as const) period[decision] += counts[decision];
  }
  return { period_hours: length, periods };
}

function rank(cause: string, counted: Map<string, number>): Cause {
  const actions = [...counted].map(([action, count]) => ({ action, count })).sort((a, b) => b.count - a.count);
  return { cause, count: actions.reduce((sum, { count }) => sum + count, 0), actions: actions.slice(0, MAX_ACTIONS) };
}

function none(): Counts {
  return { allow: 0, pending: 0, deny: 0 };
}

function slot<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
