// A project's undo store: one SQLite file, which the daemon, daemonless hooks and commands share.
import { closeSync, mkdirSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type Database from "better-sqlite3";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";
import type { Work } from "../base/slices.ts";
import { openSqlite, statementsOf } from "../store/sqlite.ts";

/** A released step is never edited. */
const SCHEMA = [
  `CREATE TABLE workspaces (root TEXT PRIMARY KEY, identity TEXT NOT NULL, coverage TEXT NOT NULL) WITHOUT ROWID;
   -- What each path held at the last look. \`bytes\` is the size of a file that is saved.
   CREATE TABLE files (folder TEXT, name TEXT, stamp TEXT NOT NULL, bytes INTEGER NOT NULL, state TEXT,
     PRIMARY KEY (folder, name)) WITHOUT ROWID;
   -- Every difference between one look and the next, whoever made it.
   CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, path TEXT NOT NULL,
     before TEXT, after TEXT, undone_by INTEGER);
   -- An action's window is the changes after \`first\`, up to and with \`last\`.
   CREATE TABLE actions (seq INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, call TEXT, began INTEGER NOT NULL,
     ended INTEGER, first INTEGER NOT NULL, last INTEGER, about TEXT NOT NULL);
   CREATE INDEX actions_by_call ON actions (call) WHERE ended IS NULL;
   CREATE INDEX actions_open ON actions (root) WHERE last IS NULL;
   CREATE TABLE chunks (digest TEXT PRIMARY KEY, id INTEGER NOT NULL, uses INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE chunk_data (id INTEGER PRIMARY KEY, deflated INTEGER NOT NULL, data BLOB NOT NULL);
   CREATE TABLE secrets (mark TEXT PRIMARY KEY, source TEXT NOT NULL, harmless INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE upkeep (pruned INTEGER NOT NULL);
   INSERT INTO upkeep VALUES (unixepoch() * 1000);`,
];

const SLICE_MS = 10;
const PAGES_PER_STEP = 256;
/** No Shiin process holds the lock for longer than a slice, so this is reached only when one is stuck. */
const LOCK_WAIT_MS = 3000;

export function undoFolderOf(projectDir: string): string {
  return join(projectDir, "undo");
}

export class UndoDatabase {
  readonly folder: string;
  readonly file: string;
  readonly #db: Database.Database;
  readonly #inode: number;
  readonly #prepared: (sql: string) => Database.Statement;
  #isReady = false;

  constructor(projectDir: string) {
    this.folder = undoFolderOf(projectDir);
    this.file = join(this.folder, "store.db");
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    // Closing a descriptor would drop this process's locks on a database that exists, so only a new file is opened.
    try {
      closeSync(openSync(this.file, "wx", 0o600));
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
    this.#inode = statSync(this.file).ino;
    this.#db = openSqlite(this.file, { timeout: 0 });
    this.#prepared = statementsOf(this.#db);
  }

  /** False once the file has been removed or replaced. */
  isCurrent(): boolean {
    return this.#db.open && statSync(this.file, { throwIfNoEntry: false })?.ino === this.#inode;
  }

  /**
   * Runs work as a series of transactions of a few milliseconds, between which other callers and processes get their
   * turn. So the store must be consistent wherever the work yields. Short work is one transaction, and never waits.
   */
  async run<T>(work: Work<T>): Promise<T> {
    try {
      for (;;) {
        for (const giveUp = performance.now() + LOCK_WAIT_MS; !this.#begin(giveUp); ) await setTimeout(1);
        const sliceEnd = performance.now() + SLICE_MS;
        let step = work.next();
        while (!step.done && performance.now() < sliceEnd) step = work.next();
        this.change("COMMIT");
        if (step.done) return step.value;
        await setTimeout(1);
      }
    } catch (error) {
      if (this.#db.inTransaction) this.change("ROLLBACK");
      // Lets the work close its files.
      work.throw(error);
      throw error;
    }
  }

  /** One transaction. */
  atomically<T>(work: () => T): Promise<T> {
    // biome-ignore lint/correctness/useYield: it must not pause
    const whole = function* () {
      return work();
    };
    return this.run(whole());
  }

  /** One transaction, which is on the disk when it returns, with all before it. */
  async durably<T>(work: () => T): Promise<T> {
    await this.atomically(() => {});
    this.#db.pragma("synchronous = FULL");
    try {
      return await this.atomically(work);
    } finally {
      this.#db.pragma("synchronous = NORMAL");
    }
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.#prepared(sql).get(...parameters) as Row | undefined;
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#prepared(sql).all(...parameters) as Row[];
  }

  /** Rows as arrays, which is quicker. */
  tuples<Row extends unknown[]>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#prepared(sql)
      .raw()
      .all(...parameters) as Row[];
  }

  change(sql: string, ...parameters: unknown[]): Database.RunResult {
    return this.#prepared(sql).run(...parameters);
  }

  /** Gives free pages back to the disk. */
  *shrink(): Work<void> {
    for (let free = this.#number("freelist_count"); free > 0; free -= PAGES_PER_STEP) {
      this.#db.exec(`PRAGMA incremental_vacuum(${PAGES_PER_STEP})`);
      yield;
    }
  }

  /** What the store takes, less the pages that are free. */
  bytesUsed(): number {
    const sql = "SELECT (page_count - freelist_count) * page_size AS bytes";
    const sources = "pragma_page_count, pragma_freelist_count, pragma_page_size";
    return this.get<{ bytes: number }>(`${sql} FROM ${sources}`)?.bytes ?? 0;
  }

  /** Empties the write-ahead log, which still holds what was deleted. It does nothing while another process reads. */
  truncateLog(): void {
    this.#db.pragma("wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.#db.close();
  }

  /** False when another process has the lock. */
  #begin(giveUp: number): boolean {
    try {
      if (!this.#isReady) this.#setUp();
      this.change("BEGIN IMMEDIATE");
      return true;
    } catch (error) {
      if (errnoOf(error)?.startsWith("SQLITE_BUSY") && performance.now() < giveUp) return false;
      throw error;
    }
  }

  #setUp(): void {
    const version = () => this.#number("user_version");
    if (version() > SCHEMA.length) throw new Error("It was written by a newer Shiin");
    if (version() === 0) this.#db.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    this.#db.exec(`PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -4000;
      PRAGMA journal_size_limit = ${1 << 20}; PRAGMA fullfsync = ON`);
    const migrate = this.#db.transaction(() => {
      for (const step of SCHEMA.slice(version())) this.#db.exec(step);
      this.#db.pragma(`user_version = ${SCHEMA.length}`);
    });
    if (version() < SCHEMA.length) migrate.immediate();
    this.#isReady = true;
  }

  #number(pragma: string): number {
    return this.#db.pragma(pragma, { simple: true }) as number;
  }
}

/** Whatever went wrong with a project's store, with the remedy that fits it. */
export function explainUndoError(projectDir: string, error: unknown): ShiinError {
  if (error instanceof ShiinError) return error;
  const folder = undoFolderOf(projectDir);
  const code = errnoOf(error) ?? "";
  let remedy = `Check that ${folder} is writable and that its disk is not full.`;
  if (code.startsWith("SQLITE_BUSY")) remedy = "Another process holds it. Try again, or end that process.";
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)|^$/.test(code)) remedy = `Remove ${folder} to start again with no history.`;
  return new ShiinError(Code.undoStore, `The undo store could not be used: ${messageOf(error)}.`, {
    remedy,
    cause: error,
  });
}
