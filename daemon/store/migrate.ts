// Brings a database up to date, and erases the clear text that an earlier release left in its files.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type Database from "better-sqlite3";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Home } from "../base/home.ts";
import { encryptColumn } from "./encryption.ts";
import { MIGRATIONS } from "./migrations/index.ts";
import { isDamage, openSqlite } from "./sqlite.ts";

/** How the folders that `shiin reset` moves a database into are named. */
export const SET_ASIDE_PREFIX = "reset-";

export function migrate(db: Database.Database, home: Home): void {
  upgrade(db, home);
  if (db.memory || !isScrubDue(db)) return;
  try {
    // The write lock keeps two processes from doing this at once.
    db.transaction(() => scrubSetAside(home)).immediate();
    scrub(db);
  } catch {
    // The disk is full or another process is in the way. The scrub stays due, and the next opening tries again.
  }
}

/** A database's file, and those that SQLite keeps beside it, as far as they exist. */
export function filesOfDatabase(database: string): string[] {
  return ["", "-wal", "-shm"].map((suffix) => database + suffix).filter((file) => existsSync(file));
}

function upgrade(db: Database.Database, home: Home): void {
  const version = () => db.pragma("user_version", { simple: true }) as number;
  if (version() === MIGRATIONS.length) return;
  if (version() > MIGRATIONS.length) {
    throw new ShiinError(Code.databaseDamaged, `${db.name} was written by a newer Shiin.`, {
      remedy: "Upgrade Shiin, then run `shiin daemon stop` and `shiin daemon start`.",
    });
  }
  // Otherwise SQLite may copy old pages into a temporary file.
  db.pragma("temp_store = MEMORY");
  db.pragma("synchronous = FULL");
  db.transaction(() => {
    for (const step of MIGRATIONS.slice(version())) {
      if (typeof step === "string") db.exec(step);
      else step(db, home);
    }
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  }).immediate();
}

function isScrubDue(db: Database.Database): boolean {
  return db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'scrub_due'").get() !== undefined;
}

/** Writes the database anew, without its free pages or the unused parts of others, and empties the write-ahead log. */
function scrub(db: Database.Database): void {
  db.exec("VACUUM");
  const isBlocked = db.pragma("wal_checkpoint(TRUNCATE)", { simple: true });
  if (!isBlocked) db.exec("DROP TABLE IF EXISTS scrub_due");
}

function scrubSetAside(home: Home): void {
  for (const folder of readdirSync(home.dir).filter((name) => name.startsWith(SET_ASIDE_PREFIX))) {
    const database = join(home.dir, folder, "state.db");
    // Opening a damaged database can change its files, so they are read first.
    const files = new Map(filesOfDatabase(database).map((file) => [file, readFileSync(file)]));
    if (![...files.values()].some(holdsClearText) || tryToScrub(database, home)) continue;
    for (const [file, bytes] of files) {
      writeFileSync(`${file}.encrypted`, encryptColumn(home, "", bytes), { mode: 0o600, flush: true });
      rmSync(file, { force: true });
    }
  }
}

/** Every excerpt, scope and wrapped entry that was stored in the clear has one of these members. */
function holdsClearText(bytes: Buffer): boolean {
  return ['"omitted":', '"effects":', '"action_types":', '"args":'].some((member) => bytes.includes(member));
}

/** False if it is too damaged to be migrated. */
function tryToScrub(database: string, home: Home): boolean {
  if (!existsSync(database) || readFileSync(database).length === 0) return false;
  const db = openSqlite(database, {});
  try {
    upgrade(db, home);
    if (isScrubDue(db)) scrub(db);
    return true;
  } catch (error) {
    // One that a newer Shiin wrote is encrypted already.
    if (error instanceof ShiinError) return true;
    if (isDamage(error)) return false;
    throw error;
  } finally {
    db.close();
  }
}
