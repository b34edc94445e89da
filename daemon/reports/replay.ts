// Decides recorded actions again, and groups the decisions that change.
import type { ShiinError } from "../../proto/codes.ts";
import type { ReplayRecord } from "../audit/replay-record.ts";
import { type Replay, readReplays } from "../audit/replays.ts";
import { type Comparison, type ReplayRuling, reproduce, whatIf } from "../audit/rerun.ts";
import type { Home, Project } from "../base/home.ts";
import { addressOf } from "../engine/patterns/names.ts";
import type { Policy } from "../engine/policy.ts";
import { shortPath } from "../gate/explanation.ts";

const MAX_ACTION_LENGTH = 2000;
/** What a policy newly allows most needs a second look, so it comes first. */
const ORDER = ["allow", "pending", "deny"];

/** Decisions that changed in the same way: from one rule to another. */
export interface ChangeGroup {
  before: ReplayRuling;
  after: ReplayRuling;
  count: number;
  /** Each distinct action, commonest first, with one of its requests. */
  actions: { action: string; count: number; request_id: string }[];
}

export interface ReplayReport {
  replayed: number;
  changed: number;
  unreadable: number;
  /** Actions whose written text the policy's documents would scan, but that was not recorded. */
  unscanned: number;
  groups: ChangeGroup[];
}

export interface ReplayRange {
  since: Date | undefined;
  /** Without one, each action is decided by its own recorded policy. */
  policy: Policy | undefined;
  onReplayed(count: number, record: ReplayRecord): void;
  onFirstUnreadable(error: ShiinError): void;
}

export async function replayProject(home: Home, project: Project, range: ReplayRange): Promise<ReplayReport> {
  const changes = new Changes();
  const counts = { replayed: 0, changed: 0, unreadable: 0, unscanned: 0 };
  const skip = (error: ShiinError) => {
    if (counts.unreadable++ === 0) range.onFirstUnreadable(error);
  };
  for await (const replay of readReplays(home, project, range.since, skip)) {
    const comparison = await decideAgain(replay, range.policy);
    range.onReplayed(++counts.replayed, replay.record);
    if (isUnscanned(replay.record, range.policy)) counts.unscanned++;
    if (!comparison.changed) continue;
    counts.changed++;
    changes.add(comparison, recordedAction(replay.record), replay.record.request.id);
  }
  return { ...counts, groups: changes.groups() };
}

export function decideAgain(replay: Replay, policy: Policy | undefined): Promise<Comparison> {
  return policy ? whatIf(replay, policy) : reproduce(replay);
}

export function isUnscanned(record: ReplayRecord, policy: Policy | undefined): boolean {
  return Boolean(record.contents_omitted && policy?.documents);
}

/** The action as the agent gave it, unredacted. */
export function recordedAction({ situation: { action } }: ReplayRecord): string {
  const { kind, value = "", port } = action.effects.find((effect) => effect.kind !== "tool") ?? {};
  const subject = kind === "host" ? addressOf(value, port) : shortPath(value, action.places.root, action.places.home);
  return (action.line ?? `${action.action_type} ${subject}`.trimEnd()).slice(0, MAX_ACTION_LENGTH);
}

class Changes {
  readonly #groups = new Map<
    string,
    { before: ReplayRuling; after: ReplayRuling; actions: Map<string, ChangeGroup["actions"][number]> }
  >();

  add({ before, after }: Comparison, action: string, requestId: string): void {
    const key = JSON.stringify([before, after]);
    const group = this.#groups.get(key) ?? { before, after, actions: new Map() };
    this.#groups.set(key, group);
    group.actions.set(action, { action, count: (group.actions.get(action)?.count ?? 0) + 1, request_id: requestId });
  }

  groups(): ChangeGroup[] {
    const groups = [...this.#groups.values()].map(({ before, after, actions }) => {
      const ranked = [...actions.values()].sort((a, b) => b.count - a.count);
      return { before, after, count: ranked.reduce((sum, { count }) => sum + count, 0), actions: ranked };
    });
    return groups.sort(
      (a, b) => ORDER.indexOf(a.after.decision) - ORDER.indexOf(b.after.decision) || b.count - a.count,
    );
  }
}
