// Finds the log and the evidence files that a report reads.
import { existsSync, lstatSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { decisionFiles, parseDecisionFile } from "../audit/evidence-files.ts";
import type { OnProgress } from "../audit/inspect.ts";
import { readEventsFromEnd } from "../audit/read.ts";
import type { Project } from "../base/home.ts";
import type { ShowStatus } from "../base/slices.ts";
import { plural } from "../base/text.ts";
import type { Store } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";

export interface ProjectLog {
  store: Store;
  project: Project;
  /** A file that has taken the place of the workspace's link to the log, as `sed -i` and some editors leave one. */
  stray?: string;
}

/** Throws where Shiin was never set up, because an empty log would mislead. */
export function projectLogOf(store: Store, workspace: Workspace): ProjectLog {
  const { project, enrolled, root } = workspace;
  if (!enrolled && !existsSync(project.dir) && !existsSync(store.home.userPolicy)) {
    throw new ShiinError(Code.noPolicy, `Shiin does not govern ${root}, so it has no audit log.`, {
      remedy: "Run this inside a project that is set up, or run `shiin setup` here.",
    });
  }
  const link = join(root, ".shiin", "audit.jsonl");
  return { store, project, stray: existsSync(link) && lstatSync(link).isFile() ? link : undefined };
}

export const STRAY_REMEDY = "Move it away, and run `shiin trust` to put the link back.";

export function strayNotice(stray: string): string {
  return `${stray} should be a link to the log that Shiin keeps, but another file has taken its place.`;
}

export function existingLog(log: string): string {
  if (existsSync(log) && statSync(log).isFile()) return log;
  throw new ShiinError(Code.invalidInput, `There is no audit log at ${log}.`);
}

/** A file as named, or else the last one recorded here for the request whose id starts with `name`. */
export function evidenceFile(name: string, kind: "receipt" | "replay", openProject: () => ProjectLog): string {
  if (existsSync(name) || !/^[\da-f-]{4,36}$/.test(name)) return name;
  const { evidence } = openProject().project;
  const files = decisionFiles(evidence, kind).filter((file) => basename(file).startsWith(name));
  const requests = new Set(files.map((file) => parseDecisionFile(file)?.requestId));
  const [last] = files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  if (last && requests.size === 1) return last;
  throw new ShiinError(
    Code.invalidInput,
    last
      ? `The ids of ${requests.size} requests start with ${name}.`
      : `${evidence} holds no ${kind} file for a request ${name}.`,
    { remedy: last ? "Give more of the id." : "Evidence may have been off then, or retention has removed it." },
  );
}

/** Shows how much of a log has been verified. */
export function progressThrough(log: string, show: ShowStatus): OnProgress {
  return (seq) =>
    show(() => {
      const [last] = readEventsFromEnd(log);
      const events = Math.max(last?.seq ?? 0, seq);
      return `verifying ${plural(events, "event")}: ${Math.floor((100 * seq) / events)}%`;
    });
}
