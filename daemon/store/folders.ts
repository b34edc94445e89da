// Which folder each enrolment and workspace is, whatever it is called now, and the rows that move when it is renamed.
import { idsToStore } from "../base/repository.ts";
import type { Store } from "./store.ts";

export interface Enrolment {
  root: string;
  trusted_at: string;
  /** Null where the volume has no ids, or the folder was out of reach when they were first stored. */
  folder_id: string | null;
  repository_id: string | null;
}

/** The columns that name an enrolled folder. */
const PROJECT_COLUMNS = [
  ["enrolments", "root"],
  ["holds", "project"],
  ["grants", "project"],
  ["mcp_tools", "project"],
  ["devices", "project"],
];

/** The tables whose `root` names a workspace. */
const WORKSPACE_TABLES = "workspaces tasks holds grants postures mcp_wraps mcp_proxies untrusted_notices".split(" ");

/** The oldest, if there are several. */
export function findEnrolment(store: Store, by: "root" | "folder_id" | "repository_id", value: string | undefined) {
  const sql = `SELECT root, trusted_at, folder_id, repository_id FROM enrolments WHERE ${by} = ? ORDER BY trusted_at`;
  return value === undefined ? undefined : store.get<Enrolment>(sql, value);
}

export function allEnrolments(store: Store): Enrolment[] {
  return store.all<Enrolment>("SELECT root, trusted_at, folder_id, repository_id FROM enrolments");
}

/** Ties an enrolment to the folder that is at its root now. With no folder there, it keeps the ids that it has. */
export function saveIds(store: Store, root: string): void {
  const { folder, repository = null } = idsToStore(root);
  if (folder === undefined) return;
  store.run("UPDATE enrolments SET folder_id = ?, repository_id = ? WHERE root = ?", folder, repository, root);
}

/** Where the workspace with this folder id was last seen. */
export function lastRootOf(store: Store, folderId: string): string | undefined {
  return store.get<{ root: string }>("SELECT root FROM workspaces WHERE folder_id = ?", folderId)?.root;
}

export function saveWorkspace(store: Store, root: string, folderId: string): void {
  store.run("INSERT OR REPLACE INTO workspaces VALUES (?, ?)", root, folderId);
}

export function isKnownWorkspace(store: Store, root: string): boolean {
  return store.get("SELECT 1 FROM workspaces WHERE root = ?", root) !== undefined;
}

export function renameProject(store: Store, from: string, to: string): void {
  for (const [table, column] of PROJECT_COLUMNS) {
    store.run(`UPDATE OR REPLACE ${table} SET ${column} = ? WHERE ${column} = ?`, to, from);
  }
}

export function renameWorkspace(store: Store, from: string, to: string): void {
  for (const table of WORKSPACE_TABLES) store.run(`UPDATE OR REPLACE ${table} SET root = ? WHERE root = ?`, to, from);
}

/** `from` and `to` are names in the user's `projects` folder. */
export function renameLog(store: Store, from: string, to: string): void {
  store.run("UPDATE OR REPLACE log_heads SET log = ? WHERE log = ?", `${to}/audit.jsonl`, `${from}/audit.jsonl`);
  store.run("UPDATE OR REPLACE evidence_usage SET folder = ? WHERE folder = ?", to, from);
}
