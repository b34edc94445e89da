import { repairLog } from "../../audit/repair.ts";
import { printable } from "../../base/text.ts";
import { progressThrough, STRAY_REMEDY, strayNotice } from "../../reports/project.ts";
import { print, printFields, warn } from "../output.ts";
import { withStatus } from "./progress.ts";
import { projectHere } from "./project.ts";

export async function repair(): Promise<void> {
  const { store, project, stray } = projectHere();
  if (stray) warn(printable(`${strayNotice(stray)} ${STRAY_REMEDY}`));
  const done = await withStatus((show) => repairLog(store, project, progressThrough(project.log, show)));
  if (!done) return print("The audit log is intact, so nothing was changed.");
  print("Started a new audit log. Its first event records this repair, and actions are decided again.");
  printFields([
    ["problem", printable(done.problem)],
    ["old log", done.setAside ? `kept whole as ${printable(done.setAside)}` : "there was none to keep"],
  ]);
}
