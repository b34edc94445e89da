// One logged event as a line of `shiin log`.
import type { AuditEvent } from "../../../proto/evidence.ts";
import { isRequest } from "../../audit/read.ts";
import { printable } from "../../base/text.ts";
import { causeOf, describeChange, summarize, toSeconds } from "../../reports/events.ts";
import { colour, colourDecision } from "../output.ts";

export function describeEvent(event: AuditEvent): string {
  const position = colour.dim(printable(`${String(event.seq).padStart(4)}  ${toSeconds(event.timestamp)}`));
  return `${position}  ${printable(event.kind).padEnd(18)} ${detailsOf(event).filter(Boolean).join("  ")}`;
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
