// A profile together with its scan, which is kept current for as long as commands use it.
import { stampOf } from "../base/files.ts";
import { inSlices } from "../base/slices.ts";
import type { Places } from "../engine/action.ts";
import type { Policy } from "../engine/policy.ts";
import { maskOf } from "./masks.ts";
import { PathJudge, startsOf, type WalkState } from "./path-judge.ts";
import type { Profile } from "./profile.ts";
import { Scan } from "./scan.ts";
import { type Environment, findProgram, type Toolchains, toolchainsOf } from "./toolchains.ts";

/** The restrictions of the project in a folder: the built-in ones if it is no project. Rejects when they cannot be read. */
export type LoadNeighbour = (folder: string) => Promise<{ policies: Policy[]; places: Places }>;

export class SandboxView {
  readonly judge: PathJudge;
  readonly scan: Scan<WalkState>;
  /** Replaced by any other of the same key, whose settings may be newer. */
  toolchains: Toolchains;
  readonly git: string | undefined;
  readonly #masks = new Map<string, { stamp: string | undefined; text: string }>();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly profile: Profile,
    env: Environment,
    isOwnRepository: (path: string) => boolean,
    public loadNeighbour: LoadNeighbour,
  ) {
    const { places } = profile;
    this.toolchains = toolchainsOf(env, places);
    this.judge = new PathJudge(profile, startsOf(profile, this.toolchains), isOwnRepository);
    this.scan = new Scan(this.judge);
    this.git = findProgram("git", env, places);
  }

  /** Takes in the changes made before the call. Only a thorough catch-up is enough to launch from. */
  catchUp(isThorough: boolean): Promise<void> {
    const done = this.#turn.then(async () => {
      await inSlices(this.scan.catchUp(isThorough));
      if (isThorough) await this.loadNeighbours(this.scan, this.judge);
    });
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Judges each other project that the scan has met again, if its restrictions are new or have changed. */
  async loadNeighbours(scan: Scan<WalkState>, judge: PathJudge): Promise<void> {
    const loaded = new Set<string>();
    for (;;) {
      const roots = [...judge.neighbours.keys()].filter((root) => !loaded.has(root));
      const repositories = judge.takeRepositories();
      if (roots.length + repositories.length === 0) return;
      for (const top of repositories) scan.invalidate(top);
      for (const root of roots) {
        loaded.add(root);
        const found = await this.loadNeighbour(root).catch(() => undefined);
        const known = judge.neighbours.get(root);
        if (known?.policyKey === found?.policies.map(({ digest }) => digest).join()) continue;
        judge.neighbours.set(root, found && this.profile.forNeighbour(found.policies, found.places));
        scan.invalidate(root);
      }
      await inSlices(scan.catchUp());
    }
  }

  maskOf(path: string): string {
    const settings = this.toolchains.settings.get(path);
    if (settings !== undefined) return settings;
    const stamp = stampOf(path);
    const known = this.#masks.get(path);
    if (known && known.stamp === stamp) return known.text;
    if (this.#masks.size > this.scan.entries.size) this.#masks.clear();
    const text = maskOf(path, this.git);
    this.#masks.set(path, { stamp, text });
    return text;
  }
}
