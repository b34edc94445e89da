import type Database from "better-sqlite3";
import { folderId, idsToStore } from "../../base/repository.ts";

export default function migrate(db: Database.Database): void {
  db.exec(`
    ALTER TABLE enrolments ADD COLUMN folder_id TEXT;
    ALTER TABLE enrolments ADD COLUMN repository_id TEXT;
    CREATE INDEX enrolments_by_folder ON enrolments (folder_id);
    CREATE INDEX enrolments_by_repository ON enrolments (repository_id);
    CREATE TABLE workspaces (root TEXT PRIMARY KEY, folder_id TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE switched_off (root TEXT PRIMARY KEY, folder_id TEXT) STRICT;
  `);
  const rootsIn = (sql: string) => db.prepare<[], string>(sql).pluck().all();
  const identify = db.prepare("UPDATE enrolments SET folder_id = ?, repository_id = ? WHERE root = ?");
  for (const root of rootsIn("SELECT root FROM enrolments")) {
    const { folder, repository = null } = idsToStore(root);
    if (folder) identify.run(folder, repository, root);
  }
  for (const root of rootsIn("SELECT root FROM enrolments UNION SELECT root FROM tasks")) {
    const id = folderId(root);
    if (id) db.prepare("INSERT OR IGNORE INTO workspaces VALUES (?, ?)").run(root, id);
  }
}
