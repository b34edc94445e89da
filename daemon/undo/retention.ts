// Keeps the store within the user's limits. The oldest changes go first.
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Work } from "../base/slices.ts";
import { isWithin } from "../engine/action.ts";
import { digestsIn, dropAllUnused, dropUnused } from "./chunks.ts";
import type { Coverage } from "./coverage.ts";
import { type UndoDatabase, undoFolderOf } from "./database.ts";
import { changesAfter, dropChange, eachSeenUnder, lastChange, setSeen } from "./journal.ts";
import { lstatOf, type RawPath } from "./paths.ts";
import { contentOf } from "./state.ts";

type Limits = Pick<Coverage, "maxStoreBytes" | "retentionMs">;

const HOUR_MS = 60 * 60 * 1000;
const ROWS_PER_STEP = 32;
/** Pruning goes this far below the limit, so that it is not needed again at once. */
const HEADROOM = 0.9;

export function isPruneDue(db: UndoDatabase, { maxStoreBytes, retentionMs }: Limits): boolean {
  const pruned = db.get<{ pruned: number }>("SELECT pruned FROM upkeep")?.pruned ?? 0;
  return Math.abs(Date.now() - pruned) > Math.min(HOUR_MS, retentionMs) || db.bytesUsed() > maxStoreBytes;
}

/** For want of room, neither the last action that changed a file nor a later change is dropped. */
export function* prune(db: UndoDatabase, { maxStoreBytes, retentionMs }: Limits): Work<void> {
  const oldest = Date.now() - retentionMs;
  db.change("UPDATE upkeep SET pruned = ?", Date.now());
  yield* dropVanishedWorkspaces(db);
  yield* dropAllUnused(db);

  const lastActed = "SELECT first FROM actions WHERE last > first ORDER BY seq DESC LIMIT 1";
  const kept = db.get<{ first: number }>(lastActed)?.first ?? lastChange(db);
  const target = db.bytesUsed() > maxStoreBytes ? maxStoreBytes * HEADROOM : maxStoreBytes;
  for (;;) {
    const [change] = changesAfter(db, 0, 1);
    if (!change || (change.at >= oldest && (change.seq > kept || db.bytesUsed() <= target))) break;
    // An action goes whole, and first, so that nobody is offered half of it.
    const sql = "DELETE FROM actions WHERE first < ? AND last >= ? RETURNING last";
    const end = Math.max(change.seq, ...db.tuples<[number]>(sql, change.seq, change.seq).flat());
    yield* dropChangesUpTo(db, end);
  }
  const idle = "last = first AND about ->> 'moves' IS NULL AND began < ?";
  db.change(
    `DELETE FROM actions WHERE (began < ? AND ifnull(last, 0) < ?) OR (${idle})`,
    oldest,
    firstKept(db),
    Date.now() - HOUR_MS,
  );

  yield* db.shrink();
}

function firstKept(db: UndoDatabase): number {
  return changesAfter(db, 0, 1)[0]?.seq ?? lastChange(db) + 1;
}

function* dropChangesUpTo(db: UndoDatabase, end: number): Work<void> {
  for (let count = ROWS_PER_STEP; count === ROWS_PER_STEP; yield) {
    const changes = changesAfter(db, 0, ROWS_PER_STEP).filter(({ seq }) => seq <= end);
    for (const change of changes) {
      dropChange(db, change);
      dropUnused(db, digestsIn((contentOf(change.before) ?? "") + (contentOf(change.after) ?? "")));
    }
    count = changes.length;
  }
}

/** A worktree that was removed. One inside another workspace is that one's files too, and its next look sees to them. */
function* dropVanishedWorkspaces(db: UndoDatabase): Work<void> {
  const roots = db.tuples<[RawPath]>("SELECT root FROM workspaces").flat();
  for (const root of roots.filter((each) => lstatOf(each) === undefined)) {
    // Its history may yet be wanted, in a folder that is made again or moved back.
    if (db.get("SELECT 1 FROM actions WHERE root = ?", root)) continue;
    const isNested = roots.some((other) => other !== root && isWithin(root, other));
    if (!isNested) yield* eachSeenUnder(db, root, (path, seen) => setSeen(db, path, seen, undefined));
    if (!isNested) setSeen(db, root, undefined, undefined);
    db.change("DELETE FROM workspaces WHERE root = ?", root);
  }
}

/** The bytes that a project's store takes on the disk, and when it was last written. */
export function storeUseOf(projectDir: string): { bytes: number; writtenMs: number } {
  const files = ["store.db", "store.db-wal"].flatMap(
    (name) => statSync(join(undoFolderOf(projectDir), name), { throwIfNoEntry: false }) ?? [],
  );
  return {
    bytes: files.reduce((sum, { size }) => sum + size, 0),
    writtenMs: Math.max(0, ...files.map(({ mtimeMs }) => mtimeMs)),
  };
}

/** Removes the stores of other projects in which nothing has happened for the whole retention period. */
export function dropIdleStores(projects: string, inUse: string, { retentionMs }: Limits): void {
  for (const entry of readdirSync(projects, { withFileTypes: true })) {
    const dir = join(projects, entry.name);
    const writtenMs = entry.isDirectory() && dir !== inUse ? storeUseOf(dir).writtenMs : 0;
    if (writtenMs > 0 && writtenMs < Date.now() - retentionMs) rmSync(undoFolderOf(dir), { recursive: true });
  }
}
