// Grants that may still be used. One that is spent, revoked or expired is deleted, so nothing can bring it back.
import type { Grant } from "../../proto/action.ts";
import type { Digest } from "../../proto/canonical.ts";
import { decryptColumn, encryptColumn } from "./encryption.ts";
import type { Store } from "./store.ts";

export interface StoredGrant {
  grant: Grant;
  /** The enrolled folder, whose log records the grant. */
  project: string;
  root: string;
  request_id: string;
  uses: number;
}

/** The scope can quote a command, so it is kept apart from the other terms, encrypted. */
type Row = Omit<StoredGrant, "grant"> & { terms: string; scope: Buffer | null };

const SELECT = "SELECT terms, scope, project, root, request_id, uses FROM grants";

/**
 * A grant allows nothing until it is activated: a draft once the audit log holds its creation, and a reserved one when
 * the MCP call that it is for is continued.
 */
export function insertGrant(store: Store, stored: Omit<StoredGrant, "uses">, state: "draft" | "reserved"): void {
  const { grant, project, root, request_id } = stored;
  const terms = JSON.stringify({ ...grant, scope: undefined });
  const scope = grant.kind === "scoped" ? encryptColumn(store.home, grant.id, JSON.stringify(grant.scope)) : null;
  store.run(
    "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
    ...[grant.id, project, root, grant.session, request_id, state, grant.expires_at, terms, scope],
  );
}

export function activateGrant(store: Store, id: string): boolean {
  return store.run("UPDATE grants SET state = 'live' WHERE id = ?", id) === 1;
}

/** Ties a grant to another snapshot. A single-use one remembers the snapshot that its binding was made under. */
export function carryGrant(store: Store, grant: Grant, policy_snapshot: Digest): void {
  const bound_under = grant.kind === "single-use" ? (grant.bound_under ?? grant.policy_snapshot) : undefined;
  const terms = JSON.stringify({ ...grant, policy_snapshot, bound_under, scope: undefined });
  store.run("UPDATE grants SET terms = ? WHERE id = ?", terms, grant.id);
}

/** The id of the grant that is reserved for the round after this request. */
export function reservedGrant(store: Store, requestId: string): string | undefined {
  return store.get<{ id: string }>("SELECT id FROM grants WHERE state = 'reserved' AND request_id = ?", requestId)?.id;
}

export function sessionGrants(store: Store, root: string, session: string, now: string): Grant[] {
  const live = "root = ? AND session = ? AND state = 'live' AND expires_at > ?";
  return store.all<Row>(`${SELECT} WHERE ${live}`, root, session, now).map((row) => grantOf(store, row).grant);
}

/** Those that are live or reserved. */
export function usableGrants(store: Store, now: string): StoredGrant[] {
  const usable = `${SELECT} WHERE state != 'draft' AND expires_at > ? ORDER BY rowid`;
  return store.all<Row>(usable, now).map((row) => grantOf(store, row));
}

/** Drafts and expired grants included. Scopes are left out, so that ending a grant never depends on the key. */
export function allGrants(store: Store): StoredGrant[] {
  return store.all<Row>(`${SELECT} ORDER BY rowid`).map((row) => grantOf(store, { ...row, scope: null }));
}

/** False if it was already gone. */
export function deleteGrant(store: Store, id: string): boolean {
  return store.run("DELETE FROM grants WHERE id = ?", id) === 1;
}

/** False if it is gone. */
export function countUse(store: Store, id: string): boolean {
  return store.run("UPDATE grants SET uses = uses + 1 WHERE id = ?", id) === 1;
}

function grantOf(store: Store, { terms, scope, ...row }: Row): StoredGrant {
  const grant: Grant = JSON.parse(terms);
  if (grant.kind === "scoped") {
    const json = scope && decryptColumn(store.home, grant.id, scope);
    // A scope that was not decrypted covers nothing.
    grant.scope = json ? JSON.parse(json) : { agent: "unknown", action_types: [], resource: "*", workspace: row.root };
  }
  return { grant, ...row };
}
