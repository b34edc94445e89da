import { once } from "node:events";
import { statSync } from "node:fs";
import type { AuditEvent, RequestBody } from "../../../proto/evidence.ts";
import { isRequest } from "../../audit/read.ts";
import { plural } from "../../base/text.ts";
import { isConnection } from "../../reports/events.ts";
import { tailLog } from "../../reports/log.ts";
import type { Filter } from "../../reports/select.ts";
import { toJson, warn } from "../output.ts";
import { describeAction, describeEvent } from "./describe.ts";
import { logToRead } from "./project.ts";

const DEFAULT_COUNT = 20;

interface LogOptions extends Filter {
  log?: string;
  follow?: boolean;
  events?: boolean;
  json?: boolean;
}

export async function showLog(count: number | undefined, options: LogOptions): Promise<void> {
  const log = logToRead(options.log);
  const wanted = count ?? (options.since ? Number.POSITIVE_INFINITY : DEFAULT_COUNT);
  let [shown, altered] = [0, 0];
  const byAction = !options.json && !options.events;
  let request: AuditEvent<RequestBody> | undefined;
  let lastStopped: number | undefined;
  for await (const events of tailLog(log, { ...options, byAction, count: wanted, onAltered: () => altered++ })) {
    for (const event of events) {
      shown++;
      if (isRequest(event)) request = event;
      const own =
        request?.request_id === event.request_id && request?.timestamp === event.timestamp ? request : undefined;
      const isBlocked = event.kind === "decision.made" && own && isConnection(own) && event.decision !== "allow";
      if (isBlocked || (event.kind === "file.set_aside" && event.request_id)) lastStopped = event.seq;
      const line = options.json ? toJson(event) : byAction && own ? lineOfAction(own, event) : describeEvent(event);
      if (line !== undefined && !process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
    }
    if (altered > 0) warn(`Left out ${plural(altered, "line")} that \`shiin verify\` would refuse.`);
    altered = 0;
  }
  if (lastStopped !== undefined && !options.json) {
    warn(`The sandbox stopped something. \`shiin why ${lastStopped}\` says what, and what you can do.`);
  }
  if (shown > 0 || wanted === 0 || options.json) return;
  const isEmpty = !statSync(log, { throwIfNoEntry: false })?.size;
  warn(isEmpty ? "Nothing has been recorded in this project yet." : "No events match.");
}

/** Of the events that were written with a request, only its decision makes a line. */
function lineOfAction(request: AuditEvent<RequestBody>, event: AuditEvent): string | undefined {
  return event.kind === "decision.made" ? describeAction({ request, decision: event }) : undefined;
}
