// Sends every project's log to one destination: in order, and at least once, since a cursor moves only after an answer.
import { existsSync, mkdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { type Cursor, logIdOf, readCursor, saveCursor } from "../audit/cursors.ts";
import type { Destination } from "../audit/destinations.ts";
import { checkpointFile } from "../audit/evidence-files.ts";
import { changeExportState, exportFile, logsIn, readExportState } from "../audit/export-state.ts";
import { stampOf } from "../base/files.ts";
import type { Home, Project } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { allProjects } from "../reports/projects.ts";
import { isLocked, openSqlite } from "../store/sqlite.ts";
import type { Store } from "../store/store.ts";
import { exportOutboundOf, type Outgoing, type Sender, SendFailure, type SentLog } from "./sender.ts";
import { endOfLog, markBefore, readCheckpoint, unsentBatches } from "./unsent.ts";

const MAX_BATCH_EVENTS = 1000;
const LOCK_POLL_MS = 100;
const MAX_REASON_LENGTH = 200;
/** A receiver that fails this soon after reading a batch may have lost it. */
const UNSAFE_MS = 30_000;
const BACKOFF = { firstMs: 1000, maxMs: 60_000, maxAskedMs: 3_600_000 };

export class Exporter {
  /** Events that were taken, and that were refused, since this was made. */
  readonly totals = { sent: 0, refused: 0 };
  readonly #stop = new AbortController();
  #sender: Sender | undefined;
  #batchEvents = MAX_BATCH_EVENTS;
  #failures = 0;
  /** Each project's files as they were when it last had nothing unsent. */
  readonly #drained = new Map<string, string>();
  /** By log: the cursor before its last batch, where no acknowledgement came. */
  readonly #unsafe = new Map<string, { folder: string; before: Cursor; at: number }>();

  constructor(
    readonly home: Home,
    readonly destination: Destination,
  ) {}

  /** Sends what is unsent, and with `since` all from that time on again. Rejects at the first batch that fails. */
  async drain(store: Store, since?: Date): Promise<void> {
    await this.#alone(async () => {
      try {
        if (since) this.#rewind(store, since);
        await this.#sendAll(store);
        this.#failures = 0;
        changeExportState(this.home, this.destination, { failure: undefined });
      } catch (error) {
        if (this.#stop.signal.aborted) throw error;
        this.#failures++;
        this.#distrustLastBatches();
        const began = readExportState(this.home, this.destination).failure?.since ?? new Date().toISOString();
        changeExportState(this.home, this.destination, { failure: { why: reasonOf(error), since: began } });
        throw error;
      }
    });
  }

  /** How many times in a row `drain` has failed without sending anything. */
  get failures(): number {
    return this.#failures;
  }

  /** How long to wait after `drain` failed with this. Undefined when the protocol forbids trying again. */
  delayAfter(error: unknown): number | undefined {
    const asked = error instanceof SendFailure ? error.retry : undefined;
    if (asked === "never") return undefined;
    const backoff = Math.min(BACKOFF.firstMs * 2 ** Math.max(0, this.#failures - 1), BACKOFF.maxMs);
    // Jitter keeps many machines from coming back at the same moment.
    return (
      Math.min(asked ?? 0, BACKOFF.maxAskedMs) + (asked ? 0.5 * Math.random() : 0.5 + 0.5 * Math.random()) * backoff
    );
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  close(): void {
    this.#stop.abort();
    this.#sender?.close();
  }

  async #sendAll(store: Store): Promise<void> {
    const stamps = new Map<string, string>();
    const hasChanged = (dir: string) => {
      stamps.set(dir, `${stampOf(join(dir, "audit.jsonl"))} ${stampOf(checkpointFile(join(dir, "evidence")))}`);
      return stamps.get(dir) !== this.#drained.get(dir);
    };
    let unreadable: UnreadableLog | undefined;
    for (const project of allProjects(store, hasChanged)) {
      try {
        for (const { log, checkpoint } of logsIn(project.dir)) await this.#sendLog(project, log, checkpoint);
        this.#drained.set(project.dir, stamps.get(project.dir) ?? "");
      } catch (error) {
        if (error instanceof SendFailure) throw error;
        // One project's trouble must not hold up the others.
        unreadable ??= new UnreadableLog(project, error);
      }
    }
    if (unreadable) throw unreadable;
  }

  async #sendLog({ dir, root }: Project, log: string, checkpointPath: string): Promise<void> {
    // A log may have been set aside because it cannot be read.
    const id = log.endsWith("/audit.jsonl") ? logIdOf(log) : attempt(() => logIdOf(log));
    if (id === undefined) return;
    const from = { id, project: root };
    let cursor = readCursor(dir, this.destination, id);
    const advance = (change: Cursor) => {
      cursor = { ...cursor, ...change };
      saveCursor(dir, this.destination, id, cursor);
    };
    const checkpoint = readCheckpoint(checkpointPath, id);
    const end = endOfLog(log);
    await syncToDisk(log);
    for (const batch of unsentBatches(log, cursor.sent, end, () => this.#batchEvents)) {
      await this.#deliver(batch, from);
      if (!this.#sender?.isAcknowledged) this.#unsafe.set(id, { folder: dir, before: cursor, at: performance.now() });
      advance({ sent: batch.at(-1)?.mark });
    }
    if (!checkpoint || checkpoint.seq === cursor.checkpoint) return;
    await this.#deliver([checkpoint], from);
    advance({ checkpoint: checkpoint.seq });
  }

  async #deliver(batch: Outgoing[], log: SentLog): Promise<void> {
    const delivery = await this.#send(batch, log).catch((error) => {
      throw error instanceof SendFailure ? error : new SendFailure(reasonOf(error));
    });
    // Without acknowledgements a failure takes the last batch back, so one batch is no progress.
    if (this.#sender?.isAcknowledged) this.#failures = 0;
    if (delivery.kind === "too-large" && batch.length > 1) {
      const half = Math.ceil(batch.length / 2);
      this.#batchEvents = Math.min(this.#batchEvents, half);
      await this.#deliver(batch.slice(0, half), log);
      return this.#deliver(batch.slice(half), log);
    }
    const refusal = delivery.kind === "too-large" ? { count: 1, why: "it is too large" } : delivery;
    const count = "count" in refusal ? Math.min(refusal.count, batch.length) : 0;
    if (batch[0]?.event) this.totals.sent += batch.length - count;
    if (!("why" in refusal)) return;
    this.totals.refused += count;
    const earlier = readExportState(this.home, this.destination).refused;
    const from = [earlier?.from, batch[0]?.timestamp].sort()[0] as string;
    const why = printable(refusal.why, MAX_REASON_LENGTH);
    const refused = { count: (earlier?.count ?? 0) + count, why, from, at: new Date().toISOString() };
    changeExportState(this.home, this.destination, { refused });
  }

  async #send(batch: Outgoing[], log: SentLog) {
    const { destination, home } = this;
    this.#sender ??=
      destination.protocol === "otlp"
        ? new (await import("./otlp.ts")).OtlpSender(destination, exportOutboundOf(home), userName())
        : new (await import("./syslog.ts")).SyslogSender(destination, exportOutboundOf(home));
    this.#stop.signal.throwIfAborted();
    return this.#sender.send(batch, log);
  }

  #distrustLastBatches(): void {
    for (const [id, { folder, before, at }] of this.#unsafe) {
      if (performance.now() - at > UNSAFE_MS) continue;
      saveCursor(folder, this.destination, id, before);
      this.#drained.delete(folder);
    }
    this.#unsafe.clear();
  }

  #rewind(store: Store, since: Date): void {
    for (const { dir } of allProjects(store)) {
      for (const { log } of logsIn(dir)) {
        const id = attempt(() => logIdOf(log));
        if (id === undefined) continue;
        const [{ sent }, mark] = [readCursor(dir, this.destination, id), markBefore(log, since)];
        if (sent && sent.seq > (mark?.seq ?? 0)) saveCursor(dir, this.destination, id, { sent: mark });
      }
    }
    this.#drained.clear();
    const { refused } = readExportState(this.home, this.destination);
    if (refused && since.toISOString() <= refused.from) {
      changeExportState(this.home, this.destination, { refused: undefined });
    }
  }

  /** One process at a time sends to a destination. SQLite's lock ends with its holder, however that ends. */
  async #alone(work: () => Promise<void>): Promise<void> {
    const file = exportFile(this.home, this.destination, "lock");
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const lock = openSqlite(file, { timeout: 0 });
    try {
      for (;;) {
        try {
          lock.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
          break;
        } catch (error) {
          if (!isLocked(error)) throw error;
          await setTimeout(LOCK_POLL_MS, undefined, { signal: this.#stop.signal });
        }
      }
      await work();
    } finally {
      lock.close();
    }
  }
}

class UnreadableLog extends ShiinError {
  constructor({ root }: Project, cause: unknown) {
    super(Code.logUnwritable, `the log of ${root} could not be read, or its cursor saved: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** An error from connecting to several addresses has only a code. */
export function reasonOf(error: unknown): string {
  return printable(messageOf(error).trim() || String((error as NodeJS.ErrnoException).code), MAX_REASON_LENGTH);
}

/** An event that a power cut could still take back must not be sent: another would take its place in the chain. */
async function syncToDisk(log: string): Promise<void> {
  if (!existsSync(log)) return;
  const file = await open(log);
  await file.datasync().finally(() => file.close());
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** A container may run as a user that has no name. */
function userName(): string {
  return attempt(() => userInfo().username) ?? String(process.getuid?.());
}
