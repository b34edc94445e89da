// The daemon's part in exporting. The work is done in another process, which runs only while there is some, so that
// neither a backlog nor a slow receiver takes time or memory from decisions.
import { type ChildProcess, fork } from "node:child_process";
import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { destinationsOf } from "../audit/destinations.ts";
import { realDisk } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { installedFile } from "../base/install.ts";
import type { Store } from "../store/store.ts";

/** How long events gather before they are sent. */
const GATHER_MS = 1000;
const RESTART_MS = 10_000;
/** Left alone, V8 would let a backlog's garbage take several times the memory that the work needs. */
const SMALL_HEAP = ["--max-semi-space-size=4", "--heap-growing-percent=30"];

export class ExportFollower {
  readonly #watchers = new Map<string, FSWatcher>();
  #timer: NodeJS.Timeout | undefined;
  #child: ChildProcess | undefined;
  #wokenAt = 0;
  #isClosed = false;

  constructor(
    readonly home: Home,
    readonly env: NodeJS.ProcessEnv,
    readonly store: () => Store,
  ) {}

  /** A log or the settings may have changed. */
  notice(delay = GATHER_MS): void {
    if (!this.#isClosed) this.#timer ??= setTimeout(() => this.#wake(), delay).unref();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#stop();
  }

  async #wake(): Promise<void> {
    this.#timer = undefined;
    try {
      if ((await destinationsOf(this.store())).length === 0 || this.#isClosed) return this.#stop();
      this.#watch();
      this.#child ??= this.#start();
    } catch {
      // Settings or a database that cannot be read deny every action, and are reported there.
    }
    this.#wokenAt = performance.now();
    this.#child?.send("wake", () => {});
  }

  #start(): ChildProcess {
    const child = fork(installedFile("dist/shiin-export.js"), { env: this.env, execArgv: SMALL_HEAP, stdio: "ignore" });
    const ended = (code: unknown) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      if (code !== 0) this.notice(RESTART_MS);
      // It may have left for lack of work just as more came.
      else if (performance.now() - this.#wokenAt < RESTART_MS) this.notice();
    };
    return child.on("exit", ended).on("error", ended);
  }

  /** For what other processes write, such as an operator's change or a hook that runs with no daemon. */
  #watch(): void {
    const { projects } = this.home;
    const inside = realDisk.list(projects).map(({ name }) => join(projects, name));
    const folders = new Set([projects, ...inside, ...inside.map((folder) => join(folder, "evidence"))]);
    for (const [folder, watcher] of this.#watchers) {
      if (folders.has(folder)) continue;
      watcher.close();
      this.#watchers.delete(folder);
    }
    for (const folder of folders) {
      if (this.#watchers.has(folder) || !realDisk.kind(folder)) continue;
      try {
        const watcher = watch(folder, { persistent: false }, (_, name) => {
          if (folder === projects || name === "audit.jsonl" || name === "checkpoint.json") this.notice();
        });
        this.#watchers.set(
          folder,
          watcher.on("error", () => {}),
        );
      } catch {
        // Past the system's limit on watches, such events go with the next that the daemon records itself.
      }
    }
  }

  #stop(): void {
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
    this.#child?.kill();
    this.#child = undefined;
  }
}
