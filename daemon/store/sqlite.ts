// SQLite's native binding, which is the one part of an installation that belongs to a version of Node.
import { createRequire } from "node:module";
import type Database from "better-sqlite3";
import { Code, ShiinError } from "../../proto/codes.ts";
import { errnoOf } from "../base/files.ts";

const require = createRequire(import.meta.url);
/** Importing it would first start Node's CommonJS lexer, which a daemonless hook would wait for. */
export const Sqlite = require("better-sqlite3") as typeof Database;
const { version } = require("better-sqlite3/package.json") as { version: string };

export function openSqlite(file: string, options: Database.Options): Database.Database {
  // Version 13 does not refuse Node 20: it crashes the process.
  if (Number.parseInt(version, 10) >= 13 && Number.parseInt(process.versions.node, 10) < 22) throw unfit();
  try {
    return new Sqlite(file, options);
  } catch (error) {
    // A binding that was never built is reported with the places that were tried.
    throw errnoOf(error) === "ERR_DLOPEN_FAILED" || Object.hasOwn(error as Error, "tries") ? unfit(error) : error;
  }
}

export function isLocked(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code.startsWith("SQLITE_BUSY");
}

export function isDamage(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && /^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(error.code);
}

function unfit(cause?: unknown): ShiinError {
  return new ShiinError(
    Code.databaseDamaged,
    `Shiin's SQLite binding was not built for Node ${process.versions.node}.`,
    {
      remedy:
        "Run `npm uninstall --global shiin` and install it again (in a clone, run `npm ci`). Then run `shiin setup`.",
      cause,
    },
  );
}

/** Prepares each statement once. */
export function statementsOf(db: Database.Database): (sql: string) => Database.Statement {
  const statements = new Map<string, Database.Statement>();
  return (sql) => {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
    return statement;
  };
}
