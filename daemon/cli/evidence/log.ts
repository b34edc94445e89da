import { once } from "node:events";
import { statSync } from "node:fs";
import { isRequest } from "../../audit/read.ts";
import { plural } from "../../base/text.ts";
import { isConnection } from "../../reports/events.ts";
import { tailLog } from "../../reports/log.ts";
import type { Filter } from "../../reports/select.ts";
import { toJson, warn } from "../output.ts";
import { describeEvent } from "./describe.ts";
import { logToRead } from "./project.ts";

const DEFAULT_COUNT = 20;

interface LogOptions extends Filter {
  log?: string;
  follow?: boolean;
  json?: boolean;
}

export async function showLog(count: number | undefined, options: LogOptions): Promise<void> {
  const log = logToRead(options.log);
  const wanted = count ?? (options.since ? Number.POSITIVE_INFINITY : DEFAULT_COUNT);
  let [shown, altered] = [0, 0];
  let connection: string | undefined;
  let lastStopped: number | undefined;
  for await (const events of tailLog(log, { ...options, count: wanted, onAltered: () => altered++ })) {
    for (const event of events) {
      shown++;
      if (isRequest(event) && isConnection(event)) connection = event.request_id;
      const isBlocked = event.kind === "decision.made" && event.request_id === connection && event.decision !== "allow";
      if (isBlocked || (event.kind === "file.set_aside" && event.request_id)) lastStopped = event.seq;
      if (!process.stdout.write(`${options.json ? toJson(event) : describeEvent(event)}\n`))
        await once(process.stdout, "drain");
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
