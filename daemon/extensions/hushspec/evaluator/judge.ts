// Evaluates the steps of one action against one document, and works out the posture and budgets that follow.
import { Code, ShiinError } from "../../../../proto/codes.ts";
import type { HushSpecAction, HushSpecContext, HushSpecMode } from "../../../../proto/hushspec.ts";
import type { PolicyDocument } from "../../../../proto/policy.ts";
import type { Work } from "../../../base/slices.ts";
import type { Finding, Situation } from "../../../engine/verdict.ts";
import { type Document, readDocument } from "./document.ts";
import { type Evaluation, evaluateAction, NATIVE_TYPES, type RuleObjection } from "./evaluate.ts";
import { originProfileFor } from "./guards.ts";
import { memoized } from "./matching.ts";
import { modesOf, settingProblems, weightiest, weightOf } from "./modes.ts";
import {
  afterSignal,
  afterSpending,
  type BudgetCounts,
  isStateful,
  overBudget,
  postureAt,
  type SessionPosture,
} from "./posture.ts";
import { type ActionStep, nativeActionOf } from "./steps.ts";

/** An entry of a policy snapshot, ready to evaluate. */
export interface BlockJudge {
  entry: PolicyDocument;
  document: Document;
  /** What its posture is saved under. Absent when it keeps none. */
  key?: string;
  modeOf: (rule: string) => HushSpecMode;
}

export interface Judgment {
  findings: Finding[];
  /** The posture to save if the action runs. */
  allowed: SessionPosture;
  /** If it does not: nothing is spent, but a violation still moves the state. */
  refused: SessionPosture;
  /** The step that a receipt describes. */
  decisive?: EvaluatedStep;
}

export interface EvaluatedStep {
  action: HushSpecAction;
  evaluation: Evaluation;
}

const STEPS_PER_PAUSE = 64;

/** Throws for an entry that loading would have refused: a policy case brings a snapshot of its own. */
export const judgeFor = memoized((entry: PolicyDocument): BlockJudge => {
  const { document, problems } = readDocument(entry.document);
  const unresolved = document.extends === undefined ? [] : [{ message: "Its `extends` is not resolved." }];
  const [fault] = [...problems, ...unresolved, ...settingProblems(entry.enforcement)];
  if (fault) throw new ShiinError(Code.hushSpecInvalid, `${entry.reference}: ${fault.message}`);
  const key = isStateful(document) ? `${entry.layer}/${entry.reference}` : undefined;
  return { entry, document, key, modeOf: modesOf(entry.enforcement) };
});

export function savedPosture({ key }: BlockJudge, posture: Situation["posture"]): SessionPosture | undefined {
  return key === undefined ? undefined : (posture?.[key] as SessionPosture | undefined);
}

export function* judgeSteps(judge: BlockJudge, steps: ActionStep[], situation: Situation): Work<Judgment> {
  const { document, modeOf } = judge;
  const native = nativeActionOf(situation.action);
  const saved = savedPosture(judge, situation.posture);
  const now = situation.now === null ? (saved?.since ?? 0) : Date.parse(situation.now);
  const origin = judge.entry.enforcement?.origin ?? native?.origin;
  const profile = originProfileFor(document.extensions?.origins?.profiles, origin);
  const posture = postureAt(document, saved, now, profile);
  const context = contextOf(judge, situation, posture);
  const cost = judge.key === undefined ? {} : costOf(steps);

  const found = new Map<string, { objection: RuleObjection; effects: Set<number> }>();
  const { expires_at } = judge.entry.signature ?? {};
  const expired = expires_at !== undefined && situation.now !== null && now >= Date.parse(expires_at);
  let decisive: { step: EvaluatedStep; rank: number } | undefined;
  for (const [index, step] of steps.entries()) {
    if (index % STEPS_PER_PAUSE === STEPS_PER_PAUSE - 1) yield;
    const key = budgetOf(step) ?? "";
    const amount = cost[key];
    const over = amount === undefined ? undefined : overBudget(document, posture, key, amount, profile);
    const given = { modeOf, expired, state: posture.state, overBudget: over, derived: step.derived, enforcing: true };
    const action = { ...step.action, origin, context };
    const evaluation = yield* evaluateAction(document, action, given);
    const rank = step.action === native ? Number.POSITIVE_INFINITY : rankOf(step, evaluation);
    if (!decisive || rank > decisive.rank) decisive = { step: { action, evaluation }, rank };
    for (const objection of evaluation.objections) {
      const group = found.get(objection.rule + objection.reason) ?? { objection, effects: new Set() };
      found.set(objection.rule + objection.reason, group);
      if (step.effect !== undefined) group.effects.add(step.effect);
    }
  }

  const objections = [...found.values()].map(({ objection }) => objection);
  const signals = signalsOf(objections, judge).concat(native?.posture?.signal ?? []);
  return {
    findings: [...found.values()].map(({ objection, effects }) => findingOf(objection, [...effects], judge)),
    allowed: afterSignal(document, afterSpending(document, posture, cost, now), signals, now),
    refused: afterSignal(document, posture, signals, now),
    decisive: decisive?.step,
  };
}

/** The gravest objection comes first. With none, what a host's tool does says more than the tool's name. */
function rankOf({ action, derived }: ActionStep, { objections }: Evaluation): number {
  const objection = weightiest(objections);
  if (objection) return 2 + weightOf(objection);
  return derived?.only || (action.type === "tool_call" && derived?.incidental) ? 0 : 1;
}

/** A runtime may describe its own setting, but never what the policy sets or the daemon knows. */
function contextOf(
  { entry }: BlockJudge,
  { action, mode, now }: Situation,
  { counters }: SessionPosture,
): HushSpecContext {
  return {
    ...nativeActionOf(action)?.context,
    ...entry.enforcement?.context,
    agent: { ...action.agent },
    session: { id: action.session, mode, task: action.task ?? undefined },
    request: { id: action.id, action_type: action.action_type, host: action.host.name, tool: action.host.tool },
    counters,
    current_time: now ?? undefined,
  };
}

function budgetOf({ spends, action }: ActionStep): string | undefined {
  return spends ? NATIVE_TYPES.get(action.type)?.budget : undefined;
}

function costOf(steps: ActionStep[]): BudgetCounts {
  const cost: BudgetCounts = {};
  for (const key of steps.flatMap((step) => budgetOf(step) ?? [])) cost[key] = (cost[key] ?? 0) + 1;
  return cost;
}

/** Gravest first. A rule that is only monitored does not move a posture that is enforced. */
function signalsOf(objections: RuleObjection[], { modeOf }: BlockJudge): string[] {
  const denials = objections.filter(
    ({ decision, mode }) => decision === "deny" && (mode === "enforce" || modeOf("extensions.posture") === "monitor"),
  );
  const raised = {
    critical_violation: denials.some(({ critical }) => critical),
    budget_exhausted: denials.some(({ rule }) => /^extensions\..*\.budgets\.\w+$/s.test(rule)),
    any_violation: denials.some(({ rule }) => !rule.startsWith("extensions.posture.")),
  };
  return Object.entries(raised).flatMap(([signal, isRaised]) => (isRaised ? [signal] : []));
}

function findingOf(
  { decision, rule, reason, mode }: RuleObjection,
  effects: number[],
  { entry, key }: BlockJudge,
): Finding {
  const [result, verb] = decision === "deny" ? (["deny", "deny"] as const) : (["pending", "hold"] as const);
  const monitored = mode === "monitor";
  return {
    stage: "policy",
    result: monitored ? "allow" : result,
    cause: `hushspec${monitored ? ".monitor" : ""}:${rule}`,
    detail: `HushSpec document ${entry.reference}${monitored ? ` is monitored, and would ${verb} this` : ""}: ${reason}.`,
    standing: key,
    effects,
  };
}
