// Verifies an audit log.
import { existsSync, realpathSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import { type Anchor, brokenLog, type ChainReport } from "../audit/chain.ts";
import { checkLogFile, inspectLog } from "../audit/inspect.ts";
import { segmentFolder, segmentsOf } from "../audit/segments.ts";
import type { ShowStatus } from "../base/slices.ts";
import { plural } from "../base/text.ts";
import { existingLog, type ProjectLog, progressThrough, STRAY_REMEDY, strayNotice } from "./project.ts";

/** What a verification needs from its caller. */
export interface VerifyOptions {
  /** The log that a checkpoint must match, or that must hold a receipt's decision. */
  log?: string | undefined;
  /** Called only when needed, since a copy of the evidence can be checked outside any project. */
  openProject(): ProjectLog;
  show: ShowStatus;
}

/** What was checked and found sound, for a program and for a person. */
export interface Verified {
  facts: object;
  headline: string;
  fields?: [string, string][];
}

/** Carries the first bad event to `--json`. */
export class BrokenLog extends ShiinError {
  constructor(
    readonly event: number | undefined,
    message: string,
    remedy?: string,
  ) {
    super(Code.logBroken, message, { remedy });
  }
}

export async function verifyProject({ store, project, stray }: ProjectLog, show: ShowStatus): Promise<Verified> {
  const report = await inspectLog(store, project, progressThrough(project.log, show));
  const { fault, checkpoint, torn } = report;
  if (fault) {
    const { message, remedy } = brokenLog(project.log, fault);
    throw new BrokenLog(fault.seq, message, remedy);
  }
  if (stray) throw await strayLogError(stray, project.log, report);
  const { facts, headline, fields } = intact(report);
  if (checkpoint !== undefined) fields.push(["checkpoint", `signed at event ${checkpoint}, and matches`]);
  if (torn) fields.push(["note", `${torn.bytes} byte(s) of an interrupted write follow; the next action drops them`]);
  return { facts: { ...facts, checkpoint, torn_bytes: torn?.bytes }, headline, fields };
}

/** People read the log through the link, so "intact" must not be said while something else is there. */
async function strayLogError(stray: string, log: string, { head }: ChainReport): Promise<BrokenLog> {
  const { fault } = await checkLogFile(stray, [{ ...head, source: "Shiin's own log" }]);
  const difference = fault ? `\nIn that file, event ${fault.seq} ${fault.problem}.` : "";
  return new BrokenLog(
    fault?.seq,
    `${strayNotice(stray)}${difference}\nShiin's own log, ${log}, is intact.`,
    STRAY_REMEDY,
  );
}

export async function verifyLogFile(log: string, { openProject, show }: VerifyOptions): Promise<Verified> {
  const own = ownerOf(existingLog(log), openProject);
  if (own) return verifyProject(own, show);
  const note = "a chain alone cannot show that its end is missing; a signed checkpoint can";
  const verified = intact(await verifyChain(log, [], show));
  return { ...verified, fields: [...verified.fields, ["note", note]] };
}

/** This project, if the log is its own. Its saved head and checkpoint can then be checked too. */
function ownerOf(log: string, openProject: () => ProjectLog): ProjectLog | undefined {
  try {
    const here = openProject();
    const isLog = (path?: string) => path && existsSync(path) && realpathSync(path) === realpathSync(log);
    return isLog(here.project.log) || isLog(here.stray) ? here : undefined;
  } catch {
    // A copy of a log can be checked anywhere.
    return undefined;
  }
}

/** Throws at the first fault. An unfinished last line is one, since only a saved head can show that it is harmless. */
export async function verifyChain(log: string, anchors: Anchor[], show: ShowStatus): Promise<ChainReport> {
  const report = await checkLogFile(log, anchors, progressThrough(log, show));
  const fault = report.fault ?? (report.torn && { seq: report.head.seq + 1, problem: "is incomplete" });
  const isAlone = fault?.seq === 1 && fault.problem.startsWith("is out of place") && segmentsOf(log).length === 0;
  const remedy = isAlone ? `If the log was rotated, its segments belong in ${segmentFolder(log)}.` : undefined;
  if (fault) throw new BrokenLog(fault.seq, brokenLog(log, fault).message, remedy);
  return report;
}

function intact({ head, signers, pruned }: ChainReport): Required<Verified> {
  const headline = `the audit log is intact: ${head.seq} event(s), chain verified`;
  const fields = (signers ?? []).map(({ device, key_id, answers }): [string, string] => [
    "signed",
    `${plural(answers, "answer")} by ${device}, verified with its key ${key_id}`,
  ]);
  if (pruned) fields.push(["retention", `deleted the events up to ${pruned}, as the log records`]);
  return { facts: { kind: "log", events: head.seq, head: head.digest, signers, pruned }, headline, fields };
}
