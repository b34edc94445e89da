// The engine. It is pure: the same policies and situation always give the same verdict.

import type { Stage, TraceEntry } from "../../proto/action.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import type { Work } from "../base/slices.ts";
import { confinementFindings, forCeiling, objectionOf, withTeamFirst } from "./ceiling.ts";
import { LEFT_TO_SANDBOX, leaveToSandbox } from "./confined.ts";
import { strictestOf } from "./findings.ts";
import { findGrant, hasExpired } from "./grants.ts";
import type { Policy } from "./policy.ts";
import { snapshotDigestOf } from "./request.ts";
import { capabilityStage } from "./stages/capability.ts";
import { identityStage } from "./stages/identity.ts";
import { intentStage } from "./stages/intent.ts";
import { policyStage } from "./stages/policy.ts";
import { riskStage } from "./stages/risk.ts";
import type { Finding, Situation, Verdict } from "./verdict.ts";
import { decideWithin } from "./within.ts";

const STRICTNESS = { allow: 0, pending: 1, deny: 2 };

/** Decides under each policy; the strictest verdict stands. Throws when Cedar fails, which the gate makes a deny. */
export function decide(policies: readonly Policy[], situation: Situation): Verdict {
  const work = deciding(policies, situation);
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** `decide`, in steps, for a caller that has others to serve meanwhile. */
export function* deciding(policies: readonly Policy[], situation: Situation): Work<Verdict> {
  const verdicts: Verdict[] = [];
  const teams: Verdict[] = [];
  for (const policy of policies) {
    const { within, ceiling } = policy.snapshot;
    const whole = ceiling ? forCeiling(situation, hasExpired(situation.task?.expires_at, situation.now)) : situation;
    const stages = (part: Situation) => runStages(policy, part);
    const given = yield* within === undefined ? stages(whole) : decideWithin(within, whole, stages);
    if (!given) continue;
    const objection = ceiling && objectionOf(given, ceiling);
    verdicts.push(objection ?? given);
    if (objection) teams.push(objection);
  }
  const enforced = situation.monitored && teams.length > 0 ? teams : verdicts;
  const strictest = enforced.reduce((a, b) => (STRICTNESS[b.decision] > STRICTNESS[a.decision] ? b : a));
  const verdict = { ...withTeamFirst(strictest, teams), postures: verdicts[0]?.postures };
  if (verdict.decision !== "pending") return verdict;
  if (situation.action.door?.isApproved) return { ...verdict, decision: "allow", reason: "allow.grant" };

  const findings = enforced.flatMap((each) => each.findings);
  const grant = yield* findGrant(situation, findings, snapshotDigestOf(policies));
  if (grant) return { ...verdict, decision: "allow", reason: "allow.grant", grant: grant.id };
  return situation.mode === "unattended" ? { ...verdict, decision: "deny", reason: "deny.unattended" } : verdict;
}

function* runStages(policy: Policy, situation: Situation): Work<Verdict> {
  const { action, usage, now } = situation;
  const { snapshot, documents } = policy;
  const task = situation.task && !hasExpired(situation.task.expires_at, now) ? situation.task : undefined;
  const taskEnded = situation.task !== null && task === undefined;

  const identity = identityStage(action, snapshot.identity);
  const counts = ({ result, cause }: Finding) =>
    !snapshot.restricts_only || (result !== "uncovered" && cause !== "capability.missing");
  const capability = capabilityStage(action, snapshot.capabilities).filter(counts);
  const byRules = yield* policyStage(taskEnded ? { ...action, task: null } : action, policy);
  const ruling = leaveToSandbox(byRules, action, snapshot);
  const { findings: objections, ...postures } = documents ? yield* documents.check(situation) : { findings: [] };
  const unconfined = confinementFindings(action, snapshot.ceiling);
  const rules = [...ruling.findings, ...objections, ...unconfined].filter(counts);
  const intent = task ? yield* intentStage(action, task, usage) : [];
  const risk = yield* riskStage(action, snapshot.risk, ruling);

  const allowed = !rules.some(({ result }) => result === "uncovered");
  const allowing = rules.filter(({ result }) => result === "allow").map(({ cause }) => cause);
  const trace = [
    traced("identity", identity, `identity.${action.agent.assurance}`),
    traced("capability", capability, `capability.${action.action_type.replaceAll(".", "_")}`),
    allowed ? traced("policy", rules, allowing.join(","), "allow") : traced("policy", rules, "policy.no_rule"),
    traced("intent", intent, task ? "intent.fits" : taskEnded ? "intent.expired" : "intent.no_task"),
    traced("risk", risk, "risk.none"),
  ];

  const all = [...identity, ...capability, ...rules, ...intent, ...risk];
  const decisive = all.find(isBuiltInDenial) ?? strictestOf(all);
  const decision = (decisive?.result ?? (allowed ? "allow" : snapshot.default)) as Verdict["decision"];
  const rank = (finding: Finding) => (finding === decisive ? 0 : RANKS[finding.result]);
  const fallback =
    decision === "allow" && allowing.includes(LEFT_TO_SANDBOX) ? "allow.confined" : FALLBACK_REASONS[decision];
  return {
    decision,
    reason: decisive ? reasonFor(decisive) : fallback,
    stage: decisive?.stage ?? "policy",
    trace,
    findings: all.sort((a, b) => rank(a) - rank(b)),
    postures: postures.posture && postures,
  };
}

const RANKS = { deny: 1, pending: 2, uncovered: 3, allow: 4 };
const FALLBACK_REASONS = { allow: "allow.policy", pending: "pending.grantable", deny: "deny.default" } as const;

function traced(stage: Stage, findings: Finding[], reason: string, otherwise: "pass" | "allow" = "pass"): TraceEntry {
  const strictest = strictestOf(findings);
  if (!strictest) return { stage, result: otherwise, reason };
  return { stage, result: strictest.result as "deny" | "pending", reason: strictest.cause };
}

function isBuiltInDenial({ result, rule }: Finding): boolean {
  return result === "deny" && rule?.layer === "built-in";
}

function reasonFor(finding: Finding): ReasonCode {
  if (finding.result === "deny") return isBuiltInDenial(finding) ? "deny.builtin" : `deny.${finding.stage}`;
  if (finding.stage === "policy") return "pending.grantable";
  return finding.cause === "risk.opaque_command" ? "pending.opaque" : `pending.${finding.stage}`;
}
