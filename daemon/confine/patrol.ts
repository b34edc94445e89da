// Keeps running commands within their profile while the disk changes around them: a mount goes when its file is
// replaced from outside, and a guarded file or a socket can appear where there was none to mount over.

import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { realDisk } from "../base/disk.ts";
import type { Project } from "../base/home.ts";
import { ancestorsOf } from "../base/paths.ts";
import { isWithin, temporaryFolderOf } from "../engine/action.ts";
import { gitFoldersOf } from "../workspace/tracked.ts";
import type { Launch } from "./launch.ts";
import { committedText } from "./masks.ts";
import { OwnRepositories, plantedInRepository, setAside } from "./planted.ts";
import { socketPathsOf } from "./processes.ts";
import { type Entry, inodeOf, kindAt, statsAt } from "./scan.ts";
import type { SetAside } from "./terms.ts";
import type { SandboxView } from "./view.ts";

export interface PatrolHost {
  /** The first process of the space. */
  init: number;
  stop(launch: Launch, why: string): void;
  /** Mounts `source` over the path, read-only, in a command's sandbox. Without one, it is an empty folder. */
  cover(launch: Launch, path: string, source: string | undefined): void;
  report(files: SetAside[]): void;
}

/** A host's own prompt can keep an allowed change waiting this long. */
const EXPECTED_MS = 15 * 60_000;
/** A secret file that appears while a command has only just begun is taken to be that command's. */
const YOUNG_MS = 30_000;
/** What a host or git reads at the top of the workspace cannot wait for the command to end. */
const URGENT_DEPTH = 3;
const MAX_EXPECTED = 10_000;
const UNREADABLE = "/dev/null";
const REPLACED = "A secret file was replaced while this command ran, so Shiin ended it. Run it again.";

export class Patrol {
  readonly repositories: OwnRepositories;
  /** Set while git may replace working files at its door. Nothing is stopped or set aside then, but by `reject`. */
  checkout: { maskFor(launch: Launch, path: string, entry: Entry): string } | undefined;
  /** The paths that actions write, and the folders on the way. Each is certain once no person can refuse it. */
  readonly #expected = new Map<string, { at: number; isCertain: boolean }>();
  /** Guarded files that a command may have made, and that wait for its end. */
  readonly #suspects = new Map<string, SandboxView>();
  readonly #isInner = new WeakMap<Entry, boolean>();
  /** Entries whose files were set aside, until the scan has caught up with that. */
  readonly #moved = new WeakSet<Entry>();
  readonly #versions = new WeakMap<Launch, number>();

  constructor(
    readonly root: string,
    readonly project: Project,
    readonly host: PatrolHost,
  ) {
    this.repositories = new OwnRepositories(join(project.dir, "repositories.json"));
  }

  expect(paths: string[], isCertain: boolean): void {
    const at = performance.now();
    for (const [path, known] of this.#expected) if (at - known.at > EXPECTED_MS) this.#expected.delete(path);
    for (const written of paths.slice(0, MAX_EXPECTED)) {
      for (let path = written; path !== this.root && path !== "/"; path = dirname(path)) {
        this.#expected.set(path, { at, isCertain });
        if (isCertain && basename(path) !== ".git") this.#suspects.delete(path);
      }
    }
  }

  /** After a view has caught up. `launches` are all that were alive since the last call, whatever their view. */
  inspect(view: SandboxView, launches: Launch[]): void {
    const own = launches.filter((launch) => launch.view === view && !launch.terms.errand?.isDoor);
    for (const launch of own) this.checkout ? this.#forgetLostMounts(launch) : this.#stopIfUnmasked(launch);
    this.#noteInnerSockets(view);
    const appeared = [...view.judge.guarded];
    view.judge.guarded.clear();
    for (const path of appeared) this.#judgeAppeared(path, view, own);
    this.#setAside(
      [...this.#suspects.keys()].filter((path) => !this.checkout && this.#isUrgent(path)),
      launches,
    );
    for (const launch of own) this.#coverWhatIsNew(launch);
  }

  /** At a command's end, and before another action. A test may use its own repositories until then. */
  settle(launches: Launch[], git: string | undefined, { hasEnded }: { hasEnded: boolean }): void {
    if (this.checkout) return;
    const repositories = [...this.#suspects.keys()].filter((path) => basename(path) === ".git");
    const files = [...this.#suspects.keys()].filter((path) => !repositories.includes(path));
    const top = join(this.root, ".git");
    if (launches.some(({ regions }) => regions.accessTo(top) === "write")) repositories.push(top);
    const checked = hasEnded ? new Set([...repositories, ...this.repositories.list()]) : [];
    for (const path of checked) this.#suspects.delete(path);
    const planted = [...checked].filter((path) => kindAt(path)).flatMap((dotGit) => plantedInRepository(dotGit, git));
    this.#setAside([...files, ...planted], launches);
  }

  /** The guarded files and worktrees that have appeared. A repository that a command made for itself is none. */
  get suspects(): string[] {
    return [...this.#suspects.keys()].filter((path) => !this.repositories.has(path));
  }

  /** Mounts over suspects and new hidden folders, as if they had been there when each command began. */
  guard(paths: string[], launches: Launch[]): void {
    for (const launch of launches.filter(({ terms, tag }) => !terms.errand?.isDoor && tag !== undefined)) {
      const { entries } = launch.view.scan;
      const hidden = [...entries].filter(
        ([path, { kind, access }]) => kind === "folder" && access === "none" && isWithin(path, this.root),
      );
      for (const path of [...hidden.map(([path]) => path), ...paths]) {
        const holder = ancestorsOf(path).find((each) => entries.has(each)) ?? "/";
        const entry = entries.get(holder);
        if (entry && entry.access !== "write" && launch.regions.accessTo(path) === "write")
          this.#cover(launch, holder, entry);
      }
    }
  }

  accept(paths: string[]): void {
    for (const path of paths) this.#suspects.delete(path);
  }

  reject(paths: string[], launches: Launch[]): void {
    this.#setAside(
      paths.filter((path) => basename(path) !== ".git"),
      launches,
    );
  }

  isInnerSocket(view: SandboxView, path: string): boolean {
    const entry = view.scan.entries.get(path);
    return entry !== undefined && this.#isInner.get(entry) === true;
  }

  /** Where git has removed or replaced a guarded file, the command can now write, so what is there is a suspect. */
  #forgetLostMounts({ regions, view }: Launch): void {
    for (const [path, region] of regions) {
      const now = view.scan.entries.get(path);
      const isLost = "inode" in region && now !== region && (now === undefined || region.access === "read");
      if (isLost && isWithin(path, this.root) && regions.accessTo(dirname(path)) === "write") regions.delete(path);
    }
  }

  /** A mount goes with its file. If the path still counted as read-only, the next file there would be nobody's. */
  #forgetMoved(moved: string, launches: Launch[]): void {
    for (const { regions, view } of launches) {
      for (const path of regions.keys()) if (isWithin(path, moved)) regions.delete(path);
      for (const [path, entry] of view.scan.entries) if (isWithin(path, moved)) this.#moved.add(entry);
    }
  }

  #cover(launch: Launch, path: string, entry: Entry): void {
    const mask = entry.access === "none" ? this.checkout?.maskFor(launch, path, entry) : undefined;
    launch.regions.set(path, entry);
    const blank = entry.kind === "folder" ? undefined : UNREADABLE;
    this.host.cover(launch, path, entry.access === "none" ? (mask ?? blank) : path);
  }

  #stopIfUnmasked(launch: Launch): void {
    const { entries, version } = launch.view.scan;
    for (const [path, { standsOn }] of launch.regions) {
      const stats = standsOn === undefined || isScratch(path, launch) ? undefined : statsAt(path);
      if (stats && inodeOf(stats) !== standsOn) this.host.stop(launch, REPLACED);
    }
    if (this.#versions.get(launch) === version) return;
    for (const [path, region] of launch.regions) {
      const now = isScratch(path, launch) ? undefined : entries.get(path);
      const isMask =
        region.access === "none" && region.kind !== "socket" && launch.regions.accessTo(dirname(path)) !== "none";
      if (isMask && "inode" in region && now?.access === "none" && now !== region) this.host.stop(launch, REPLACED);
      // Its mount went with it, so the command could now create it.
      const isDeleted = region.access === "read" && "inode" in region && !entries.has(path) && !kindAt(path);
      if (isDeleted && launch.regions.accessTo(dirname(path)) === "write") launch.regions.delete(path);
    }
  }

  /** A socket is the space's own only if the space's network lists it, and the outer one does not. */
  #noteInnerSockets(view: SandboxView): void {
    const unknown = [...view.scan.entries].filter(([, entry]) => entry.kind === "socket" && !this.#isInner.has(entry));
    if (unknown.length === 0) return;
    const [inner, outer] = [socketPathsOf(this.host.init), socketPathsOf(process.pid)];
    for (const [path, entry] of unknown) this.#isInner.set(entry, lists(inner, path) && !lists(outer, path));
  }

  #judgeAppeared(path: string, view: SandboxView, launches: Launch[]): void {
    const makers = launches.filter(({ regions }) => regions.accessTo(path) === "write");
    if (makers.length === 0 || (this.#isExpected(path) && basename(path) !== ".git")) return;
    if (basename(path) === ".git") {
      if (this.repositories.has(path)) return;
      if (kindAt(path) === "folder" && dirname(path) !== this.root) {
        this.repositories.add(path);
        view.scan.entries.delete(path);
      }
    } else if (isOnlySecret(path, view)) {
      // People make secret files by hand while a server runs. Theirs is masked, and stays where it is.
      if (!makers.some(({ isForeground, startedAt }) => isForeground && performance.now() - startedAt < YOUNG_MS))
        return;
    }
    this.#suspects.set(path, view);
  }

  #coverWhatIsNew(launch: Launch): void {
    const { entries, version } = launch.view.scan;
    if (this.#versions.get(launch) === version || launch.tag === undefined) return;
    this.#versions.set(launch, version);
    let outer: string[] | undefined;
    for (const [path, entry] of entries) {
      const mounted = launch.regions.get(path);
      if (mounted === entry || this.#suspects.has(path) || this.#moved.has(entry) || launch.changes(path)) continue;
      if (entry.kind === "socket") {
        outer ??= socketPathsOf(process.pid);
        if (launch.regions.accessTo(dirname(path)) === "none" || !lists(outer, path)) continue;
      } else {
        const above = launch.regions.accessTo(dirname(path));
        const isLooser =
          entry.access === "none"
            ? above !== "none" &&
              (entry.kind === "file" || (entry.kind === "folder" && isOnlySecret(path, launch.view)))
            : entry.access === "read" && above === "write";
        const wasOpened = mounted !== undefined && !("inode" in mounted);
        // A new folder may be the command's own work. What is guarded in it is set aside instead.
        if (
          !isLooser ||
          wasOpened ||
          (isScratch(path, launch) && !mounted) ||
          (entry.kind === "folder" && entry.access === "read" && !mounted && !this.#isExpected(path))
        )
          continue;
      }
      this.#cover(launch, path, entry);
    }
  }

  #isExpected(path: string): boolean {
    const known = this.#expected.get(path);
    return known?.isCertain === true && performance.now() - known.at < EXPECTED_MS;
  }

  #isUrgent(path: string): boolean {
    const view = this.#suspects.get(path);
    const isSecret = view && isOnlySecret(path, view);
    const steps = relative(this.root, path).split("/");
    return (
      !isSecret &&
      !this.#expected.has(path) &&
      basename(path) !== ".git" &&
      steps.length <= URGENT_DEPTH &&
      steps[0]?.startsWith(".") === true
    );
  }

  #setAside(paths: string[], launches: Launch[]): void {
    const moved = paths.flatMap((path) => {
      const view = this.#suspects.get(path);
      this.#suspects.delete(path);
      // The person's own checkout may have brought it, if the repository is not one that a command could commit to.
      const repository = gitFoldersOf(dirname(path))?.gitDir;
      const isTheirs =
        repository !== undefined && launches.every(({ regions }) => regions.accessTo(repository) !== "write");
      const text = view && isTheirs && kindAt(path) === "file" ? realDisk.text(path) : undefined;
      if (!kindAt(path) || (text !== undefined && committedText(path, view?.git) === text)) return [];
      const requestId = launches.findLast(({ regions }) => regions.accessTo(path) === "write")?.terms.requestId;
      return { path, movedTo: setAside(path, this.root, join(this.project.dir, "set-aside")), requestId };
    });
    if (moved.length === 0) return;
    for (const launch of launches) launch.setAside.push(...moved.map(({ path }) => path));
    for (const { path, movedTo } of moved) if (movedTo !== undefined) this.#forgetMoved(path, launches);
    this.host.report(moved);
  }
}

/** A command can get a guarded file hidden too, by putting a key in it or by closing its folder. That does not count. */
function isOnlySecret(path: string, { scan, profile }: SandboxView): boolean {
  const entry = scan.entries.get(path);
  if (entry?.access !== "none") return false;
  return entry.kind === "folder" ? profile.below(path).ceiling === "none" : profile.of(path).ceiling !== "read";
}

/** Other programs use the temporary folder too, so what they replace there is masked again and ends no command. */
function isScratch(path: string, { view }: Launch): boolean {
  return temporaryFolderOf(path, view.profile.places) !== undefined;
}

/** A socket may have been bound by a relative path, or under a longer name that was then cut back. */
function lists(bound: string[], path: string): boolean {
  return bound.some((each) =>
    isAbsolute(each) ? each === path || each.startsWith(`${path}.`) : basename(each) === basename(path),
  );
}
