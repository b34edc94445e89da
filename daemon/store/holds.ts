// Every action that was held for a person, and how the hold ended. One whose channel is `ticket` is an approval request.
import type { Usage } from "../../proto/action.ts";
import type { HoldState, Placement } from "../../proto/approvals.ts";
import type { Digest } from "../../proto/canonical.ts";
import type { ReasonCode } from "../../proto/codes.ts";
import type { Action } from "../engine/action.ts";
import type { Finding } from "../engine/verdict.ts";
import { decryptColumn, encryptColumn } from "./encryption.ts";
import type { Store } from "./store.ts";

const KEEP_MS = 30 * 24 * 60 * 60 * 1000;
const KEEP_BYTES = 32 * 1024 * 1024;
const ROW_BYTES = 1024;

/** Its counters are the action's share of the limits of `task_run`, reserved while a host's prompt asks. */
export interface Hold extends Usage {
  ticket: string;
  request_id: string;
  /** The enrolled folder. */
  project: string;
  /** The workspace, which differs from `project` in a worktree. */
  root: string;
  agent: string;
  session: string;
  task: string | null;
  policy_snapshot: Digest;
  binding: Digest;
  channel: "ticket" | "host-prompt" | "none";
  /** Ties a host's prompt to its after-tool event. */
  call: Digest | null;
  state: HoldState;
  reason: ReasonCode;
  /** For the agent. Once denied, it has the operator's reason. */
  message: string;
  created_at: string;
  /** While it is open, its deadline. Once denied, how long a retry is refused without asking. */
  expires_at: string;
  ended_at: string | null;
  task_run: string | null;
}

/** A held action, cut to a bounded size. The indexes in effects and findings point into what was kept. */
export interface Excerpt {
  action: Action;
  findings: Finding[];
  /** How many effects were left out, by action type. */
  omitted: Record<string, number>;
  /** A text was shortened, or a held effect that the action names was left out: no rule can be derived from this. */
  partial: boolean;
  sandbox?: Placement;
}

export type HoldWithExcerpt = Hold & Excerpt;

const COLUMNS = `ticket, request_id, project, root, agent, session, task, policy_snapshot, binding, channel, call, state,
  reason, message, created_at, expires_at, ended_at, task_run, files_written, files_deleted, commands`;
const SELECT = `SELECT ${COLUMNS} FROM holds`;
const SELECT_HELD = `SELECT ${COLUMNS}, excerpt FROM holds JOIN hold_excerpts USING (position)`;

/** `position` counts the bytes stored so far, so the oldest holds beyond the budget are found without a scan. */
export function insertHold(store: Store, hold: Hold, excerpt: Excerpt): void {
  const encrypted = encryptColumn(store.home, hold.ticket, JSON.stringify(excerpt));
  const last = store.get<{ last: number | null }>("SELECT max(position) AS last FROM holds")?.last ?? 0;
  const position = last + encrypted.length + ROW_BYTES;
  const values = COLUMNS.replace(/\w+/g, "@$&");
  store.run(`INSERT INTO holds (position, ${COLUMNS}) VALUES (@position, ${values})`, { ...hold, position });
  store.run("INSERT INTO hold_excerpts VALUES (?, ?)", position, encrypted);
  const oldest = new Date(Date.parse(hold.created_at) - KEEP_MS).toISOString();
  store.run("DELETE FROM holds WHERE position < ? AND state != 'open'", position - KEEP_BYTES);
  store.run("DELETE FROM holds WHERE created_at < ? AND state != 'open'", oldest);
}

export function deleteHold(store: Store, ticket: string): void {
  store.run("DELETE FROM holds WHERE ticket = ?", ticket);
}

/** Saves what can change: the state, its times and the message. */
export function updateHold(store: Store, { ticket, state, expires_at, ended_at, message }: Hold): void {
  const change = "UPDATE holds SET state = ?, expires_at = ?, ended_at = ?, message = ? WHERE ticket = ?";
  store.run(change, state, expires_at, ended_at, message, ticket);
}

export function findHold(store: Store, ticket: string): Hold | undefined {
  return store.get<Hold>(`${SELECT} WHERE ticket = ?`, ticket);
}

/** The approval request for this very action that is in `state`, and whose time has not run out. */
export function findRequest(store: Store, binding: Digest, state: HoldState, now: string): Hold | undefined {
  const current = "binding = ? AND state = ? AND channel = 'ticket' AND expires_at > ?";
  return store.get<Hold>(`${SELECT} WHERE ${current}`, binding, state, now);
}

/** The latest hold of a host's call. */
export function findCall(store: Store, call: Digest): Hold | undefined {
  return store.get<Hold>(`${SELECT} WHERE call = ? ORDER BY position DESC LIMIT 1`, call);
}

export function forgetCall(store: Store, ticket: string): void {
  store.run("UPDATE holds SET call = NULL WHERE ticket = ?", ticket);
}

/** Oldest first, including those that are overdue. */
export function openHolds(store: Store): Hold[] {
  return store.all<Hold>(`${SELECT} INDEXED BY holds_open WHERE state = 'open' ORDER BY position`);
}

/** What hosts' open prompts have reserved of a task's limits. */
export function reservedOf(store: Store, run: string, now: string): Usage {
  return store.get<Usage>(
    `SELECT total(files_written) AS files_written, total(files_deleted) AS files_deleted, total(commands) AS commands
     FROM holds WHERE state = 'open' AND expires_at > ? AND task_run = ?`,
    now,
    run,
  ) as Usage;
}

/** A hold with its action, by its ticket, or the latest whose request id starts with `id`. */
export function readHeld(store: Store, id: string): HoldWithExcerpt | undefined {
  const row =
    store.get<HeldRow>(`${SELECT_HELD} WHERE ticket = ?`, id) ??
    store.get<HeldRow>(`${SELECT_HELD} WHERE instr(request_id, ?) = 1 ORDER BY position DESC LIMIT 1`, id);
  return row && heldOf(store, row);
}

/** A project's holds with their actions, newest first. */
export function listHeld(store: Store, project: string, { since = "", limit = -1 } = {}): HoldWithExcerpt[] {
  const recent = `${SELECT_HELD} WHERE project = ? AND created_at >= ? ORDER BY position DESC LIMIT ?`;
  return store.all<HeldRow>(recent, project, since, limit).flatMap((row) => heldOf(store, row) ?? []);
}

/** The latest hold in one workspace. */
export function lastHeld(store: Store, root: string): HoldWithExcerpt | undefined {
  const row = store.get<HeldRow>(`${SELECT_HELD} WHERE root = ? ORDER BY position DESC LIMIT 1`, root);
  return row && heldOf(store, row);
}

type HeldRow = Hold & { excerpt: Buffer };

/** Undefined if the database's key has been lost since. */
function heldOf(store: Store, { excerpt, ...hold }: HeldRow): HoldWithExcerpt | undefined {
  const json = decryptColumn(store.home, hold.ticket, excerpt);
  return json === undefined ? undefined : { ...hold, ...(JSON.parse(json) as Excerpt) };
}
