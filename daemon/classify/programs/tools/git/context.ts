import { join } from "node:path";
import { type GitConfig, isTrue } from "../../../../base/git-config.ts";
import { changesIn, type FileChange } from "../../../git/losses.ts";
import { fieldsOf, type GitReader } from "../../../git/reader.ts";
import { findRepository, type Repository } from "../../../git/repository.ts";
import { allKnown, submodulesOf } from "../../../git/submodules.ts";
import type { Args, Grammar } from "../../../options.ts";
import type { Call } from "../../../program.ts";
import { isKnown, type Lines } from "../../../words.ts";

/** One of git's subcommands. Options that are not listed are flags, and long ones may be cut short. */
export interface Subcommand extends Grammar {
  describe?(git: Git, args: Args): void | Promise<void>;
}

export type Subcommands = Record<string, Subcommand>;

export const RECURSE = "--recurse-submodules --no-recurse-submodules";

/** One run of git, in the folder that `-C` left it in. Each fact is undefined when git cannot say. */
export class Git {
  readonly call: Call;
  readonly reader: GitReader;
  readonly repository: Repository | undefined;
  #config: GitConfig | undefined;

  constructor(call: Call) {
    this.call = call;
    this.reader = call.git;
    this.repository = isKnown(call.cwd) ? findRepository(call.cwd, call.disk) : undefined;
  }

  get config(): GitConfig {
    this.#config ??= this.reader.config(this.repository);
    return this.#config;
  }

  get remotes(): string[] {
    return [...this.config.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  }

  async changes(pathspecs: readonly string[]): Promise<FileChange[] | undefined> {
    if (!this.repository || !pathspecs.every(isKnown)) return undefined;
    return changesIn(this.reader, this.repository, this.call.cwd, pathspecs);
  }

  /** Whether the command enters submodules, by one of `RECURSE` or by the configuration. */
  recurses(args: Args): boolean {
    const option = args.last("--recurse-submodules", "--no-recurse-submodules");
    if (option === undefined) return isTrue(this.config.get("submodule.recurse")?.at(-1));
    return option === "--recurse-submodules";
  }

  /** Asks about each submodule that the pathspecs reach, nested ones included. */
  async inSubmodules<T>(pathspecs: readonly string[], ask: (submodule: Repository) => Promise<T[] | undefined>) {
    const { call, reader, repository } = this;
    if (!repository || !pathspecs.every(isKnown)) return undefined;
    const submodules = await submodulesOf(reader, call.disk, repository, call.cwd, pathspecs);
    return submodules && allKnown(await Promise.all(submodules.map(ask)));
  }

  submoduleChanges(pathspecs: readonly string[]): Promise<FileChange[] | undefined> {
    return this.inSubmodules(pathspecs, (submodule) => changesIn(this.reader, submodule, submodule.top, []));
  }

  /** The absolute paths that a plumbing command lists from the top level. */
  async files(args: readonly string[]): Promise<string[] | undefined> {
    const { repository } = this;
    if (!repository || !args.every(isKnown)) return undefined;
    const names = await fieldsOf(this.reader, repository, ["-C", this.call.cwd, ...args]);
    return names?.map((name) => join(repository.top, name));
  }

  /** Tells the shell which paths a listing may print, where the line goes on to use them as words. */
  printsListing(args: readonly string[], end: Lines["end"]): Promise<void> | undefined {
    const { call, repository } = this;
    if (!repository || !call.feedsWords || call.followsChanges || !args.every(isKnown)) return undefined;
    return fieldsOf(this.reader, repository, ["-C", call.cwd, ...args]).then((candidates) => {
      // Git would put any other name in quotes.
      if (!candidates?.every((name) => /^[ !#-[\]-~]+$/.test(name))) return;
      for (const name of candidates) call.found(name);
      call.prints({ candidates, end });
    });
  }

  listed(options: string[], pathspecs: readonly string[]): Promise<string[] | undefined> {
    if (options.includes("--exclude-standard")) this.dependsOnIgnores();
    return this.files(["ls-files", "-z", "--full-name", ...options, "--", ...pathspecs]);
  }

  /** Git is asked before the line runs, so its answers are wrong once the line has changed what it ignores. */
  dependsOnIgnores(): void {
    if (this.call.view.touchedNames.has(".gitignore")) this.call.unknown("the line changes which files git ignores");
  }

  /** Reports a write to the repository's configuration, which decides what git runs and where it fetches from. */
  configure(): void {
    this.call.write(this.repository ? join(this.repository.commonDir, "config") : ".git/config");
  }

  destroys(note: string): void {
    this.call.signal("destructive_vcs", note);
  }
}

/** The operands before and after `--`. Without one, `paths` is empty. */
export function splitAtDashes({ operands, dashes }: Args): { before: string[]; paths: string[] } {
  return { before: operands.slice(0, dashes), paths: dashes === undefined ? [] : operands.slice(dashes) };
}
