// What the person can do about a logged decision. Every line is printable.
import type { AuditEvent } from "../../proto/evidence.ts";
import type { LoggedDecision } from "../audit/read.ts";
import { printable } from "../base/text.ts";
import { isConnection, summarize, wasRefused } from "./events.ts";
import type { FoundDecision } from "./why.ts";

const MAX_STEPS = 4;
const TRUST = "and run `shiin trust`";

export function nextSteps(found: FoundDecision): string[] {
  const { decision, transitions, blocked } = found;
  const own = decision.decision === "allow" || decision.payload.monitored ? [] : [stepFor(found)];
  const putBack = transitions.some(({ kind }) => kind === "file.set_aside")
    ? ["Read what was set aside. If it is yours, move it back when no command is running."]
    : [];
  return [...own, ...blocked.slice(0, MAX_STEPS).map(stepForConnection), ...putBack];
}

function stepFor(found: FoundDecision): string {
  const { request, decision, transitions } = found;
  const { failure, panic, findings = [], ticket } = decision.payload;
  if (panic) return "`shiin panic --lift` ends the panic.";
  if (failure) return "`shiin doctor` checks that the fault is gone.";
  if (isConnection(request)) return stepForConnection(found);
  const isOpen = ticket !== undefined && !transitions.some(({ kind }) => kind === "approval.resolved");
  const answer = isOpen ? "`shiin approvals` answers it. " : "";
  if (findings.some(({ cause }) => cause === "confine.outside" || cause === "confine.unfit")) {
    return `${answer}Leaving the sandbox needs an answer each time.`;
  }
  if (findings.some(({ cause }) => cause.startsWith("undo."))) {
    return `${answer}No rule lifts this. [undo] in config.toml sets what is saved, and can switch undo off.`;
  }
  if (wasRefused(decision)) return "`shiin revoke` with the ticket that was denied lets the agent ask again.";
  if (decision.payload.stage === "intent")
    return `${answer}\`shiin task show\` gives the task's terms, and \`shiin task end\` lifts them.`;
  if (decision.decision === "pending")
    return `${answer}${allowCommand(request)} offers a rule, so that it is not held again.`;
  if (decision.reason === "deny.builtin") return "No rule or answer overrides this. If it is needed, do it yourself.";
  return `To allow it, change the policy ${TRUST}. \`shiin explain\` tries the change first.`;
}

function stepForConnection({ request, decision }: LoggedDecision): string {
  const address = summarize(request.payload);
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
