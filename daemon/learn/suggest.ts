// Narrow rules that would have removed the commonest interruptions. The engine checks every count.
import type { Rule } from "../../proto/policy.ts";
import { type Action, type Effect, isChange, isWithin, type Places } from "../engine/action.ts";
import { decide } from "../engine/decide.ts";
import type { Policy } from "../engine/policy.ts";
import { isSecret } from "../engine/secrets.ts";
import { NO_USAGE } from "../engine/usage.ts";
import type { Verdict } from "../engine/verdict.ts";
import { compile } from "../policy/compile.ts";
import { isSafeCommand, mentionsSecret } from "./commands.ts";
import { type Need, needsOf, rulesOf, type Selection } from "./rules.ts";

export interface Interruption {
  action: Action;
  /** Its text was shortened, so a rule made from it would not match. */
  partial: boolean;
  /** A person said no to it. */
  refused: boolean;
}

export interface Suggestion {
  rules: Rule[];
  /** How many more interruptions it removes, after the suggestions before it. */
  saves: number;
}

/** A rule is suggested only if it removes at least this many interruptions. */
const MIN_SAVES = 2;
/** A pattern is widened only when this many different uses of it were seen. */
const MIN_VARIANTS = 3;

const keyOf = (selection: Selection | undefined) => JSON.stringify(selection);

export function verdictUnder(policies: Policy | Policy[], action: Action): Verdict {
  return decide([policies].flat(), { action, task: null, usage: NO_USAGE, mode: "attended", now: null, grants: [] });
}

/** `open` counts the interruptions that `policy` would still cause. */
export function suggest(policy: Policy, history: Interruption[], limit: number) {
  const judged = history.map((each) => ({ ...each, verdict: verdictUnder(policy, each.action) }));
  const open = judged.filter(({ verdict }) => verdict.decision === "pending" || verdict.reason === "deny.default");
  const refused = judged.filter((each) => each.refused);
  const eligible = open
    .filter((each) => !each.refused && !each.partial)
    .map(({ action, verdict }) => ({ action, needs: needsOf(action, verdict.findings) }))
    .filter(({ action, needs }) => needs.every((need) => isSafe(need, action)));

  const select = selector(
    policy,
    eligible.flatMap(({ needs }) => needs),
    refused,
  );
  const bundles = new Map<string, { selections: Selection[]; seen: number }>();
  for (const { needs } of eligible) {
    const selections = [...new Map(needs.map(select).map((each) => [keyOf(each), each])).values()];
    if (!selections.every((each) => each !== undefined)) continue;
    const key = selections.map(keyOf).sort().join();
    bundles.set(key, { selections, seen: (bundles.get(key)?.seen ?? 0) + 1 });
  }

  const suggestions: Suggestion[] = [];
  const chosen: Selection[] = [];
  let left = open.map(({ action }) => action);
  for (const bundle of [...bundles.values()].sort((a, b) => b.seen - a.seen)) {
    if (suggestions.length === limit || bundle.seen < MIN_SAVES) break;
    const fresh = bundle.selections.filter((each) => !chosen.some((other) => keyOf(other) === keyOf(each)));
    const earlier = suggestions.flatMap(({ rules }) => rules);
    const rules = rulesOf(
      fresh,
      [...policy.rules, ...earlier].map(({ id }) => id),
    );
    const amended = withRules(policy, [...earlier, ...rules]);
    const still = left.filter((action) => verdictUnder(amended, action).decision !== "allow");
    if (left.length - still.length < MIN_SAVES) continue;
    suggestions.push({ rules, saves: left.length - still.length });
    chosen.push(...fresh);
    left = still;
  }
  return { open: open.length, suggestions };
}

/** No suggestion accepts a signal, or allows a change to a database, because a rule cannot name the database. */
function isSafe({ effect, command, exact, similar }: Need, { effects, places }: Action): boolean {
  if ((exact ?? similar)?.accepts || effects.some((each) => isSecret(each, places))) return false;
  if (effect.kind === "path") return isSafePath(effect, places);
  if (effect.action_type.startsWith("db.") && effect.action_type !== "db.query") return false;
  if (command?.kind === "plain") return !mentionsSecret(command.text);
  return isSafeCommand(command?.text ?? effect.action_type);
}

/** Hidden files hold credentials that no list knows of, and a change to one, or to a `bin`, can make code run. */
function isSafePath(effect: Effect, { root, home }: Places): boolean {
  const folder = [root, home].find((each) => isWithin(effect.value, each));
  const rest = effect.value.slice(folder?.length);
  if (rest.includes("/.") || mentionsSecret(rest)) return false;
  if (folder === root || !isChange(effect)) return true;
  return folder === home && /^fs\.(write|create)$/.test(effect.action_type) && !rest.includes("/bin/");
}

/** Picks a need's selection: the similar one if its uses vary, and none that reaches what a person refused. */
function selector(policy: Policy, needs: Need[], refused: { action: Action; verdict: Verdict }[]) {
  const variants = new Map<string, Set<string>>();
  for (const { similar, effect, command } of needs) {
    variants.set(keyOf(similar), (variants.get(keyOf(similar)) ?? new Set()).add(command?.text ?? effect.value));
  }
  const all = new Map(needs.flatMap(({ exact, similar }) => [exact, similar]).map((each) => [keyOf(each), each]));
  const probes = [...all].flatMap(([id, each]): Rule[] => (each ? [{ id, effect: "allow", ...each }] : []));
  const probing = withRules(policy, refused.length > 0 ? probes : []);
  const vetoed = new Set<string | undefined>();
  for (const { action, verdict } of refused) {
    const held = new Set(verdict.findings.flatMap(({ result, effects }) => (result === "allow" ? [] : effects)));
    for (const { rule, effects } of verdictUnder(probing, action).findings) {
      if (held.size === 0 || effects.some((index) => held.has(index))) vetoed.add(rule?.id);
    }
  }
  return ({ exact, similar }: Need): Selection | undefined => {
    const varies = (variants.get(keyOf(similar))?.size ?? 0) >= MIN_VARIANTS;
    return (varies ? [similar, exact] : [exact]).find((each) => each && !vetoed.has(keyOf(each)));
  };
}

/** The policy as it would be with these rules in its last layer. They accept no signal, so the layer does not matter. */
function withRules({ snapshot, documents }: Policy, rules: Rule[]): Policy {
  const layers = snapshot.layers.map((layer) =>
    layer === snapshot.layers.at(-1) ? { ...layer, rules: [...layer.rules, ...rules] } : layer,
  );
  return compile({ ...snapshot, layers }, documents);
}
