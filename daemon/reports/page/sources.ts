// Feeds a report from this user's projects, or from collected logs.
import { basename } from "node:path";
import { messageOf } from "../../../proto/codes.ts";
import type { AuditEvent } from "../../../proto/evidence.ts";
import { logsIn } from "../../audit/export-state.ts";
import { wasTouched } from "../../audit/inspect.ts";
import { readEventsFromEnd } from "../../audit/read.ts";
import type { ShowStatus } from "../../base/slices.ts";
import { plural } from "../../base/text.ts";
import type { Store } from "../../store/store.ts";
import { describeAltered, describeFault, readCollection } from "../collected/collection.ts";
import type { LogOrigin } from "../collected/records.ts";
import { allProjects, shortNames } from "../projects.ts";
import type { ReportFigures } from "./figures.ts";
import type { ReportSource } from "./page.ts";

/** Each log is read from its end, and only back to the period's start. */
export function readOwnProjects(store: Store, figures: ReportFigures, show: ShowStatus): ReportSource {
  const projects = allProjects(store);
  const names = shortNames(projects.map(({ root }) => root));
  const faults: string[] = [];
  for (const project of projects) {
    const note = (fault: string | undefined) => fault && faults.push(`${project.root}: ${fault}.`);
    if (wasTouched(store, project)) note("something else has changed its log. Run `shiin verify` there");
    for (const { log } of logsIn(project.dir)) {
      try {
        note(readPeriod(log, { project: names.get(project.root) }, figures, show));
      } catch (error) {
        note(`${log} could not be read: ${messageOf(error)}`);
      }
    }
  }
  return { scope: `this machine's ${plural(projects.length, "project")}`, faults };
}

/** Gives what is missing from the period, if anything. */
function readPeriod(log: string, origin: LogOrigin, figures: ReportFigures, show: ShowStatus): string | undefined {
  const earliest = figures.since.toISOString();
  let fault: string | undefined;
  let later: AuditEvent | undefined;
  for (const event of readEventsFromEnd(log)) {
    if (later && later.prev !== event.self) fault = `${basename(log)} is broken after event ${event.seq}`;
    if (event.timestamp < earliest) return fault;
    if (event.seq % 256 === 0) show(() => `reading back to ${event.timestamp.slice(0, 10)}`);
    figures.add(event, origin);
    later = event;
  }
  return later && later.seq > 1 ? `${basename(log)} has no events from before ${later.timestamp.slice(0, 16)}Z` : fault;
}

/** Collected files usually cover a period, so a log that starts late is no fault. */
export async function readCollected(paths: string[], figures: ReportFigures, show: ShowStatus): Promise<ReportSource> {
  const { logs, faults, altered } = await readCollection(paths, show, (event, origin) => figures.add(event, origin));
  const breaks = faults.filter(({ kind }) => kind !== "late").map(describeFault);
  const machines = figures.machines.size > 0 ? ` from ${plural(figures.machines.size, "machine")}` : "";
  return {
    scope: `${plural(logs, "collected log")}${machines}`,
    faults: altered.count > 0 ? [describeAltered(altered), ...breaks] : breaks,
  };
}
