// Checks a project's log against everything that Shiin knows of it.
import { accessSync, constants, existsSync } from "node:fs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { stampOf } from "../base/files.ts";
import type { Home, Project } from "../base/home.ts";
import { inSlices } from "../base/slices.ts";
import { lowerBound, readHead, type SavedHead } from "../store/log-heads.ts";
import type { Store } from "../store/store.ts";
import { type Anchor, type ChainReport, checkChain } from "./chain.ts";
import { checkpointFile } from "./evidence-files.ts";

/** Is given the `seq` of the last event checked. */
export type OnProgress = (seq: number) => void;

export interface Inspection extends ChainReport {
  /** The position that the project's signed checkpoint attests. */
  checkpoint?: number;
}

/** Rejects when the log cannot be read, or its checkpoint does not verify. A broken chain is the report's `fault`. */
export async function inspectLog(store: Store, project: Project, onProgress?: OnProgress): Promise<Inspection> {
  const checkpoint = await checkpointOf(store.home, project);
  const anchors = anchorsOf(readHead(store, project.log), checkpoint);
  return { ...(await checkLogFile(project.log, anchors, onProgress)), checkpoint: checkpoint?.seq };
}

export async function checkLogFile(log: string, anchors: Anchor[], onProgress?: OnProgress): Promise<ChainReport> {
  try {
    return await inSlices(checkChain(log, anchors, onProgress));
  } catch (cause) {
    throw new ShiinError(Code.logUnwritable, `The audit log ${log} could not be read: ${messageOf(cause)}.`, {
      remedy: "Make it a readable file. Or run `shiin audit repair` in its project to start a new log.",
      cause,
    });
  }
}

/** Why the log needs repair, in a sentence. Undefined when it is sound and can be written. */
export async function problemOf(store: Store, project: Project, onProgress?: OnProgress): Promise<string | undefined> {
  try {
    const { fault } = await inspectLog(store, project, onProgress);
    if (fault) return `Event ${fault.seq} ${fault.problem}.`;
    if (existsSync(project.log)) accessSync(project.log, constants.W_OK);
    return undefined;
  } catch (error) {
    return error instanceof ShiinError ? error.message : `It cannot be written: ${messageOf(error)}.`;
  }
}

/** Whether the file is not as Shiin last left it. It costs the same at any size. */
export function wasTouched(store: Store, { log }: Project): boolean {
  const differs = () => {
    const saved = readHead(store, log);
    return saved !== undefined && saved.stamp !== stampOf(log);
  };
  // A writer may be between its append and its commit.
  return differs() && store.exclusively(differs);
}

export function anchorsOf(saved: SavedHead | undefined, checkpoint: Anchor | undefined): Anchor[] {
  return [checkpoint, saved && { ...lowerBound(saved), source: "the saved head" }].filter((each) => each !== undefined);
}

export async function checkpointOf(home: Home, project: Project): Promise<Anchor | undefined> {
  const file = checkpointFile(project.evidence);
  if (!existsSync(file)) return undefined;
  const { openSigned, ownVerifiers, unverified } = await import("./signed.ts");
  try {
    const { kind, payload } = openSigned(file, ownVerifiers(home));
    if (kind !== "checkpoint") throw unverified(file, `it is a ${kind}`);
    return { seq: payload.seq, digest: payload.head, source: "the signed checkpoint" };
  } catch (cause) {
    throw new ShiinError(Code.evidenceInvalid, `The log's signed checkpoint cannot be trusted. ${messageOf(cause)}`, {
      remedy:
        "Restore it, or run `shiin audit repair` in the project. That keeps it and the log, and starts a new log.",
      cause,
    });
  }
}
