import { once } from "node:events";
import type { AuditEvent, RequestBody } from "../../../proto/evidence.ts";
import { isRequest } from "../../audit/read.ts";
import { logBytes } from "../../audit/segments.ts";
import { plural, printable } from "../../base/text.ts";
import { isConnection } from "../../reports/events.ts";
import { tailLogs } from "../../reports/log.ts";
import { shortNames } from "../../reports/projects.ts";
import type { Filter } from "../../reports/select.ts";
import { colour, toJson, warn } from "../output.ts";
import { describeAction, describeEvent } from "./describe.ts";
import { logToRead, projectsToRead } from "./project.ts";

const DEFAULT_COUNT = 20;
/** While following, how often to look for new projects. */
const RELIST_MS = 2000;

interface LogOptions extends Filter {
  log?: string;
  all?: boolean;
  follow?: boolean;
  events?: boolean;
  json?: boolean;
}

/** The logs to show, and with `--all` the project of each. */
interface Shown {
  logs(): string[];
  rootOf(log: string): string | undefined;
  /** What goes before a line. */
  labelOf(log: string): string;
}

export async function showLog(count: number | undefined, options: LogOptions): Promise<void> {
  const { logs, rootOf, labelOf } = options.all ? everyLog() : oneLog(logToRead(options.log));
  const wanted = count ?? (options.since ? Number.POSITIVE_INFINITY : DEFAULT_COUNT);
  let [shown, altered] = [0, 0];
  const byAction = !options.json && !options.events;
  let lastStopped: { log: string; seq: number } | undefined;
  for await (const groups of tailLogs(logs, { ...options, byAction, count: wanted, onAltered: () => altered++ })) {
    for (const { log, events } of groups) {
      const own = events.find(isRequest);
      for (const event of events) {
        shown++;
        const isBlocked = event.kind === "decision.made" && own && isConnection(own) && event.decision !== "allow";
        if (isBlocked || (event.kind === "file.set_aside" && event.request_id)) lastStopped = { log, seq: event.seq };
        if (options.json) await write(toJson(options.all ? { project: rootOf(log), ...event } : event));
        else await write(byAction && own ? lineOfAction(own, event) : describeEvent(event), labelOf(log));
      }
    }
    if (altered > 0) warn(`Left out ${plural(altered, "line")} that \`shiin verify\` would refuse.`);
    altered = 0;
  }
  if (lastStopped !== undefined && !options.json) {
    const where = options.all ? ` in ${printable(rootOf(lastStopped.log) ?? "")}` : "";
    warn(`The sandbox stopped something. \`shiin why ${lastStopped.seq}\`${where} says what, and what you can do.`);
  }
  if (shown > 0 || wanted === 0 || options.json) return;
  const isEmpty = logs().every((log) => logBytes(log) === 0);
  warn(isEmpty ? `Nothing has been recorded in ${options.all ? "any" : "this"} project yet.` : "No events match.");
}

async function write(line: string | undefined, label = ""): Promise<void> {
  if (line === undefined || process.stdout.write(`${label}${line}\n`)) return;
  // With no reader there is no more to do, and `--follow` would never end.
  await once(process.stdout, "drain").catch(() => process.exit());
}

function oneLog(log: string): Shown {
  return { logs: () => [log], rootOf: () => undefined, labelOf: () => "" };
}

function everyLog(): Shown {
  const projects = projectsToRead();
  let roots = new Map<string, string>();
  let labels = new Map<string, string>();
  let listed = Number.NEGATIVE_INFINITY;
  const logs = () => {
    if (performance.now() - listed > RELIST_MS) {
      listed = performance.now();
      roots = new Map(projects().map(({ log, root }) => [log, root]));
      const names = [...shortNames([...roots.values()])].map(([root, name]) => [root, printable(name, 32)] as const);
      const width = Math.max(...names.map(([, name]) => name.length));
      labels = new Map(names.map(([root, name]) => [root, `${colour.cyan(name.padEnd(width))} `]));
    }
    return [...roots.keys()];
  };
  return { logs, rootOf: (log) => roots.get(log), labelOf: (log) => labels.get(roots.get(log) ?? "") ?? "" };
}

/** Of the events that were written with a request, only its decision makes a line. */
function lineOfAction(request: AuditEvent<RequestBody>, event: AuditEvent): string | undefined {
  return event.kind === "decision.made" ? describeAction({ request, decision: event }) : undefined;
}
