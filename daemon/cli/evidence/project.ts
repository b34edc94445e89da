import { wasTouched } from "../../audit/inspect.ts";
import { locateHome } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import { existingLog, type ProjectLog, projectLogOf } from "../../reports/project.ts";
import { allProjects, type KnownProject } from "../../reports/projects.ts";
import { Store } from "../../store/store.ts";
import { openHere } from "../here.ts";
import { warn } from "../output.ts";

/** The project that the command was run in. */
export function projectHere(): ProjectLog {
  const { store, workspace } = openHere({ create: false });
  return projectLogOf(store, workspace);
}

/** Every project of the user's. */
export function everyProject(): { store: Store; projects(): KnownProject[] } {
  const store = new Store(locateHome(), { create: false });
  process.once("exit", () => store.close());
  return { store, projects: () => allProjects(store) };
}

/** The same, with a warning for each whose log someone else has changed. */
export function projectsToRead(): () => KnownProject[] {
  const { store, projects } = everyProject();
  for (const { root } of projects().filter((project) => wasTouched(store, project))) {
    warn(`The audit log of ${printable(root)} has changed since Shiin last wrote to it. Run \`shiin verify\` there.`);
  }
  return projects;
}

/** The log that a report reads: the file named, or this project's, with a warning if someone else has changed it. */
export function logToRead(named: string | undefined): string {
  if (named !== undefined) return existingLog(named);
  const { store, project } = projectHere();
  if (wasTouched(store, project)) warn("The audit log has changed since Shiin last wrote to it. Run `shiin verify`.");
  return project.log;
}
