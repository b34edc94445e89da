// Saves a workspace's files before each action, and notes what changed after it.
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Work } from "../base/slices.ts";
import { secretKindOf } from "../classify/secrets/names.ts";
import { Activity } from "./activity.ts";
import { movesBetween, tipsOf } from "./branches.ts";
import type { Coverage } from "./coverage.ts";
import { UndoDatabase } from "./database.ts";
import { eachSeenUnder, lastChange, lastSeen, RECHECK, setSeen } from "./journal.ts";
import { decodePath, encodePath, forFs, lstatOf, type RawPath, rangeUnder, splitPath } from "./paths.ts";
import { dropIdleStores, isPruneDue, prune, storeUseOf } from "./retention.ts";
import { WorkspaceScan } from "./scan.ts";
import type { Scope } from "./scope.ts";
import { unsavedOf } from "./state.ts";
import { type About, findWindow, openWindow, openWindows, updateWindow, type Window } from "./windows.ts";

/** Another session's action with no end is taken to be over after this long. */
const UNENDED_MS = 10 * 60 * 1000;
const PRUNE_CHECK_MS = 1000;
const MAX_OPEN = 128;
const IDLE_MS = 60 * 60 * 1000;

export class Keeper {
  readonly db: UndoDatabase;
  readonly #activities = new Map<RawPath, { activity: Activity; coverage: string }>();
  /** By workspace, the last look at the whole of it. Such looks take turns. */
  readonly #turns = new Map<RawPath, Promise<unknown>>();
  #nextPruneCheck = 0;

  /** `watches`: the process will look again, so it is worth watching for changes meanwhile. */
  constructor(
    readonly projectDir: string,
    readonly watches = false,
  ) {
    this.db = new UndoDatabase(projectDir);
  }

  /**
   * Saves what an action may change. Hosts say nothing when a prompt is refused, so this also closes the windows that
   * the same session left open, and gives them, with how many files did not fit in the store.
   */
  async save(coverage: Coverage, scope: Scope, session: string): Promise<{ closed: Window[]; unfitted: number }> {
    const root = encodePath(coverage.places.root);
    const over = (await this.db.atomically(() => openWindows(this.db, root))).filter(
      ({ about, began }) => about.session === session || about.undoPid || Date.now() - began > UNENDED_MS,
    );
    const scopes = [scope, ...over.map(({ about }) => about)];
    const whole = scopes.some((each) => each.whole);
    const named = whole ? scope.named : scopes.flatMap((each) => each.named);
    const closed: Window[] = [];
    const unfitted = await this.look(coverage, { whole, named }, () => {
      for (const { seq } of over) {
        const window = findWindow(this.db, seq);
        if (window?.last === null) closed.push(this.#close(window, null));
      }
    });
    return { closed, unfitted };
  }

  /** Opens the window of an action whose scope has just been saved. */
  begin(coverage: Coverage, call: string | null, about: About): Promise<number> {
    const { root } = coverage.places;
    const tips = about.whole ? tipsOf(root) : undefined;
    return this.db.atomically(() => openWindow(this.db, encodePath(root), call, { ...about, tips }));
  }

  /** Saves again, and moves the start of a window to now. */
  async restart(coverage: Coverage, window: Window): Promise<void> {
    if (window.ended !== null) return;
    await this.look(coverage, window.about, () => {
      const tips = window.about.tips && tipsOf(coverage.places.root);
      const about = { ...window.about, tips, moves: undefined, prompted: undefined };
      updateWindow(this.db, { ...window, began: Date.now(), first: lastChange(this.db), last: null, about });
    });
  }

  /** Looks again, and closes the window. Ending it once more moves its end. */
  async end(coverage: Coverage, window: Window): Promise<Window> {
    const ended = Date.now();
    let closed = window;
    await this.look(coverage, window.about, () => {
      closed = this.#close(window, ended);
    });
    return closed;
  }

  /** `then` runs in the transaction that ends the look. Gives how many files did not fit in the store. */
  async look(coverage: Coverage, { whole, named }: Scope, then?: () => void): Promise<number> {
    const root = encodePath(coverage.places.root);
    const paths = named.map((path) => `${root}/${path}`);
    const run = async () => {
      const scans: WorkspaceScan[] = [];
      await this.db.run(this.#looking(coverage, whole, paths, scans, then));
      if (scans.some(({ secrets }) => secrets.hasPurged)) this.db.truncateLog();
      return scans.reduce((sum, { unfitted }) => sum + unfitted, 0);
    };
    if (!whole) return run();
    const turn = (this.#turns.get(root) ?? Promise.resolve()).then(run).catch((error) => {
      // The events that this look took are gone.
      this.#stopWatching(root);
      throw error;
    });
    this.#turns.set(
      root,
      turn.catch(() => {}),
    );
    return turn;
  }

  /** Drops what is past the limits, if that is due. */
  async prune(coverage: Coverage): Promise<void> {
    if (performance.now() < this.#nextPruneCheck) return;
    this.#nextPruneCheck = Number.POSITIVE_INFINITY;
    try {
      if (!(await this.db.atomically(() => isPruneDue(this.db, coverage)))) return;
      await this.db.run(prune(this.db, coverage));
      this.db.truncateLog();
      dropIdleStores(dirname(this.projectDir), this.projectDir, coverage);
    } finally {
      this.#nextPruneCheck = performance.now() + PRUNE_CHECK_MS;
    }
  }

  close(): void {
    for (const root of this.#activities.keys()) this.#stopWatching(root);
    this.db.close();
  }

  #close(window: Window, ended: number | null): Window {
    const { tips } = window.about;
    const moves = tips ? movesBetween(tips, tipsOf(decodePath(window.root))) : (window.about.moves ?? []);
    const about = { ...window.about, tips: ended ? undefined : tips, moves: moves.length > 0 ? moves : undefined };
    const closed = { ...window, ended, last: lastChange(this.db), about };
    updateWindow(this.db, closed);
    return closed;
  }

  *#looking(
    coverage: Coverage,
    whole: boolean,
    paths: RawPath[],
    scans: WorkspaceScan[],
    then?: () => void,
  ): Work<void> {
    const root = encodePath(coverage.places.root);
    const scanOf = (reach: "workspace" | "named", activity?: Activity) => {
      scans.push(new WorkspaceScan(this.db, coverage, reach, activity));
      return scans.at(-1) as WorkspaceScan;
    };
    const known = this.db.get<{ coverage: string }>("SELECT coverage FROM workspaces WHERE root = ?", root);
    if (known?.coverage !== coverage.digest) yield* this.#adopt(root, coverage, scanOf("named"));
    if (whole) yield* this.#lookAtAll(root, coverage, (activity) => scanOf("workspace", activity));
    if (paths.length > 0) yield* scanOf("named").look(paths);
    then?.();
  }

  *#lookAtAll(root: RawPath, coverage: Coverage, scanOf: (activity?: Activity) => WorkspaceScan): Work<void> {
    const identity = identityOf(root);
    const watched = this.#activities.get(root);
    const isCurrent = watched?.coverage === coverage.digest && watched.activity.identity === identity;
    const paths = isCurrent && lastSeen(this.db, root) ? watched.activity.take() : undefined;
    if (paths) {
      const scan = scanOf(watched?.activity);
      yield* scan.look(paths);
      if (!scan.metNewLink) return;
    }
    this.#stopWatching(root);
    const activity = this.watches ? Activity.start(root, identity) : undefined;
    if (activity) this.#activities.set(root, { activity, coverage: coverage.digest });
    yield* scanOf(activity).look([root]);
  }

  #stopWatching(root: RawPath): void {
    this.#activities.get(root)?.activity.close();
    this.#activities.delete(root);
  }

  /** For a workspace that is new to the store, or whose policy or settings have changed what may be saved. */
  *#adopt(root: RawPath, coverage: Coverage, scan: WorkspaceScan): Work<void> {
    const { db } = this;
    const identity = identityOf(root);
    const former = db.get<{ root: RawPath }>("SELECT root FROM workspaces WHERE identity = ?", identity)?.root;
    const isNew = !lastSeen(db, root);
    if (former !== undefined && isNew && identityOf(former) !== identity) this.#move(former, root);

    yield* scan.secrets.purge(root, (path) => coverage.isForbidden(decodePath(path)));
    yield* eachSeenUnder(db, root, (path, seen) => {
      const isAffected =
        seen.state?.kind === "file" && (unsavedOf(seen.state) || coverage.isExcluded(decodePath(path)));
      if (isAffected && !seen.stamp.endsWith(RECHECK))
        setSeen(db, path, seen, { ...seen, stamp: seen.stamp + RECHECK });
    });
    // Until the whole workspace is saved, a copy of one of these would not be known for a secret.
    const names = identity ? readdirSync(forFs(root), { encoding: "latin1", withFileTypes: true }) : [];
    const likely = names.filter((entry) => entry.isFile() && (secretKindOf(entry.name) ?? "key") !== "key");
    yield* scan.look(likely.map(({ name }) => `${root}/${name}`));
    db.change("REPLACE INTO workspaces VALUES (?, ?, ?)", root, identity, coverage.digest);
  }

  /** A workspace that was renamed keeps its history. */
  #move(from: RawPath, to: RawPath): void {
    const columns = [
      ["files", "folder"],
      ["changes", "path"],
      ["actions", "root"],
      ["workspaces", "root"],
      ["secrets", "source"],
    ];
    for (const [table, column] of columns) {
      const under = `${column} = ? OR (${column} > ? AND ${column} < ?)`;
      const sql = `UPDATE OR REPLACE ${table} SET ${column} = ? || substr(${column}, ?) WHERE ${under}`;
      this.db.change(sql, to, from.length + 1, from, ...rangeUnder(from));
    }
    const sql = "UPDATE OR REPLACE files SET folder = ?, name = ? WHERE folder = ? AND name = ?";
    this.db.change(sql, ...splitPath(to), ...splitPath(from));
  }
}

/** Stays the same when a folder is renamed. Empty when there is none. */
function identityOf(folder: RawPath): string {
  const stats = lstatOf(folder);
  return typeof stats === "object" ? `${stats.ino}:${stats.birthtimeMs}` : "";
}

/** The keepers that a process has open. One that goes unused is closed, and its watches with it. */
export class Keepers {
  readonly #open = new Map<string, { keeper: Keeper; timer: NodeJS.Timeout }>();

  constructor(readonly watches: boolean) {}

  of(projectDir: string): Keeper {
    const found = this.#current(projectDir);
    if (found) return found;
    const [oldest] = this.#open.keys();
    if (oldest !== undefined && this.#open.size >= MAX_OPEN) this.#close(oldest);
    const keeper = new Keeper(projectDir, this.watches);
    this.#open.set(projectDir, { keeper, timer: setTimeout(() => this.#close(projectDir), IDLE_MS).unref() });
    return keeper;
  }

  /** Undefined if nothing was ever saved in the project. */
  existing(projectDir: string): Keeper | undefined {
    return this.#current(projectDir) ?? (storeUseOf(projectDir).bytes > 0 ? this.of(projectDir) : undefined);
  }

  close(): void {
    for (const projectDir of this.#open.keys()) this.#close(projectDir);
  }

  #current(projectDir: string): Keeper | undefined {
    const open = this.#open.get(projectDir);
    if (!open?.keeper.db.isCurrent()) return void this.#close(projectDir);
    // The map's order is that of last use.
    this.#open.delete(projectDir);
    this.#open.set(projectDir, open);
    open.timer.refresh();
    return open.keeper;
  }

  #close(projectDir: string): void {
    const open = this.#open.get(projectDir);
    this.#open.delete(projectDir);
    clearTimeout(open?.timer);
    open?.keeper.close();
  }
}
