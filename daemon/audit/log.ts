// Appends to one project's log, in batches. The database's write lock orders the writers of every process.
import { mkdirSync, truncateSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { EventBody } from "../../proto/evidence.ts";
import { lastValidConfig } from "../base/config.ts";
import { errnoOf, stampOf } from "../base/files.ts";
import type { Project } from "../base/home.ts";
import { inSlices } from "../base/slices.ts";
import { type Head, markSynced, readHead, type SavedHead } from "../store/log-heads.ts";
import type { Store } from "../store/store.ts";
import { brokenLog, type ChainReport, checkCurrentFile, GENESIS, link } from "./chain.ts";
import { maintenanceEvent } from "./events.ts";
import { anchorsOf, checkpointOf } from "./inspect.ts";
import { type Appended, explainWriteError, extendLog, rotateLog, syncLog, takeBack } from "./log-file.ts";

const MAX_CHECKS = 3;

interface Batch {
  bodies: EventBody[];
  sync: boolean;
  done: Promise<Written>;
}

type Written = Pick<Appended, "head" | "stamp">;

/** The file is not as Shiin left it, or Shiin knows nothing of it. */
interface Unchecked {
  stamp: string | undefined;
  saved: SavedHead | undefined;
}

/** One batch gathers while the one before it is synced. No descriptor is held between them. */
export class AuditLog {
  #gathering: Batch | undefined;
  #previous: Promise<unknown> = Promise.resolve();
  /** The file's stamp when this process last synced it. */
  #synced: string | undefined;
  /** The last whole check. It holds while the stamp does, so a broken log is not read again for each action. */
  #checked: { stamp: string | undefined; report: ChainReport } | undefined;
  /** How many times this process has rotated the log. */
  rotations = 0;

  constructor(
    readonly store: Store,
    readonly project: Project,
  ) {}

  /** Resolves once the events are written; with `sync`, once the whole log is on the disk. */
  append(bodies: EventBody[], sync: boolean): Promise<Written> {
    this.#gathering ??= this.#gather();
    this.#gathering.bodies.push(...bodies);
    this.#gathering.sync ||= sync;
    return this.#gathering.done;
  }

  /** Syncs the log and saves that it is synced, which no answer needs to wait for. Resolves to its head. */
  async settle(): Promise<Head> {
    const { head, stamp } = await this.append([], true);
    markSynced(this.store, this.project.log, stamp);
    return head;
  }

  #gather(): Batch {
    const commit = async () => {
      await setImmediate();
      await this.store.waitUntilUnlocked();
      this.#gathering = undefined;
      try {
        const written = await this.#write(batch.bodies);
        if (batch.sync && written.stamp !== this.#synced) {
          await this.#sync();
          this.#synced = written.stamp;
        }
        return written;
      } catch (error) {
        throw explainWriteError(this.store, this.project.log, error);
      }
    };
    const batch: Batch = { bodies: [], sync: false, done: this.#previous.then(commit, commit) };
    this.#previous = batch.done;
    return batch;
  }

  async #sync(): Promise<void> {
    try {
      await syncLog(this.project.log);
    } catch (error) {
      if (errnoOf(error) !== "ENOENT") throw error;
      // Another process may be rotating it. The new file is there once that one gives up the lock.
      await this.store.waitUntilUnlocked();
      await syncLog(this.project.log);
    }
  }

  async #write(bodies: EventBody[]): Promise<Written> {
    for (let checks = 0; ; checks++) {
      const result = this.#transact(bodies);
      if ("head" in result) {
        this.#checked = undefined;
        return result;
      }
      if (checks === MAX_CHECKS) throw new Error("another program keeps changing it");
      // Outside the lock and in slices: a long log holds up only its own project.
      this.#checked = { stamp: result.stamp, report: await this.#check(result.saved) };
    }
  }

  async #check(saved: SavedHead | undefined): Promise<ChainReport> {
    // The checkpoint outlives the database, so a log that was cut is not signed again. One that does not verify
    // attests nothing.
    const checkpoint = await checkpointOf(this.store.home, this.project).catch(() => undefined);
    return inSlices(checkCurrentFile(this.project.log, anchorsOf(saved, checkpoint)));
  }

  #transact(bodies: EventBody[]): Written | Unchecked {
    const path = this.project.log;
    let appended: Appended | undefined;
    try {
      return this.store.exclusively(() => {
        const saved = readHead(this.store, path);
        const stamp = stampOf(path);
        const isAsLeft = saved !== undefined && stamp === saved.stamp;
        if (isAsLeft && bodies.length === 0) return { head: saved.written, stamp: saved.stamp };
        const linked = isAsLeft ? link(saved.written, bodies) : this.#adopt(stamp, bodies);
        if (!linked) return { stamp, saved };
        // A configuration that is not valid denies the action, and that denial must still be logged.
        const limit = lastValidConfig(this.store.home).log.segment_megabytes * 1e6;
        if (isAsLeft && rotateLog(path, saved.written, limit)) this.rotations++;
        appended = extendLog(this.store, path, linked.text, linked.head, saved?.synced ?? GENESIS);
        return appended;
      });
    } catch (error) {
      if (appended) takeBack(this.store, path, appended);
      throw error;
    }
  }

  /** Continues a file that was changed, if it has been checked as it now is. */
  #adopt(stamp: string | undefined, bodies: EventBody[]): ReturnType<typeof link> | undefined {
    if (!this.#checked || this.#checked.stamp !== stamp) return undefined;
    const { fault, torn, unended, end, head: found } = this.#checked.report;
    if (fault) throw brokenLog(this.project.log, fault);
    mkdirSync(this.project.dir, { recursive: true, mode: 0o700 });
    if (torn) truncateSync(this.project.log, end);
    const note = torn && maintenanceEvent("shiin.audit.recover", { torn_bytes: torn.bytes, torn_digest: torn.digest });
    const { text, head } = link(found, note ? [note, ...bodies] : bodies);
    return { text: unended ? `\n${text}` : text, head };
  }
}
