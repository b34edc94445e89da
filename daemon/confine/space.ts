// A workspace's space: the network and the processes that its confined commands share, so that a server started by
// one command serves the next. It ends when it has been idle, and with the daemon.

import { type StdioOptions, spawn } from "node:child_process";
import { type FSWatcher, rmdirSync, rmSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { attempt } from "../base/disk.ts";
import type { Project } from "../base/home.ts";
import { canonicalPath } from "../base/paths.ts";
import { makeBuildFolders } from "./build-output.ts";
import { Doors, type DoorsOptions } from "./doors/doors.ts";
import { variablesFor } from "./environment.ts";
import { Launch } from "./launch.ts";
import { type Lent, namespacesPath, type Plan, stepOf } from "./launcher.ts";
import { layOut } from "./layout.ts";
import { MountNamespaces } from "./mount-namespaces.ts";
import { coverOf, type Mount, PINS } from "./mounts.ts";
import { Namespaces } from "./namespaces.ts";
import { InnerNetwork } from "./network/inner.ts";
import { Network } from "./network/network.ts";
import { OWN_REFUSAL } from "./notices.ts";
import { Patrol } from "./patrol.ts";
import { holdersOfPorts, holdsSocket, killProcesses, processesIn, socketPathsOf, tagsOfJobs } from "./processes.ts";
import { statsAt } from "./scan.ts";
import type { LaunchTerms, SetAside } from "./terms.ts";
import { type Environment, toolchainsOf } from "./toolchains.ts";
import { cacheAt } from "./tools/caches.ts";
import { Overlays } from "./tools/overlays.ts";
import { pathOfDescriptor, UserNamespaces } from "./user-namespaces.ts";
import { SandboxView } from "./view.ts";

export interface SpaceOptions extends DoorsOptions {
  root: string;
  project: Project;
  idleMs(): number;
  /** Why every command must end now, if they must. */
  halted(): string | undefined;
  report(files: SetAside[]): void;
  onClosed(): void;
}

/** What a launcher says of itself. */
export interface LaunchRequest {
  /** Its arguments after the token. */
  words: string[];
  cwd: string;
  env: Environment;
  pid: number;
}

/** While anything runs inside: how soon a new server is published, and a change deep in the tree is seen. */
const ROUND_MS = 200;
const IDLE_VIEWS = 2;
const UNMASKED = "A guarded file appeared that could not be masked, so Shiin ended this command. Run it again.";
const CROWDED = "Too many guarded files have changed while this command ran, so Shiin ended it. Run it again.";

export class Space {
  readonly patrol: Patrol;
  readonly doors: Doors;
  readonly #options: SpaceOptions;
  readonly #namespaces: Namespaces;
  readonly #users: UserNamespaces;
  readonly #mounts = new MountNamespaces();
  readonly #network: Network;
  readonly #overlays: Overlays;
  readonly #launches = new Set<Launch>();
  /** The most recently used last. */
  readonly #views = new Map<string, SandboxView>();
  /** A replaced mask must be noticed at once, so the folders that hold masks wake the daemon. */
  readonly #bells = new Map<string, FSWatcher>();
  readonly #created = new Set<string>();
  readonly #covering = new Set<Promise<void>>();
  #starting = 0;
  #timer: NodeJS.Timeout | undefined;
  #isRinging = false;
  #isClosed = false;

  static async open(options: SpaceOptions): Promise<Space> {
    const space = new Space(options, await Namespaces.create(options.backend));
    await Promise.all([space.#network.start(), space.doors.keeper.ready]).catch((error) => {
      space.close();
      throw error;
    });
    space.#schedule();
    return space;
  }

  private constructor(options: SpaceOptions, namespaces: Namespaces) {
    this.#options = options;
    this.#namespaces = namespaces;
    namespaces.holder.on("exit", () => this.close());
    this.#users = new UserNamespaces(
      [namespacesPath(options.home), "join", String(namespaces.init), "user"],
      options.backend,
    );
    const inner = new InnerNetwork(namespacesPath(options.home), namespaces.init, () => this.close());
    this.#network = new Network(inner, (inodeOf) => this.#ownerOf(inodeOf));
    const overlays = join(cachesOf(options.project), "overlays", cacheAt(options.root).name);
    this.#overlays = new Overlays(namespacesPath(options.home), namespaces.init, overlays);
    this.patrol = new Patrol(options.root, options.project, {
      init: namespaces.init,
      stop: (launch, why) => this.stop(launch, why),
      cover: (launch, path, source) => this.#cover(launch, path, source),
      report: options.report,
    });
    this.doors = new Doors(this, options);
  }

  get launches(): Launch[] {
    return [...this.#launches];
  }

  get isBusy(): boolean {
    return this.#launches.size + this.#starting > 0;
  }

  async launch(terms: LaunchTerms, argv: string[], request: LaunchRequest): Promise<{ launch: Launch; plan: Plan }> {
    const { words, cwd, env, pid } = request;
    this.#starting++;
    try {
      const view = this.#viewFor(terms, env);
      for (const folder of terms.profile.isScoped ? makeBuildFolders(this.#options.root) : [])
        this.#created.add(folder);
      // A door starts from its caller's view, which is as current as that running command needs it to be.
      const isThorough = !terms.errand?.isDoor || !this.launches.some((launch) => launch.view === view);
      await Promise.all([view.catchUp(isThorough), this.#network.mirror()]);
      this.patrol.inspect(view, [...this.#launches]);
      const { ownRefusal: value } = terms;
      const why: Mount[] = value === undefined ? [] : [{ kind: "text", path: OWN_REFUSAL, value, creates: true }];
      const { regions, mounts, created } = await layOut({
        view,
        caches: cachesOf(terms.project),
        overlays: this.#overlays,
        openings: [...terms.openings, ...(terms.command.filesFor?.(words, env) ?? [])],
        runsUnreadCode: terms.runsUnreadCode,
        cwd,
        sockets: {
          outer: socketPathsOf(process.pid),
          isInner: (path) => this.patrol.isInnerSocket(view, path),
        },
        shape: (regions) => this.doors.shape(regions, terms, view, env),
        emptyFiles: terms.emptyFiles ?? [],
        spellings: [...(terms.spellings ?? []), env.PWD ?? "", env.HOME ?? ""],
        extras: [{ kind: "folder", path: PINS }, ...why],
      });
      for (const path of created) this.#created.add(path);
      const launch = new Launch(terms, view, regions, env, pid);
      this.patrol.expect(terms.changes, true);
      this.#launches.add(launch);
      this.#hangBells(launch);
      const { init, network } = this.#namespaces;
      const variables = variablesFor(env, this.#network.proxyPort, terms.keptVariables, view.toolchains.referenced);
      return { launch, plan: { init, network, cwd, argv, mounts, ...variables } };
    } finally {
      this.#starting--;
      this.#schedule();
    }
  }

  /** Gives a launch its own user namespace, and the mounts of an earlier one if they are the same. */
  async lend(launch: Launch, plan: Plan): Promise<Lent> {
    try {
      launch.users = await this.#users.take();
    } catch (thrown) {
      this.release(launch);
      throw thrown;
    }
    const key = JSON.stringify([launch.view.scan.version, plan.mounts]);
    const kept = this.#mounts.take(key);
    launch.mounts = kept;
    const mounts = kept && { file: pathOfDescriptor(kept.descriptor), table: kept.table };
    return { users: pathOfDescriptor(launch.users), mounts, key };
  }

  /** The launcher has its mounts, and waits for the word to go on. `made` is given if they are new. */
  async start(launch: Launch, tag: string, made?: { key: string; mounts: Mount[] }): Promise<void> {
    // The kernel gives a namespace's number to another only once nothing is left in it.
    for (const other of this.#launches) if (other.tag === tag) this.#forget(other, true);
    launch.tag = tag;
    if (made) {
      if (launch.mounts) this.#mounts.release(launch.mounts, { isEmpty: false });
      launch.mounts = this.#isClosed ? undefined : this.#mounts.keep(made.key, made.mounts, launch.pid, tag);
    }
    await this.#inspect();
    await Promise.all(this.#covering);
  }

  /** The command's own process has ended. */
  async finish(launch: Launch): Promise<void> {
    await this.#inspect();
    if (!launch.terms.errand) this.patrol.settle([...this.#launches], launch.view.git, { hasEnded: true });
    launch.isForeground = false;
    // Looking for its background jobs need not delay its caller.
    setTimeout(() => this.#round(), 5).unref();
  }

  /** Before another action: nothing that a running command has planted may be in place. */
  async settle(): Promise<void> {
    await this.#inspect();
    const launches = [...this.#launches];
    this.patrol.settle(launches, launches[0]?.view.git, { hasEnded: false });
    await Promise.all(this.#covering);
  }

  /** For each port that a confined command listens on: its processes, by their ids inside. */
  async servers(): Promise<Map<number, number[]>> {
    return holdersOfPorts((await this.#network.inner.listeners()) ?? [], this.#namespaces.processes);
  }

  /** No process of the launch is left, as when a door's program has ended. */
  release(launch: Launch): void {
    this.#launches.delete(launch);
  }

  /** Resolves when every running command's mounts fit the disk as it is now. */
  async catchUp(): Promise<void> {
    for (const view of new Set(this.launches.map((launch) => launch.view))) await view.catchUp(true);
    await this.#inspect();
    await Promise.all(this.#covering);
  }

  /** Mounts a file over the path, in each running command that can read it. */
  coverInAll(path: string, source: string): Promise<void> {
    const readers = this.launches.filter(({ terms, regions }) => !terms.errand && regions.accessTo(path) === "read");
    for (const launch of readers) this.#cover(launch, path, source);
    return this.catchUp();
  }

  stop(launch: Launch, why: string): void {
    launch.stoppedBecause ??= why;
    if (launch.tag !== undefined) killProcesses(this.#namespaces.processes, launch.tag);
  }

  /** Ends every process inside, and gives how many commands that ended. */
  async stopAll(why: string): Promise<number> {
    const launches = [...this.#launches];
    for (const launch of launches) this.stop(launch, why);
    await this.#inspect();
    this.patrol.settle(launches, launches[0]?.view.git, { hasEnded: true });
    return launches.length;
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#namespaces.close();
    this.#users.close();
    this.#mounts.close();
    this.#network.close();
    this.doors.keeper.close();
    this.#launches.clear();
    this.#tidy();
    for (const view of this.#views.values()) view.scan.close();
    this.#options.onClosed();
  }

  #viewFor(terms: LaunchTerms, env: Environment): SandboxView {
    const toolchains = toolchainsOf(env, terms.profile.places);
    const key = `${terms.profile.key}\0${toolchains.key}`;
    const isOwn = (path: string) => this.patrol.repositories.has(path);
    const view = this.#views.get(key) ?? new SandboxView(terms.profile, env, isOwn, terms.loadNeighbour);
    view.loadNeighbour = terms.loadNeighbour;
    view.toolchains = toolchains;
    this.#views.delete(key);
    this.#views.set(key, view);
    const inUse = new Set([...this.#launches].map((launch) => launch.view));
    const idle = [...this.#views].filter(([, each]) => !inUse.has(each));
    for (const [name, each] of this.#starting > 1 ? [] : idle.slice(0, -IDLE_VIEWS)) {
      each.scan.close();
      this.#views.delete(name);
    }
    return view;
  }

  async #inspect(): Promise<void> {
    const launches = [...this.#launches];
    for (const view of new Set(launches.map((launch) => launch.view))) {
      await view.catchUp(false);
      this.patrol.inspect(view, [...new Set([...launches, ...this.#launches])]);
    }
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#isClosed) return;
    const closeIfIdle = () => this.isBusy || this.close();
    this.#timer = this.isBusy
      ? setTimeout(() => this.#round(), ROUND_MS)
      : setTimeout(closeIfIdle, this.#options.idleMs());
    this.#timer.unref();
  }

  async #round(): Promise<void> {
    try {
      const why = this.#options.halted() ?? (this.#mounts.hasTooManyCovered ? CROWDED : undefined);
      if (why !== undefined) await this.stopAll(why);
      // Those that have ended are found first, so that the inspection sees all that they did.
      const ended = this.#ended();
      await this.#inspect();
      const launches = [...this.#launches];
      const isAnyInFront = launches.some(({ isForeground }) => isForeground);
      if (ended.length > 0 && !isAnyInFront) this.patrol.settle(launches, ended[0]?.view.git, { hasEnded: true });
      for (const launch of ended) this.#forget(launch, launch.tag !== undefined && launch.stoppedBecause === undefined);
      await this.#network.publish();
      if (this.isBusy) await this.#network.mirror();
      else this.#tidy();
    } catch (thrown) {
      // Commands that cannot be watched must not run on.
      if (!this.#isClosed) this.#options.onFailure(thrown);
      this.close();
    }
    this.#schedule();
  }

  #ended(): Launch[] {
    const behind = this.launches.filter(({ isForeground }) => !isForeground);
    // A command that Shiin ended may have lost its parent inside, so its processes are sought in all of /proc.
    const isStopped = ({ stoppedBecause }: Launch) => stoppedBecause !== undefined;
    const alive = behind.some(isStopped) ? processesIn(this.#namespaces.processes) : undefined;
    const jobs = behind.length > 0 ? tagsOfJobs(this.#namespaces.init) : undefined;
    return behind.filter(({ tag = "" }) => jobs && !jobs.has(tag) && !alive?.has(tag));
  }

  #forget(launch: Launch, isEmpty: boolean): void {
    if (!this.#launches.delete(launch)) return;
    if (launch.users !== undefined) this.#users.release(launch.users, { isEmpty });
    if (launch.mounts) this.#mounts.release(launch.mounts, { isEmpty });
  }

  async #ownerOf(inodeOf: () => Promise<number | undefined>): Promise<Launch | undefined> {
    const launches = [...this.#launches].filter(({ stoppedBecause }) => stoppedBecause === undefined);
    if (this.#launches.size <= 1) return launches[0];
    const inode = await inodeOf();
    const processes = processesIn(this.#namespaces.processes);
    const holds = ({ tag = "" }: Launch) =>
      processes.get(tag)?.some((pid) => inode !== undefined && holdsSocket(pid, inode));
    return launches.findLast(holds);
  }

  #cover(launch: Launch, path: string, source: string | undefined): void {
    const failed = () => this.#launches.has(launch) && this.stop(launch, UNMASKED);
    if (!launch.mounts || launch.tag === undefined) return void failed();
    launch.mounts.hasCovers = true;
    const args = ["cover", String(this.#namespaces.init), ...coverOf(launch.regions, path, source).flatMap(stepOf)];
    const stdio: StdioOptions = ["ignore", "ignore", "ignore", launch.mounts.descriptor];
    const covering = spawn(namespacesPath(this.#options.home), args, { cwd: "/", env: {}, stdio });
    const covered = new Promise<void>((resolve) => covering.on("close", () => resolve()));
    this.#covering.add(covered);
    covered.then(() => this.#covering.delete(covered));
    covering.on("error", failed).on("exit", (status) => status !== 0 && statsAt(path) && failed());
  }

  #hangBells({ regions, view }: Launch): void {
    const { root, temp } = view.profile.places;
    const masks = [...regions].filter(
      ([path, { access, kind }]) => access === "none" && kind === "file" && regions.accessTo(dirname(path)) !== "none",
    );
    for (const folder of [root, ...temp, ...masks.map(([path]) => dirname(path))]) {
      const bell = this.#bells.has(folder) ? undefined : attempt(() => watch(folder, { persistent: false }));
      if (bell)
        this.#bells.set(
          folder,
          bell.on("error", () => {}).on("change", (type) => type === "rename" && this.#ring()),
        );
    }
  }

  #ring(): void {
    if (this.#isRinging || this.#launches.size === 0) return;
    this.#isRinging = true;
    setImmediate(() => {
      this.#isRinging = false;
      this.#inspect().catch(() => this.#round());
    });
  }

  /** Nothing is left of what was made only for mounts to stand on. */
  #tidy(): void {
    this.#mounts.dropCovered();
    for (const bell of this.#bells.values()) bell.close();
    this.#bells.clear();
    for (const path of this.#created) {
      const stats = statsAt(path);
      if (stats?.isDirectory()) attempt(() => rmdirSync(path));
      else if (stats?.size === 0 && stats.mtimeMs === stats.birthtimeMs) attempt(() => rmSync(path));
    }
    this.#created.clear();
  }
}

/** By its real path: the launcher follows no link, and the home folder may be one. */
function cachesOf({ dir }: Project): string {
  return canonicalPath(join(dir, "caches"));
}
