// Which branch is checked out when a command runs, and which are a repository's default ones.
import type { GitBranch } from "../../../../engine/action.ts";
import { type RefChange, refChangesOf } from "../../../git/ref-changes.ts";
import { HEADS, Refs, TAGS } from "../../../git/refs.ts";
import type { Args } from "../../../options.ts";
import { isKnown } from "../../../words.ts";
import type { Git } from "./context.ts";

/** These count as default whatever a remote's HEAD says, because git does not keep that up to date. */
const ALWAYS_DEFAULT = /^(main|master)$/i;
const GIT_FILES = [".git", "HEAD", "config", ".gitconfig", "packed-refs"];
const OFTEN_DEFAULT = ["main", "master", "trunk", "develop", "development", "dev"];

/** A repository's refs as a command of the line will find them. */
export class Branches {
  readonly #git: Git;
  readonly #refs: Refs;
  readonly #changes: RefChange[];

  /** Undefined where not even the repository is known. */
  static of(git: Git): Branches | undefined {
    const { call, repository } = git;
    if (!repository || !call.disk.kind(call.cwd) || GIT_FILES.some((name) => call.view.touchedNames.has(name)))
      return undefined;
    const branches = new Branches(git, new Refs(repository, call.disk));
    return branches.hasChanged("anything") ? undefined : branches;
  }

  private constructor(git: Git, refs: Refs) {
    this.#git = git;
    this.#refs = refs;
    const { commonDir } = refs.repository;
    this.#changes = refChangesOf(git.call.view).all.filter(({ repository = commonDir }) => repository === commonDir);
  }

  hasChanged(kind: RefChange["kind"]): boolean {
    return this.#changes.some((change) => change.kind === kind);
  }

  /** Each branch that may be checked out. One without a name cannot be told, or is a detached HEAD. */
  get heads(): GitBranch[] {
    const { gitDir } = this.#refs.repository;
    const { succeeded, isRacing } = refChangesOf(this.#git.call.view);
    const moves = this.#changes.filter(
      ({ kind, checkout = gitDir }) => kind === "code" || (kind === "switch" && checkout === gitDir),
    );
    const switches = moves.filter(({ kind }) => kind === "switch");
    const isSure = !isRacing && succeeded !== undefined && succeeded === switches.at(-1) && this.#isLast(succeeded);
    const names = new Set(isSure ? [succeeded.name] : [this.#refs.head, ...switches.map(({ name }) => name)]);
    const since = isSure ? moves.slice(moves.lastIndexOf(succeeded)) : moves;
    const heads = [...names].map((name): GitBranch => (names.size > 1 ? { name, maybe: true } : { name }));
    return since.some(({ kind }) => kind === "code") ? [...heads, {}] : heads;
  }

  /** Whether no switch to elsewhere was met after the first sight of this one. A subshell may have made that. */
  #isLast(change: RefChange): boolean {
    const later = this.#changes.slice(this.#changes.indexOf(change));
    return later.every((each) => each === change || each.kind !== "switch" || each.checkout !== change.checkout);
  }

  has(ref: string): boolean {
    return this.#refs.has(ref) || this.#changes.some(({ kind, name }) => kind === "create" && name === ref);
  }

  follow(ref: string): string {
    return this.#refs.follow(ref);
  }

  /** Undefined among them stands for refs that the line makes under names that cannot be told. */
  under(prefix: string): (string | undefined)[] {
    const made = this.#changes.filter(({ kind, name }) => kind === "create" && (name?.startsWith(prefix) ?? true));
    return [...new Set([...this.#refs.under(prefix), ...made.map(({ name }) => name)])];
  }

  /** Undefined where the remote's default branch is not known, and this could be it. */
  roleOf(name: string, remote: string): GitBranch["role"] {
    const headOf = (each: string) => this.follow(`refs/remotes/${each}/HEAD`).slice(`refs/remotes/${each}/`.length);
    const { remotes } = this.#git;
    if (ALWAYS_DEFAULT.test(name) || remotes.some((each) => headOf(each) === name)) return "default";
    if (headOf(remote) !== "HEAD") return "feature";
    // A remote that was added by hand has no HEAD. One with no branches yet will get a default from this repository.
    const tracking = `refs/remotes/${remote}/`;
    const prefix = this.#refs.under(tracking).length > 0 ? tracking : HEADS;
    const isConventional = OFTEN_DEFAULT.some((each) => this.#refs.has(prefix + each));
    return isConventional && !OFTEN_DEFAULT.includes(name) ? "feature" : undefined;
  }
}

const PRINTS_HEAD = /^(branch --show-current|(rev-parse --abbrev-ref|symbolic-ref --short) HEAD)$/;

/** Tells the shell the branch's name, for `git push origin "$(git branch --show-current)"`. */
export function printHead(git: Git, words: string[]): void {
  const { call } = git;
  if (!call.captured || !PRINTS_HEAD.test(words.join(" ")) || !/\b(push|pr create)\b/.test(call.line)) return;
  const branches = Branches.of(git);
  const [{ name } = {}, ...others] = branches?.heads ?? [];
  if (name !== undefined && others.length === 0 && isKnown(name) && !branches?.has(TAGS + name))
    call.prints(`${name}\n`);
}

/** Notes what a subcommand does that would change where a later push of the line goes. */
export function noteRefChanges(git: Git, subcommand: string, args: Args): void {
  const { call, repository } = git;
  const note = (kind: RefChange["kind"], name?: string) =>
    refChangesOf(call.view).add({
      repository: repository?.commonDir,
      checkout: kind === "switch" ? repository?.gitDir : undefined,
      kind,
      name: name !== undefined && isKnown(name) ? name : undefined,
    });
  const [first, second] = args.operands;
  const isGiven = (pattern: RegExp) => call.words.some((word) => pattern.test(word));
  switch (subcommand) {
    case "checkout":
    case "switch": {
      const target = switchTarget(git, subcommand, args);
      if (target?.isNew) note("create", target.name && HEADS + target.name);
      if (target?.isNew) note("upstream");
      if (target) note("switch", target.name);
      return;
    }
    case "branch":
      if (args.has("--delete", "-D") || (first === undefined && !isGiven(/^-[^-]*u|^--(set|uns)/))) return;
      note("upstream");
      if (first !== undefined) {
        const isRenamed = args.has("--move", "-M", "--copy", "-C");
        note("create", HEADS + (isRenamed ? args.operands.at(-1) : first));
      }
      if (args.has("--move", "-M")) note("switch", second === undefined ? first : undefined);
      return;
    case "tag":
      if (first !== undefined && !args.has("--delete")) note("create", TAGS + first);
      return;
    case "fetch":
    case "pull":
      if (args.operands.slice(1).some((refspec) => refspec.includes(":"))) note("create");
      if (isGiven(/^--set-u/)) note("upstream");
      return;
    case "push":
      if (args.has("--set-upstream")) note("upstream");
      return;
    case "rebase":
      if (second !== undefined || (first !== undefined && isGiven(/^--ro/))) note("switch");
      return;
    case "stash":
      if (first === "branch") note("switch");
      return;
    case "bisect":
      note("switch");
      return;
    case "symbolic-ref":
      if (second !== undefined) note("anything");
      return;
    case "worktree":
      if (first === "add" || first === "move") note("anything");
      return;
    case "clone":
    case "init":
    case "update-ref":
      note("anything");
  }
}

/** Undefined if it only restores files. */
function switchTarget(git: Git, subcommand: string, args: Args): { name?: string; isNew?: true } | undefined {
  const [word, ...paths] = args.operands;
  // An option that is not described, such as `--help`, may succeed without switching.
  const isUnderstood = args.options.every(({ names }) => UNDERSTOOD.test(names.at(-1) ?? ""));
  const created = args.value("-b", "-B", "--create", "--force-create", "--orphan");
  if (created !== undefined) return { name: isUnderstood ? created : undefined, isNew: true };
  if (args.has("--track")) return { isNew: true };
  if (word === undefined) return args.has("--detach") ? {} : undefined;
  if (subcommand === "checkout" && (args.dashes === 0 || paths.length > 0 || args.has("--patch"))) return undefined;
  const branches = Branches.of(git);
  if (!branches || !isUnderstood || !isKnown(word) || args.has("--detach")) return {};
  if (branches.has(HEADS + word)) return { name: branches.follow(HEADS + word).slice(HEADS.length) };
  const isTracked = git.remotes.some((remote) => branches.has(`refs/remotes/${remote}/${word}`));
  const isPath = subcommand === "checkout" && word !== "-" && git.call.kindOf(word) !== undefined;
  if (!isTracked) return isPath ? undefined : {};
  return { name: isPath || branches.has(TAGS + word) ? undefined : word, isNew: true };
}

const UNDERSTOOD =
  /^(-[bBq]|--(create|force-create|orphan|track|no-track|quiet|force|discard-changes|merge|(no-)?recurse-submodules))$/;
