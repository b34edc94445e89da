import { statSync, writeFileSync } from "node:fs";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { attempt, realDisk } from "../../base/disk.ts";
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
  if (holdsOtherData(html)) {
    throw new ShiinError(Code.invalidInput, `${html} is not a web page, and would be lost.`, {
      remedy: "--html names the page to write, and --collected the events to read.",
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

/** Such as a log that was meant to be read. */
function holdsOtherData(file: string): boolean {
  const stats = attempt(() => statSync(file));
  if (!stats?.isFile() || stats.size === 0 || /\.html?$/i.test(file)) return false;
  return !realDisk.text(file)?.startsWith("<!doctype html>");
}
