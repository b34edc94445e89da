// Compresses a log's segments, and deletes those that `[log] retention_days` no longer keeps. No action waits for it.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readConfig } from "../base/config.ts";
import { replaceFile, syncFolder } from "../base/files.ts";
import { BLOCK_BYTES, packBlock } from "./blocks.ts";
import { lastEventOf } from "./chain.ts";
import { logIdFile, logIdOf, readCursor } from "./cursors.ts";
import { destinationsOf } from "./destinations.ts";
import { maintenanceEvent } from "./events.ts";
import type { AuditLog } from "./log.ts";
import { segmentFolder, segmentsOf } from "./segments.ts";

const HOUR_MS = 3_600_000;
/** Enough for a segment of the usual size. A larger one is left to a process that runs longer. */
const FINISH_MS = 2000;

export class Upkeep {
  readonly #seen = new Map<AuditLog, { rotations: number; at: number }>();
  #stop = new AbortController();
  #running: Promise<void> | undefined;

  /** Starts work on a log that was just written, if it has been rotated or was last looked at an hour ago. */
  after(log: AuditLog): void {
    const seen = this.#seen.get(log) ?? { rotations: 0, at: Date.now() };
    const isDue = seen.rotations !== log.rotations || Date.now() - seen.at > HOUR_MS;
    this.#seen.set(log, isDue ? { rotations: log.rotations, at: Date.now() } : seen);
    if (!isDue) return;
    const { signal } = this.#stop;
    const work = async () => {
      await pruneSegments(log);
      await compressSegments(log.project.log, signal);
    };
    // A segment is read as well uncompressed, and the next round tries again.
    this.#running = (this.#running ?? Promise.resolve()).then(work).catch(() => {});
  }

  async finish(): Promise<void> {
    if (!this.#running) return;
    const timer = setTimeout(() => this.#stop.abort(), FINISH_MS);
    await this.#running;
    clearTimeout(timer);
    this.#stop = new AbortController();
  }
}

/** Any number of processes may do this at once: each writes a draft of its own. */
export async function compressSegments(log: string, signal?: AbortSignal): Promise<void> {
  const plain = segmentsOf(log).filter(({ path }) => existsSync(path));
  if (plain.length > 0) removeOldDrafts(segmentFolder(log));
  for (const { path } of plain.reverse()) {
    const draft = `${path}.${randomUUID()}.tmp`;
    try {
      await compress(path, draft, signal);
      renameSync(draft, `${path}.gz`);
      syncFolder(dirname(path));
      rmSync(path, { force: true });
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

async function compress(path: string, draft: string, signal?: AbortSignal): Promise<void> {
  const from = await open(path);
  try {
    const to = await open(draft, "wx", 0o600);
    try {
      const buffer = Buffer.allocUnsafe(BLOCK_BYTES);
      for (;;) {
        signal?.throwIfAborted();
        const { bytesRead } = await from.read(buffer, 0, BLOCK_BYTES);
        if (bytesRead === 0) break;
        await to.appendFile(await packBlock(buffer.subarray(0, bytesRead)));
      }
      await to.sync();
    } finally {
      await to.close();
    }
  } finally {
    await from.close();
  }
}

/** Those that a crash left. */
function removeOldDrafts(folder: string): void {
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".tmp"))) {
    const written = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - written > HOUR_MS) rmSync(join(folder, name), { force: true });
  }
}

/** The newest segment stays, since the current file is checked against it. So does whatever is still to be exported. */
async function pruneSegments(auditLog: AuditLog): Promise<void> {
  const { store, project } = auditLog;
  const { retention_days } = readConfig(store.home).log;
  const id = Number.isFinite(retention_days) ? logIdOf(project.log) : undefined;
  if (id === undefined) return;
  const sent = (await destinationsOf(store)).map((each) => readCursor(project.dir, each, id).sent?.seq ?? 0);
  const expired = [];
  for (const segment of segmentsOf(project.log).slice(0, -1)) {
    const last = lastEventOf(segment);
    if (!last || sent.some((seq) => seq < last.seq)) break;
    if (Date.now() - Date.parse(last.timestamp) < retention_days * 24 * HOUR_MS) break;
    expired.push({ path: segment.path, last });
  }
  const last = expired.at(-1)?.last;
  if (!last) return;
  replaceFile(logIdFile(project.log), `${id}\n`, 0o600);
  const details = { last_seq: last.seq, last_head: last.self, retention_days: Math.ceil(retention_days) };
  await auditLog.append([maintenanceEvent("shiin.audit.prune", details)], true);
  for (const { path } of expired) for (const file of [path, `${path}.gz`]) rmSync(file, { force: true });
}
