import { writeFileSync } from "node:fs";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { plural, printable } from "../../base/text.ts";
import { ReportFigures } from "../../reports/page/figures.ts";
import { reportPage } from "../../reports/page/page.ts";
import { readCollected, readOwnProjects } from "../../reports/page/sources.ts";
import { print, warn } from "../output.ts";
import { withStatus } from "./progress.ts";
import { everyProject } from "./project.ts";

interface ReportOptions {
  html: string;
  since: Date;
  until?: Date;
  collected?: string[];
}

export async function writeReport({ html, since, until = new Date(), collected }: ReportOptions): Promise<void> {
  if (since > until) {
    throw new ShiinError(Code.invalidInput, "The period ends before it starts.", {
      remedy: "Give an earlier --since. The default is 7d.",
    });
  }
  const figures = new ReportFigures(since, until);
  const source = await withStatus((show) =>
    collected ? readCollected(collected, figures, show) : readOwnProjects(everyProject().store, figures, show),
  );
  const page = reportPage(figures, source);
  try {
    writeFileSync(html, page, { mode: 0o600 });
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `${html} could not be written: ${messageOf(cause)}.`, { cause });
  }
  if (source.faults.length > 0) warn(`The logs have ${plural(source.faults.length, "fault")}. The page lists them.`);
  print(`Wrote ${printable(html)}: ${plural(figures.projects.total, "decision")} in ${source.scope}.`);
}
