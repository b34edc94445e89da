import type { Grant, GrantScope } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { Work } from "../base/slices.ts";
import type { Action, Effect } from "./action.ts";
import { isTeamsVerdict } from "./ceiling.ts";
import { effectsWhere } from "./findings.ts";
import { coversBranches } from "./patterns/branches.ts";
import { CommandIndex } from "./patterns/commands.ts";
import { matchesHost } from "./patterns/names.ts";
import { anyPath, anyPathUnder } from "./patterns/paths.ts";
import { bindingOf, requestOf } from "./request.ts";
import { needsRule } from "./stages/policy.ts";
import { effectsOf, type Finding, type Situation } from "./verdict.ts";

/** The grant that lets a pending action through. A single-use one comes first, so that it cannot outlive its action. */
export function* findGrant(situation: Situation, findings: Finding[], snapshot: Digest): Work<Grant | undefined> {
  const { action, now } = situation;
  const live = situation.grants.filter(
    (grant) =>
      grant.session === action.session &&
      grant.task === action.task &&
      grant.policy_snapshot === snapshot &&
      !hasExpired(grant.expires_at, now),
  );
  if (live.length === 0) return undefined;
  const binding = bindingOf(requestOf(action, snapshot));
  const bindingUnder = (earlier?: Digest) => (earlier ? bindingOf(requestOf(action, earlier)) : binding);
  const single = live.find((grant) => grant.kind === "single-use" && grant.binding === bindingUnder(grant.bound_under));
  // A standing grant was given for a tool as it was, so it does not outlast a change to its definition.
  if (single || action.objections?.length) return single;
  for (const grant of live) if (grant.kind === "scoped" && (yield* covers(grant.scope, action, findings))) return grant;
  return undefined;
}

export function hasExpired(expiresAt: string | undefined, now: string | null): boolean {
  return expiresAt !== undefined && now !== null && Date.parse(expiresAt) <= Date.parse(now);
}

/** What a scoped grant must cover: every held effect, and every effect that no rule allows. */
export function unsettledEffects(action: Action, findings: Finding[]): Effect[] {
  const isSubstantial = (effect: Effect) => effect.kind !== "count" || effect.confidence === "opaque";
  const unsettled = findings
    .filter(({ result }) => result === "pending" || result === "uncovered")
    .flatMap((finding) => (finding.effects.length > 0 ? effectsOf(finding, action) : wholeOf(action)));
  const substantial = [...new Set(unsettled)].filter(isSubstantial);
  return substantial.length > 0 ? substantial : action.effects;
}

function wholeOf(action: Action): Effect[] {
  const needed = action.effects.filter((effect) => needsRule(effect, action.commands[effect.command ?? -1]));
  return needed.length > 0 ? needed : action.effects;
}

export function* covers(scope: GrantScope, action: Action, findings: Finding[]): Work<boolean> {
  // What a team holds, a person answers each time.
  if (isTeamsVerdict({ findings })) return false;
  if (scope.agent !== action.agent.id || scope.workspace !== action.places.root) return false;
  const signals = findings.filter(({ stage }) => stage === "risk").map(({ cause }) => cause.replace("risk.", ""));
  if (scope.signals && !signals.every((signal) => scope.signals?.includes(signal))) return false;

  const everything = scope.resource === "*";
  const inResource = anyPath(everything ? ["/**"] : [scope.resource]);
  const commands = new CommandIndex<true>();
  for (const pattern of scope.commands ?? []) commands.add(pattern, true);

  const isCovered = (effect: Effect): boolean => {
    if (!scope.action_types.includes(effect.action_type)) return false;
    if (scope.branches && effect.branches && !coversBranches(scope.branches, effect.branches)) return false;
    if (scope.commands) {
      // The text of a command that is unknown, or runs in a changed environment, does not say what would run.
      const command = action.commands[effect.command ?? -1];
      if (!command || !(command.kind === "plain" || (command.kind === "tool" && command.vouchable))) return false;
      if (commands.match(command.text).length === 0) return false;
    }
    if (effect.kind === "path" && effect.confidence !== "opaque")
      return inResource(effect.deep ? anyPathUnder(effect.value) : effect.value, action.places);
    if (scope.hosts && effect.action_type.startsWith("net.")) return matchesHost(scope.hosts, effect);
    return everything || (scope.commands !== undefined && effect.kind !== "path");
  };
  const unsettled = { ...action, effects: unsettledEffects(action, findings) };
  return (yield* effectsWhere(unsettled, (effect) => !isCovered(effect))).length === 0;
}
