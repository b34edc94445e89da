import type Database from "better-sqlite3";
import type { Home } from "../../base/home.ts";
import { encryptColumn } from "../encryption.ts";

/** Encrypts held actions, grants' scopes and MCP servers' entries. `scrub_due` has the old pages erased afterwards. */
export default function migrate(db: Database.Database, home: Home): void {
  db.function("encrypt", (row, text) => (text === null ? null : encryptColumn(home, String(row), String(text))));
  db.exec(`
    ALTER TABLE hold_excerpts RENAME TO clear_excerpts;
    CREATE TABLE hold_excerpts (
      position INTEGER PRIMARY KEY REFERENCES holds ON DELETE CASCADE,
      excerpt BLOB NOT NULL
    ) STRICT;
    INSERT INTO hold_excerpts SELECT position, encrypt(ticket, excerpt) FROM clear_excerpts JOIN holds USING (position);
    DROP TABLE clear_excerpts;

    ALTER TABLE grants ADD COLUMN scope BLOB;
    UPDATE grants SET scope = encrypt(id, terms -> 'scope'), terms = json_remove(terms, '$.scope');

    ALTER TABLE mcp_wraps RENAME TO clear_wraps;
    CREATE TABLE mcp_wraps (
      root TEXT NOT NULL,
      server TEXT NOT NULL,
      stamp TEXT NOT NULL,
      entries BLOB NOT NULL,
      PRIMARY KEY (root, server)
    ) STRICT;
    INSERT INTO mcp_wraps
      SELECT root, server, stamp, encrypt(server, json_object('original', original, 'wrapped', wrapped)) FROM clear_wraps;
    DROP TABLE clear_wraps;

    CREATE TABLE scrub_due (unused INTEGER) STRICT;
  `);
}
