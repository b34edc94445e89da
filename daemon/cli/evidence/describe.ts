// One logged action or event as a line of `shiin log`.
import type { AuditEvent } from "../../../proto/evidence.ts";
import { isRequest, type LoggedDecision } from "../../audit/read.ts";
import { printable } from "../../base/text.ts";
import { causeOf, describeChange, summarize, toSeconds } from "../../reports/events.ts";
import { colour, colourDecision } from "../output.ts";

const COLUMN = 18;

export function describeEvent(event: AuditEvent): string {
  return lineOf(event, printable(event.kind).padEnd(COLUMN), detailsOf(event));
}

/** Its number is the decision's. */
export function describeAction({ request, decision }: LoggedDecision): string {
  const [type, summary, agent] = detailsOf(request);
  const { ticket } = decision.payload;
  const reason = colourDecision(decision.decision, printable(decision.reason).padEnd(COLUMN));
  const what = [request.payload.action_type === "shell.exec" && summary ? undefined : type, summary];
  return lineOf(decision, reason, [...what, ...detailsOf(decision).slice(1), ticket && printable(ticket), agent]);
}

function lineOf({ seq, timestamp }: AuditEvent, label: string, details: (string | undefined)[]): string {
  const position = colour.dim(printable(`${String(seq).padStart(4)}  ${toSeconds(timestamp)}`));
  return `${position}  ${label} ${details.filter(Boolean).join("  ")}`;
}

function detailsOf(event: AuditEvent): (string | undefined)[] {
  if (isRequest(event)) {
    const { action_type, agent, parent } = event.payload;
    const from = parent && `, from inside ${String(parent).slice(0, 8)}`;
    return [printable(action_type), summarize(event.payload), colour.dim(printable(`[${agent.id}${from ?? ""}]`))];
  }
  if (event.kind === "decision.made") {
    const { failure, monitored, sandbox, outside_because } = event.payload;
    return [
      colourDecision(event.decision, printable(`${event.decision} (${event.reason})`)),
      monitored && colour.cyan("MONITORED, not enforced"),
      failure ? colour.red(printable(`FAILED ${failure.code}: ${failure.message.split("\n")[0]}`, 160)) : undefined,
      failure || event.decision === "allow" || causeOf(event) === event.reason ? undefined : causeOf(event),
      event.decision === "deny" || !sandbox
        ? undefined
        : colour.dim(
            printable(sandbox === "inside" ? `inside ${event.request_id.slice(0, 8)}` : `outside: ${outside_because}`),
          ),
    ];
  }
  const { action_type } = event.payload;
  return [action_type ? printable(String(action_type)) : undefined, describeStep(event)];
}

/** A change, with whoever made it. */
export function describeStep(event: AuditEvent): string {
  const actor = "actor" in event.payload ? colour.dim(`  [${printable(String(event.payload.actor))}]`) : "";
  return describeChange(event) + actor;
}
