import { existsSync, mkdirSync, statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type Database from "better-sqlite3";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { shellQuote } from "../base/text.ts";
import { migrate } from "./migrate.ts";
import { isDamage, isLocked, openSqlite, Sqlite, statementsOf } from "./sqlite.ts";

/** Shorter than a shim's patience, so that a stuck writer is reported rather than waited out. */
const BUSY_TIMEOUT_MS = 2000;
const LOCK_POLL_MS = 10;

/** The user's database. Each table has a module of its own beside this one. */
export class Store {
  readonly #db: Database.Database;
  readonly #prepared: (sql: string) => Database.Statement;
  readonly #inode: number | undefined;
  #stamp: string | undefined;
  /** When a wait for the write lock last failed, by `performance.now()`. Unset once the lock has been free. */
  #gaveUpAt: number | undefined;
  #waitingForLock: Promise<boolean> | undefined;

  /**
   * Creates the database on first use only: one that has gone missing took trust and spent grants with it.
   * With `create: false`, a user who has none yet gets an empty one in memory, and nothing is written.
   * `afresh` is the operator saying to start again.
   */
  constructor(
    readonly home: Home,
    { create = true, afresh = false } = {},
  ) {
    if (!afresh && existsSync(home.projects) && !statSync(home.database, { throwIfNoEntry: false })?.size) {
      throw damaged(home, "is missing or empty");
    }
    const onDisk = create || existsSync(home.database);
    if (onDisk) mkdirSync(home.dir, { recursive: true, mode: 0o700 });
    this.#db = openSqlite(onDisk ? home.database : ":memory:", { timeout: BUSY_TIMEOUT_MS });
    this.#prepared = statementsOf(this.#db);
    try {
      this.#db.pragma("journal_mode = WAL");
      // On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
      this.#db.pragma("fullfsync = ON");
      migrate(this.#db, home);
      this.#db.pragma("synchronous = NORMAL");
    } catch (error) {
      this.#db.close();
      throw explainStoreError(home, error);
    }
    if (onDisk) mkdirSync(home.projects, { recursive: true, mode: 0o700 });
    this.#inode = statSync(home.database, { throwIfNoEntry: false })?.ino;
  }

  /** False once the file that was opened has been removed or replaced. */
  isCurrent(): boolean {
    const stats = statSync(this.home.database, { throwIfNoEntry: false });
    const stamp = `${stats?.size}:${stats?.mtimeMs}`;
    // Cached pages would hide damage done to the file, so they go whenever it changes.
    if (stamp !== this.#stamp) this.#db.pragma("shrink_memory");
    this.#stamp = stamp;
    return stats?.ino === this.#inode && stats?.size !== 0;
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.#prepared(sql).get(...parameters) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#prepared(sql).all(...parameters) as Row[];
  }

  /** Returns how many rows changed. */
  run(sql: string, ...parameters: unknown[]): number {
    return this.#prepared(sql).run(...parameters).changes;
  }

  /**
   * Waits until no other process holds the write lock. SQLite's own wait blocks the thread, so a process that serves
   * several callers awaits this before it writes. False if the lock is still held: writes then fail at once.
   */
  async waitUntilUnlocked(): Promise<boolean> {
    if (this.#isUnlocked()) return true;
    this.#waitingForLock ??= this.#pollLock().finally(() => {
      this.#waitingForLock = undefined;
    });
    return this.#waitingForLock;
  }

  /** `BEGIN IMMEDIATE`: excludes every other writer, in any process. Survives a crash, but maybe not a power cut. */
  exclusively<T>(work: () => T): T {
    if (this.#db.inTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.#db.inTransaction) this.run("ROLLBACK");
    }
  }

  /** Like `exclusively`, and on the disk before it returns. */
  durably<T>(work: () => T): T {
    if (this.#db.inTransaction) return work();
    this.#db.pragma("synchronous = FULL");
    try {
      return this.exclusively(work);
    } finally {
      this.#db.pragma("synchronous = NORMAL");
    }
  }

  close(): void {
    this.#db.close();
  }

  async #pollLock(): Promise<boolean> {
    const hasJustGivenUp = this.#gaveUpAt !== undefined && performance.now() - this.#gaveUpAt < BUSY_TIMEOUT_MS;
    const deadline = performance.now() + (hasJustGivenUp ? 0 : BUSY_TIMEOUT_MS);
    while (performance.now() < deadline) {
      await setTimeout(LOCK_POLL_MS);
      if (this.#isUnlocked()) return true;
    }
    this.#gaveUpAt = performance.now();
    this.#db.pragma("busy_timeout = 0");
    return false;
  }

  /** Takes the write lock and gives it back. After a wait has failed, SQLite's own wait stays off until this succeeds. */
  #isUnlocked(): boolean {
    const restoreWait = `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`;
    try {
      this.#db.exec(`PRAGMA busy_timeout = 0; BEGIN IMMEDIATE; ROLLBACK; ${restoreWait}`);
    } catch (error) {
      const hasGivenUp = isLocked(error) && this.#gaveUpAt !== undefined;
      if (this.#db.open && !hasGivenUp) this.#db.exec(restoreWait);
      // Any other fault is reported by the write that follows.
      if (isLocked(error)) return false;
    }
    this.#gaveUpAt = undefined;
    return true;
  }
}

/** Gives an error from SQLite the remedy that fits it. Other errors pass through. */
export function explainStoreError(home: Home, error: unknown): unknown {
  // The database's key is written at its first use.
  const isFull = /^E(NOSPC|DQUOT)$/.test(errnoOf(error) ?? "");
  if (!(error instanceof Sqlite.SqliteError) && !isFull) return error;
  if (isDamage(error)) return damaged(home, `is damaged (${messageOf(error)})`, error);
  if (isLocked(error)) return lockedDatabase(home, error);
  return new ShiinError(Code.databaseDamaged, `${home.database} could not be used: ${messageOf(error)}.`, {
    remedy: `Check that ${home.dir} is writable and that its disk is not full.`,
    cause: error,
  });
}

export function lockedDatabase(home: Home, cause?: unknown): ShiinError {
  return new ShiinError(Code.databaseDamaged, `Shiin's database ${home.database} is locked by another process.`, {
    remedy: `Let that process finish, or end it. \`lsof ${shellQuote(home.database)}\` lists those that have it open.`,
    cause,
  });
}

function damaged(home: Home, how: string, cause?: unknown): ShiinError {
  return new ShiinError(Code.databaseDamaged, `Shiin's database ${home.database} ${how}.`, {
    remedy: "Run `shiin reset`, then `shiin trust` in each project. Audit logs are kept.",
    cause,
  });
}
