// The daemon's sandboxes. The gate admits an allowed command here and gets a token; the host then runs the launcher
// with that token, and the launcher is told what to run and how.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { messageOf } from "../../proto/codes.ts";
import { readConfig } from "../base/config.ts";
import { attempt } from "../base/disk.ts";
import type { Home, Project } from "../base/home.ts";
import { Recent } from "../base/recent.ts";
import type { Places } from "../engine/action.ts";
import { findBackend, isBackendPresent, type Obstacle, obstacleFor } from "./backend.ts";
import type { Asker } from "./doors/terms.ts";
import type { Visit } from "./doors/visit.ts";
import type { Launch } from "./launch.ts";
import { type Backend, installLauncher, launcherPath, planWords } from "./launcher.ts";
import type { Mount } from "./mounts.ts";
import { closingLine } from "./notices.ts";
import { linkOf } from "./processes.ts";
import { selfTest } from "./self-test.ts";
import { type LaunchRequest, Space } from "./space.ts";
import type { LaunchTerms, SetAside } from "./terms.ts";

export interface ConfinementOptions {
  home: Home;
  env: NodeJS.ProcessEnv;
  machine: Omit<Places, "root">;
  /** Files were set aside in a workspace. */
  report(root: string, project: Project, files: SetAside[]): void;
  onFailure(thrown: unknown): void;
}

/** What an entrance needs to start an admitted command. */
export interface Admission {
  /** The launcher. */
  program: string;
  token: string;
}

/** A launcher's side of a launch. Each answer is a list of words, of which the first is `run` if it may go on. */
export interface Running {
  start(tag: string, hasMadeMounts: boolean): Promise<string[]>;
  /** Gives the line for stderr, which may be empty. */
  end(status: number): Promise<string>;
  /** The launcher has gone without a word, as when a host's timeout kills it. */
  abandon(): void;
}

/** A host that never runs a command never says so, so only the newest tokens are kept. */
const MAX_ADMITTED = 512;
/** A self-test can fail for a passing reason, and the person may install what was missing. */
const RETEST_MS = 60_000;
const DEFAULT_IDLE_SECONDS = 300;
const NOT_DECIDED =
  "This launch is not for a command that was just decided, so nothing ran. Run the command itself, without Shiin's wrapper.";
const PANIC = "Shiin is in panic, so it ended this command. Stop, and tell the person.";
const STOPPING = "The daemon stopped, and its sandbox with it. Ask the person to run `shiin daemon start`.";
const SWITCHED_OFF: Obstacle = {
  problem: "Confinement is switched off in config.toml.",
  remedy: "Remove `enabled = false` from its [confine] table.",
};

export class Confinement {
  readonly launcher: string;
  readonly #options: ConfinementOptions;
  readonly #admitted = new Recent<{ terms: LaunchTerms | undefined }>(MAX_ADMITTED);
  readonly #spaces = new Map<string, Promise<Space>>();
  #backend: Backend | undefined;
  #tested: Promise<Obstacle | undefined> | undefined;
  #retestAt = Number.POSITIVE_INFINITY;

  constructor(options: ConfinementOptions) {
    this.#options = options;
    this.launcher = launcherPath(options.home);
  }

  /** Why commands cannot be confined, or undefined if they can. The daemon must be listening. */
  async obstacle({ retest = false } = {}): Promise<Obstacle | undefined> {
    if (!readConfig(this.#options.home).confine.enabled) return SWITCHED_OFF;
    if (retest) await this.#tested;
    if (retest || !this.#tested || performance.now() > this.#retestAt) {
      this.#retestAt = Number.POSITIVE_INFINITY;
      this.#tested = this.#test().then((obstacle) => {
        if (obstacle) this.#retestAt = performance.now() + RETEST_MS;
        return obstacle;
      });
    }
    return this.#tested;
  }

  admit(terms: LaunchTerms): Admission {
    if (this.#backend && !existsSync(this.launcher)) installLauncher(this.#options.home, this.#backend);
    const token = randomBytes(12).toString("hex");
    this.#admitted.set(token, { terms });
    // The host takes a moment to run the launcher, which is time enough to make the space.
    this.#spaceFor(terms).catch(() => {});
    return { token, program: this.launcher };
  }

  isUnspent(token: string): boolean {
    return this.#admitted.get(token)?.terms !== undefined;
  }

  /** Spends the token. Without `running`, the words are a refusal. */
  async launch(token: string, request: LaunchRequest): Promise<{ words: string[]; running?: Running }> {
    const refusal = (why: string) => ({ words: ["refuse", why] });
    const admitted = this.#admitted.get(token);
    const { terms } = admitted ?? {};
    if (admitted) admitted.terms = undefined;
    const argv = terms?.command.argvFor(request.words, request.env, request);
    if (!terms || !argv || !this.#backend) return refusal(NOT_DECIDED);
    try {
      const objection = await terms.recheck();
      if (objection !== undefined) return refusal(objection);
      if (!isBackendPresent(this.#backend)) {
        this.#retestAt = 0;
        throw new Error("bubblewrap is no longer installed");
      }
      const space = await this.#spaceFor(terms);
      const { launch, plan } = await space.launch(terms, argv, request);
      const lent = await space.lend(launch, plan);
      const made = { key: lent.key, mounts: plan.mounts };
      return { words: ["run", ...planWords(plan, lent, this.#backend)], running: this.#running(space, launch, made) };
    } catch (thrown) {
      this.#options.onFailure(thrown);
      return refusal(
        `The sandbox could not be started, so nothing ran: ${messageOf(thrown).replace(/\.$/, "")}. Ask the person to run \`shiin doctor\`.`,
      );
    }
  }

  /** Begins a call to a door. The kernel says which command the stand-in's process belongs to. */
  async visit(pid: number, words: string[], asker: Asker): Promise<Visit | undefined> {
    const tag = linkOf(pid, "ns/uts");
    for (const opening of tag === undefined ? [] : this.#spaces.values()) {
      const space = await opening.catch(() => undefined);
      const caller = space?.launches.find((launch) => launch.tag === tag && !launch.terms.errand?.isDoor);
      if (caller) return space?.doors.begin(caller, pid, words, asker);
    }
    return undefined;
  }

  /** Before any action in a workspace: sets aside what its running commands have planted. */
  async setAsidePlanted(root: string): Promise<void> {
    const space = await this.#spaces.get(root)?.catch(() => undefined);
    if (space?.isBusy) await space.settle();
  }

  /** An action outside the sandbox may write these paths, so that they are not planted when they appear. */
  async expectWrites(root: string, paths: string[], isCertain: boolean): Promise<void> {
    (await this.#spaces.get(root)?.catch(() => undefined))?.patrol.expect(paths, isCertain);
  }

  async close(): Promise<void> {
    const spaces = await Promise.allSettled(this.#spaces.values());
    for (const space of spaces.flatMap((each) => (each.status === "fulfilled" ? each.value : []))) {
      await space.stopAll(STOPPING).catch(this.#options.onFailure);
      space.close();
    }
  }

  async #test(): Promise<Obstacle | undefined> {
    const { home, env, machine } = this.#options;
    const backend = findBackend(env, { ...machine, root: home.dir });
    if ("problem" in backend) return backend;
    this.#backend = backend;
    let root = "";
    const complaint = await selfTest(home, (terms) => {
      installLauncher(home, backend);
      root = terms.profile.places.root;
      const { program, token } = this.admit(terms);
      return [program, token];
    });
    (await this.#spaces.get(root)?.catch(() => undefined))?.close();
    return complaint === undefined ? undefined : obstacleFor(complaint);
  }

  #spaceFor({ profile, project }: LaunchTerms): Promise<Space> {
    const { root } = profile.places;
    const { home, report, onFailure } = this.#options;
    const known = this.#spaces.get(root);
    if (known) return known;
    const forget = () => void (this.#spaces.get(root) === opening && this.#spaces.delete(root));
    const opening: Promise<Space> = Space.open({
      root,
      project,
      home,
      backend: this.#backend as Backend,
      admit: (terms) => this.admit(terms),
      idleMs: () => 1000 * (attempt(() => readConfig(home).confine.idle_seconds) ?? DEFAULT_IDLE_SECONDS),
      halted: () => (existsSync(home.panic) && project.log !== "" ? PANIC : undefined),
      report: (files) => report(root, project, files),
      onFailure,
      onClosed: forget,
    });
    this.#spaces.set(root, opening);
    opening.catch(forget);
    return opening;
  }

  #running(space: Space, launch: Launch, made: { key: string; mounts: Mount[] }): Running {
    let hasEnded = false;
    const end = async (status?: number) => {
      hasEnded = true;
      await space.finish(launch).catch(this.#options.onFailure);
      await launch.terms.ended({ status, blocked: [...launch.blocked.values()] }).catch(this.#options.onFailure);
    };
    return {
      async start(tag, hasMadeMounts) {
        await space.start(launch, tag, hasMadeMounts ? made : undefined);
        return launch.stoppedBecause === undefined ? ["run"] : ["refuse", launch.stoppedBecause];
      },
      async end(status) {
        await end(status);
        if (launch.tag === undefined || launch.terms.errand) return "";
        return closingLine(launch, status, launch.terms.seeksServers ? await space.servers() : new Map());
      },
      abandon() {
        if (hasEnded) return;
        space.stop(launch, "");
        end();
      },
    };
  }
}
