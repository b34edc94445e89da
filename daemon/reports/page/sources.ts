// Feeds a report from this user's projects, or from collected logs.
import { messageOf } from "../../../proto/codes.ts";
import type { AuditEvent } from "../../../proto/evidence.ts";
import { logsIn } from "../../audit/export-state.ts";
import { wasTouched } from "../../audit/inspect.ts";
import { readEventsFromEnd } from "../../audit/read.ts";
import type { ShowStatus } from "../../base/slices.ts";
import { plural } from "../../base/text.ts";
import type { Store } from "../../store/store.ts";
import { describeAltered, describeFault, readCollection } from "../collected/collection.ts";
import { allProjects, shortNames } from "../projects.ts";
import type { Activity } from "./activity.ts";
import type { ReportSource } from "./page.ts";

/** Each log is read from its end, and only back to the period's start. */
export function readOwnProjects(store: Store, activity: Activity, show: ShowStatus): ReportSource {
  const projects = allProjects(store);
  const names = shortNames(projects.map(({ root }) => root));
  const earliest = activity.since.toISOString();
  const faults: string[] = [];
  for (const project of projects) {
    const origin = { project: names.get(project.root) };
    let isWhole = !wasTouched(store, project);
    try {
      for (const { log } of logsIn(project.dir)) {
        let later: AuditEvent | undefined;
        for (const event of readEventsFromEnd(log)) {
          if (later && later.prev !== event.self) isWhole = false;
          if (event.timestamp < earliest) break;
          if (event.seq % 256 === 0) show(() => `reading back to ${event.timestamp.slice(0, 10)}`);
          activity.add(event, origin);
          later = event;
        }
      }
      if (!isWhole) faults.push(`${project.root}: its log was changed by something else. Run \`shiin verify\` there.`);
    } catch (error) {
      faults.push(`${project.root}: its log could not be read: ${messageOf(error)}.`);
    }
  }
  return { scope: `this machine's ${plural(projects.length, "project")}`, faults };
}

/** Collected files usually cover a period, so a log that starts late is no fault. */
export async function readCollected(paths: string[], activity: Activity, show: ShowStatus): Promise<ReportSource> {
  const { logs, faults, altered } = await readCollection(paths, show, (event, origin) => activity.add(event, origin));
  const breaks = faults.filter(({ kind }) => kind !== "late").map(describeFault);
  const machines = activity.machines.size > 0 ? ` from ${plural(activity.machines.size, "machine")}` : "";
  return {
    scope: `${plural(logs, "collected log")}${machines}`,
    faults: altered.count > 0 ? [describeAltered(altered), ...breaks] : breaks,
  };
}
