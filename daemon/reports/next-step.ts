// What the person can do about a logged decision. Every line is printable.
import { homedir } from "node:os";
import { dirname } from "node:path";
import type { AuditEvent, LoggedFinding } from "../../proto/evidence.ts";
import type { LoggedDecision } from "../audit/read.ts";
import { realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { printable, shellQuote } from "../base/text.ts";
import { CONFINEMENT_REQUIRED } from "../engine/ceiling.ts";
import { escapeGlob } from "../engine/patterns/paths.ts";
import { askTheTeam } from "../gate/explanation.ts";
import { remedyFor } from "../learn/obstacles.ts";
import { policyFileOf } from "../policy/load.ts";
import { isConnection, subjectOf, summarize, wasRefused } from "./events.ts";
import type { FoundDecision } from "./why.ts";

const MAX_STEPS = 4;
const TRUST = "and run `shiin trust`";

export function nextSteps(found: FoundDecision): string[] {
  const { decision, transitions, blocked } = found;
  const own = decision.decision === "allow" || decision.payload.monitored ? [] : [stepFor(found)];
  const putBack = transitions.some(({ kind }) => kind === "file.set_aside")
    ? ["Read what was set aside. If it is yours, move it back when no command is running."]
    : [];
  const steps = [...own, ...blocked.slice(0, MAX_STEPS).map(stepForConnection), ...putBack];
  return steps.length > 0 ? steps : ["Nothing: it was not stopped. `shiin changes` lists what actions changed."];
}

function stepFor(found: FoundDecision): string {
  const { request, decision, transitions } = found;
  const { failure, panic, findings = [], ticket } = decision.payload;
  if (panic) return "`shiin panic --lift` ends the panic.";
  if (failure) return "`shiin doctor` checks that the fault is gone.";
  if (isConnection(request)) return stepForConnection(found);
  const isOpen = ticket !== undefined && !transitions.some(({ kind }) => kind === "approval.resolved");
  const answer = isOpen ? "`shiin approvals` answers it. " : "";
  const [{ team, cause } = {}] = findings;
  if (team && !wasRefused(decision)) {
    const own = cause === CONFINEMENT_REQUIRED ? "`shiin doctor` says whether commands can be confined here. " : answer;
    return `${own}${askTheTeam(team)}`;
  }
  if (findings.some(({ cause }) => cause === "confine.outside" || cause === "confine.unfit")) {
    return `${answer}Leaving the sandbox needs an answer each time.`;
  }
  const unsaved = findings.find(({ cause }) => cause.startsWith("undo."));
  if (unsaved && decision.decision === "pending") return `${answer}No rule lifts this. ${remedyFor(unsaved)}`;
  if (wasRefused(decision)) return "`shiin revoke` with the ticket that was denied lets the agent ask again.";
  const elsewhere = findings.find(({ cause }) => cause === "intent.elsewhere");
  if (elsewhere) return `${answer}${remedyFor(elsewhere)}`;
  if (decision.payload.stage === "intent") return answer + stepForTask(found);
  if (decision.decision === "pending" && request.payload.branches?.includes("?") && !isPullRequest(found)) {
    return `${answer}A rule can cover it once the agent names the branch, as in \`git push origin BRANCH\`.`;
  }
  if (decision.decision === "pending")
    return `${answer}${allowCommand(request)} offers a rule, so that it is not held again.`;
  const removesPolicy = findings[0]?.effects.some(
    ({ program, action_type, value }) =>
      program === "git" && action_type === "fs.delete" && value?.endsWith("/.shiin/policy.toml"),
  );
  if (removesPolicy)
    return "If .shiin/policy.toml is not committed, commit it with .shiin/.gitignore. git then leaves both alone.";
  if (decision.reason === "deny.builtin") return "No rule or answer overrides this. If it is needed, do it yourself.";
  if (decision.reason === "deny.default" || decision.reason === "deny.unattended")
    return `To allow it, add an allow rule to the policy, ${TRUST}. \`shiin explain\` tries it first.`;
  const secret = findings.find(({ cause, team }) => cause === "risk.secret_path" && !team);
  if (secret) return stepForSecret(secret, request.payload.workspace);
  return `To allow it, ${changeFor(findings[0])}. \`shiin explain\` tries the change first.`;
}

/** Switching off the rule or the signal would open every secret, and neither is enough without the other. */
function stepForSecret({ effects }: LoggedFinding, workspace: string): string {
  const [effect] = effects;
  // An agent that was started elsewhere may have met another project's policy.
  const hasPolicy = (folder: string) => folder !== homedir() && realDisk.kind(policyFileOf(folder)) === "file";
  const root = ancestorsOf(dirname(effect?.value ?? "/")).find(hasPolicy) ?? workspace;
  const name = (effect && subjectOf(effect, root)) ?? "";
  if (!name.startsWith("./")) return "Secrets are kept from agents. If it is needed, do it yourself.";
  const entry = /[…{}]/.test(name)
    ? "name it in `not_secret`"
    : `add not_secret = [${JSON.stringify(escapeGlob(name))}]`;
  const [file, trust] =
    root === workspace ? [".shiin/policy.toml", TRUST] : [printable(policyFileOf(root)), `${TRUST} there`];
  return `If the file holds no secret, ${entry} at the top of ${file}, ${trust}. Otherwise do it yourself.`;
}

function changeFor(finding: LoggedFinding | undefined): string {
  const { rule, cause = "", stage } = finding ?? {};
  const id = printable(rule?.id ?? "");
  const files = {
    "built-in": "",
    team: "the team's policy",
    user: "~/.shiin/policy.toml",
    workspace: ".shiin/policy.toml",
    personal: "your personal.toml",
  };
  const trust = rule && rule.layer !== "workspace" ? "" : `, ${TRUST}`;
  if (rule?.preset) return `add "${id}" to \`disable\` in ${files[rule.layer]}${trust}`;
  if (rule) return `narrow the rule ${id} in ${files[rule.layer]}${trust}`;
  if (stage === "risk")
    return `set ${printable(cause.replace("risk.", ""))} = "pending" under [risk] in the policy${trust}`;
  if (stage === "capability") return `grant its action type under [capabilities] in the policy${trust}`;
  return `change ${stage === "identity" ? "[identity] in " : ""}the policy${trust}`;
}

function stepForTask({ request, decision }: LoggedDecision): string {
  const { cause, effects: [effect] = [] } = decision.payload.findings?.find(({ stage }) => stage === "intent") ?? {};
  const subject = effect && subjectOf(effect, request.payload.workspace);
  const option = cause === "intent.scope" ? "--scope" : cause === "intent.hosts" ? "--allow-host" : undefined;
  if (option && subject && !subject.includes("…"))
    return `\`shiin task widen ${option} ${shellQuote(subject)}\` lets the task do that.`;
  if (option || cause === "intent.limit")
    return "`shiin task show` gives the task's terms, and `shiin task widen` widens them.";
  return "`shiin task show` gives the task's terms, and `shiin task end` lifts them.";
}

function isPullRequest({ request }: LoggedDecision): boolean {
  return request.payload.effects.every(({ program }) => program !== "git");
}

function stepForConnection({ request, decision }: LoggedDecision): string {
  const address = summarize(request.payload);
  const team = decision.payload.findings?.[0]?.team;
  if (team) return `The team's policy closes ${address}. ${askTheTeam(team)}`;
  if (decision.decision === "pending") {
    return `${allowCommand(request)} opens ${address} for good. Or the agent runs the command again, and you are asked.`;
  }
  return decision.payload.findings?.[0]?.result === "uncovered"
    ? `To open ${address}, allow \`net.connect\` with hosts = ["${address}"] in the policy, ${TRUST}.`
    : `To open ${address}, change what the policy says against it, ${TRUST}.`;
}

function allowCommand({ request_id = "" }: AuditEvent): string {
  return `\`shiin allow ${printable(request_id.slice(0, 8))}\``;
}
