// Which folders are enrolled, and the policy text that the operator trusted for each.
import type { Digest } from "../../proto/canonical.ts";
import type { PolicyDocument } from "../../proto/policy.ts";
import { folderId } from "../base/repository.ts";
import { saveIds } from "./folders.ts";
import type { Store } from "./store.ts";

export interface Trusted {
  /** Covers the text and its documents. */
  digest: Digest;
  text: string;
  documents: PolicyDocument[];
}

/** Undefined when the folder is not enrolled. */
export function trustedDigest(store: Store, root: string): Digest | undefined {
  return store.get<{ digest: Digest }>("SELECT digest FROM enrolments WHERE root = ?", root)?.digest;
}

export function trustedPolicy(store: Store, root: string): Trusted | undefined {
  const sql = "SELECT digest, policy, documents FROM enrolments WHERE root = ?";
  const row = store.get<{ digest: Digest; policy: string; documents: string }>(sql, root);
  return row && { digest: row.digest, text: row.policy, documents: JSON.parse(row.documents) };
}

export function enrol(store: Store, root: string, { digest, text, documents }: Trusted): void {
  const row = [root, digest, new Date().toISOString(), text, JSON.stringify(documents)];
  store.durably(() => {
    store.run(
      "INSERT OR REPLACE INTO enrolments (root, digest, trusted_at, policy, documents) VALUES (?, ?, ?, ?, ?)",
      ...row,
    );
    saveIds(store, root);
    store.run("DELETE FROM switched_off WHERE root = ? OR folder_id = ?", root, folderId(root) ?? null);
    store.run("DELETE FROM untrusted_notices WHERE root = ?", root);
  });
}

/** Also switches off the folder's policy file, which would otherwise still restrict. False when it was not enrolled. */
export function unenrol(store: Store, root: string): boolean {
  return store.durably(() => {
    store.run("INSERT OR REPLACE INTO switched_off VALUES (?, ?)", root, folderId(root) ?? null);
    return store.run("DELETE FROM enrolments WHERE root = ?", root) > 0;
  });
}

/** Whether the person has taken this very folder out of Shiin's care. Another folder at its path is not affected. */
export function isSwitchedOff(store: Store, root: string): boolean {
  const sql = "SELECT 1 FROM switched_off WHERE folder_id = ? OR (root = ? AND folder_id IS NULL)";
  return store.get(sql, folderId(root) ?? null, root) !== undefined;
}

export function enrolledRoots(store: Store): string[] {
  return store.all<{ root: string }>("SELECT root FROM enrolments ORDER BY root").map(({ root }) => root);
}

/** True the first time that this untrusted version of a workspace's policy is seen. */
export function isFirstSight(store: Store, root: string, digest: Digest): boolean {
  if (store.get("SELECT 1 FROM untrusted_notices WHERE root = ? AND digest = ?", root, digest)) return false;
  store.run("INSERT OR REPLACE INTO untrusted_notices VALUES (?, ?)", root, digest);
  return true;
}

/** Protects a file that the built-in rules cannot name, such as settings that a variable moved elsewhere. */
export function guardFile(store: Store, path: string): void {
  store.durably(() => store.run("INSERT OR IGNORE INTO guarded_files VALUES (?)", path));
}

export function guardedFiles(store: Store): string[] {
  return store.all<{ path: string }>("SELECT path FROM guarded_files").map(({ path }) => path);
}
