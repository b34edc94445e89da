// A team's policy as a ceiling. It is decided by itself, so nothing that another layer says bears on its objections.
import type { PolicySnapshot } from "../../proto/policy.ts";
import type { Action } from "./action.ts";
import type { Finding, Situation, Verdict } from "./verdict.ts";

type Ceiling = NonNullable<PolicySnapshot["ceiling"]>;

export const CONFINEMENT_REQUIRED = "team.confinement";

/** The task and the gate's own objections are not the team's, and the merged layers' verdict has them. */
export function forCeiling(situation: Situation, hasTaskEnded: boolean): Situation {
  const { action } = situation;
  const task = hasTaskEnded ? null : action.task;
  return { ...situation, task: null, action: { ...action, task, objections: undefined } };
}

/** A call to a door comes from a line that was confined, and has passed this. */
export function confinementFindings(action: Action, ceiling: Ceiling | undefined): Finding[] {
  if (!ceiling?.require_confinement || action.door) return [];
  const runsCommands =
    action.line !== undefined || action.effects.some(({ action_type }) => action_type === "shell.exec");
  if (!runsCommands || (action.confined && !action.commands.some(({ leaves }) => leaves))) return [];
  const detail = "Commands must run inside the sandbox, and this one would not.";
  return [{ stage: "policy", result: "deny", cause: CONFINEMENT_REQUIRED, detail, effects: [] }];
}

/** The ceiling's verdict with its objections marked as the team's. Undefined when it has none. */
export function objectionOf(verdict: Verdict, { name, contact }: Ceiling): Verdict | undefined {
  if (verdict.decision === "allow") return undefined;
  const isTeams = ({ result, rule }: Finding) => result !== "allow" && rule?.layer !== "built-in";
  const findings = verdict.findings.map((each) => (isTeams(each) ? { ...each, team: { name, contact } } : each));
  return { ...verdict, findings };
}

/** Where the team is as strict as the other layers, its reasons come first, since changing theirs would not help. */
export function withTeamFirst(strictest: Verdict, objections: Verdict[]): Verdict {
  const teams = objections.find(({ decision }) => decision === strictest.decision);
  if (!teams || teams === strictest || strictest.reason === "deny.builtin") return strictest;
  const first = teams.findings.filter(({ result }) => result !== "allow");
  const isRepeated = (finding: Finding) =>
    first.some(
      ({ cause, result, rule, effects }) =>
        cause === finding.cause &&
        result === finding.result &&
        rule?.layer === finding.rule?.layer &&
        effects.join() === finding.effects.join(),
    );
  return { ...teams, findings: [...first, ...strictest.findings.filter((finding) => !isRepeated(finding))] };
}

export function isTeamsVerdict({ findings }: Pick<Verdict, "findings">): boolean {
  return findings.some(({ team }) => team);
}
