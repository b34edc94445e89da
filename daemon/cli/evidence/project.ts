import { wasTouched } from "../../audit/inspect.ts";
import { existingLog, type ProjectLog, projectLogOf } from "../../reports/project.ts";
import { openHere } from "../here.ts";
import { warn } from "../output.ts";

/** The project that the command was run in. */
export function projectHere(): ProjectLog {
  const { store, workspace } = openHere({ create: false });
  return projectLogOf(store, workspace);
}

/** The log that a report reads: the file named, or this project's, with a warning if someone else has changed it. */
export function logToRead(named: string | undefined): string {
  if (named !== undefined) return existingLog(named);
  const { store, project } = projectHere();
  if (wasTouched(store, project)) warn("The audit log has changed since Shiin last wrote to it. Run `shiin verify`.");
  return project.log;
}
