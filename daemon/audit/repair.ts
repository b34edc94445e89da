// The way out of a broken log. Nothing is deleted or mended: the old file is the evidence of what happened to it.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, lstatSync, mkdirSync, renameSync, statSync } from "node:fs";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Digest } from "../../proto/canonical.ts";
import type { Project } from "../base/home.ts";
import { lowerBound, readHead } from "../store/log-heads.ts";
import type { Store } from "../store/store.ts";
import { GENESIS, link } from "./chain.ts";
import { maintenanceEvent } from "./events.ts";
import { checkpointFile } from "./evidence-files.ts";
import { type OnProgress, problemOf } from "./inspect.ts";
import { explainWriteError, extendLog, syncLog } from "./log-file.ts";
import { segmentFolder } from "./segments.ts";

export interface Repair {
  problem: string;
  /** Where the old file is now. Absent when it had been removed. */
  setAside?: string;
}

/** Sets a broken or unwritable log aside and starts a chain that records it. Undefined when the log is sound. */
export async function repairLog(store: Store, project: Project, onProgress?: OnProgress): Promise<Repair | undefined> {
  const problem = await problemOf(store, project, onProgress);
  if (problem === undefined) return undefined;
  const digest = await digestOfFile(project.log);
  try {
    const repair = store.durably(() => startAgain(store, project, problem, digest));
    await syncLog(project.log);
    return repair;
  } catch (error) {
    throw explainWriteError(store, project.log, error);
  }
}

function startAgain(store: Store, project: Project, problem: string, digest: Digest | null): Repair {
  const time = new Date().toISOString().replace(/[-:.]/g, "");
  const putAside = (path: string) => {
    if (!lstatSync(path, { throwIfNoEntry: false })) return undefined;
    const aside = path.replace(/\.\w+$/, (extension) => `.${time}${extension}`);
    renameSync(path, aside);
    return aside;
  };
  const saved = readHead(store, project.log);
  const expected = saved && lowerBound(saved);
  putAside(segmentFolder(project.log));
  const setAside = putAside(project.log);
  if (existsSync(checkpointFile(project.evidence))) putAside(checkpointFile(project.evidence));
  const note = maintenanceEvent("shiin.audit.repair", {
    problem,
    set_aside: setAside ? basename(setAside) : null,
    set_aside_digest: digest,
    saved_seq: expected?.seq ?? null,
    saved_head: expected?.digest ?? null,
  });
  const { text, head } = link(GENESIS, [note]);
  mkdirSync(project.dir, { recursive: true, mode: 0o700 });
  extendLog(store, project.log, text, head, GENESIS);
  return { problem, setAside };
}

/** Null for what cannot be read, which may be the very fault. */
async function digestOfFile(path: string): Promise<Digest | null> {
  try {
    if (!statSync(path).isFile()) return null;
    const hash = createHash("sha256");
    await pipeline(createReadStream(path), hash);
    return `sha256:${hash.digest("hex")}`;
  } catch {
    return null;
  }
}
