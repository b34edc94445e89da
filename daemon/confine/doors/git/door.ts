// git's door: the caller's view of the disk, with the repository writable. Only git's own programs run there.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt, realDisk } from "../../../base/disk.ts";
import { stampOf } from "../../../base/files.ts";
import type { Repository } from "../../../classify/git/repository.ts";
import { isChange, isWithin } from "../../../engine/action.ts";
import type { Mount, Regions } from "../../mounts.ts";
import type { Address } from "../../network/gatekeeper.ts";
import type { Opening } from "../../openings.ts";
import { kindAt } from "../../scan.ts";
import type { Environment } from "../../toolchains.ts";
import { type KeeperAnswer, pick, STAY } from "../answers.ts";
import { withCopies } from "../files.ts";
import type { DoorPass } from "../terms.ts";
import { argvOf, type Door, isDecided, isNamed, lend, type StartedProgram, type Visit } from "../visit.ts";
import { commitsIndex, configures, followsLinks, type GitLine, type GitNeed, merges, settingsIn } from "./arguments.ts";
import { GitAsker } from "./ask.ts";
import { checkedOutAmong } from "./guarded.ts";
import { HookFolder } from "./hooks.ts";
import { GitKeys } from "./keys.ts";
import { LocalRemotes } from "./local.ts";
import { showTracked, submodulesHiding } from "./masked.ts";
import { repositoryFrom } from "./repository.ts";
import { type GitSettings, isHarmlessSetting, maskOfConfig } from "./settings.ts";

/** A git call that has been allowed. */
export interface GitCall {
  visit: Visit;
  line: GitLine;
  need: GitNeed;
  /** Absent for a clone. */
  git: GitAsker | undefined;
  index: string;
  settings: GitSettings;
  pass: DoorPass;
  /** The variables from inside that the gate saw. */
  variables: Environment;
  /** The folder of git's own programs. */
  programs: string;
  /** The person's files that settings name, as further settings. */
  namedFiles: string;
  /** For a call that only reads: the variables that hide secrets from it. */
  hide?(regions: Regions): Promise<Environment>;
  waitFor?: Door["waitFor"];
  check?: Door["check"];
}

const FROM_HOST = /^(?:EMAIL|GIT_(?:CONFIG_(?:SYSTEM|NOSYSTEM)|SSL_\w+|(?:AUTHOR|COMMITTER)_\w+))$/;
/** What these name runs inside. */
const FROM_INSIDE =
  /^(?:EMAIL|EDITOR|VISUAL|PAGER|GIT_(?:(?:SEQUENCE_)?EDITOR|PAGER|REFLOG_ACTION|(?:LITERAL|GLOB|NOGLOB|ICASE)_PATHSPECS|LFS_SKIP_(?:SMUDGE|PUSH)))$/;
/** What git tells the programs that it starts, less what it says of the door. */
const TO_INSIDE = /^GIT(?:HEAD_|_(?!CONFIG|SSH|ASKPASS|SSL|INTERNAL))/;
/** Nothing may outlive the door, and nothing is worth asking a monitor that runs inside. */
const OVERRIDES = [
  "gc.autoDetach=false",
  "maintenance.autoDetach=false",
  "core.fsmonitor=false",
  "protocol.ext.allow=never",
];
const OWN_SCRIPTS = /^git-(?:submodule|bisect|merge-(?:octopus|resolve|one-file))$/;
const UTILITIES = /^(?:sed|tr|expr|basename|dirname|uname|cat|rm|mkdir|wc|grep)$/;
const LFS_FILTER = /^git-lfs (?:filter-process(?: --skip)?|(?:clean|smudge(?: --skip)?) -- '[^']*')$/;

export class GitDoor {
  readonly #call: GitCall;
  readonly #repository: Repository | undefined;
  readonly #keys: GitKeys;
  readonly #remotes: LocalRemotes;
  readonly #hookFolders = new Set<HookFolder>();
  #fetches: Promise<DoorPass | undefined> | undefined;
  #env: Environment = {};

  constructor(call: GitCall) {
    const { visit, settings, pass, line } = call;
    this.#call = call;
    this.#repository = call.git?.repository;
    const sends = pass.effects.some(({ signals }) => signals?.includes("remote_write"));
    this.#remotes = new LocalRemotes(call, sends);
    // A proxy or a certificate that was set from inside could lead a login astray.
    const isSteered =
      settingsIn(line).some(([key, value]) => !isHarmlessSetting(key, value)) ||
      settings.exposed.some((file) => !kindAt(file));
    const urls = [
      ...settings.remotes.map(({ url }) => url),
      ...pass.effects.map(({ kind, value }) => (kind === "url" ? value : "")),
    ];
    const origins = urls.flatMap((url) => (/^https?:\/\//.test(url) && attempt(() => new URL(url).origin)) || []);
    this.#keys = new GitKeys(visit, settings, {
      sends,
      origins: isSteered ? [] : [...new Set(origins)],
      reaches: async (address) =>
        (await this.#reaches(address)) || /^(?:named|matched)$/.test(await visit.command.permit(address)),
    });
  }

  get line(): GitLine {
    return this.#call.line;
  }

  get pass(): DoorPass {
    return this.#call.pass;
  }

  refreshHooks(): void {
    for (const folder of this.#hookFolders) folder.refresh();
  }

  async open(): Promise<KeeperAnswer> {
    const { visit, line, need, settings, pass, variables } = this.#call;
    const repository = this.#repository;
    const pinned = settings.pinned();
    const [name = ""] = line.words;
    const takesMessage = /^(?:commit|tag|merge|notes|commit-tree)$/.test(name);
    const options = name === "commit" ? ["-F", "--file", "-t", "--template"] : ["-F", "--file"];
    const words = takesMessage ? await withCopies(visit, line.words, line.cwd, options) : line.words;
    // No link can be aimed at a name that is new for each call.
    const personal = join(visit.temp, randomBytes(12).toString("hex"));
    writeFileSync(personal, settings.personal({ withCredentials: true }) + this.#call.namedFiles);
    const hasWorkTree = repository && !repository.bare;
    this.#env = {
      ...pick(visit.hostEnv, FROM_HOST),
      ...pick(visit.standIn.env, FROM_INSIDE),
      ...variables,
      ...this.#keys.variables,
      GIT_CONFIG_GLOBAL: personal,
      GIT_TERMINAL_PROMPT: "0",
      // Or else git's scripts would look for gettext.sh on the PATH, which ends with the project's folders.
      GIT_INTERNAL_GETTEXT_TEST_FALLBACKS: "1",
      GIT_DIR: repository?.gitDir,
      GIT_WORK_TREE: hasWorkTree ? repository.top : undefined,
    };
    const isWriting = need === "repository" || need === "checkout";
    const isOutsideRoot = hasWorkTree && !isWithin(repository.top, visit.places.root);
    const checkout: Opening[] = isOutsideRoot
      ? [{ path: repository.top, access: isWriting ? "write" : "read", reach: "deep" }]
      : [];
    const overrides = [...OVERRIDES, ...this.#keys.overrides].flatMap((setting) => ["-c", setting]);
    // A pager would run beside git, and git would then commit without having its turn at the index.
    if (isWriting && commitsIndex(line.words)) overrides.push("--no-pager");
    const answer = await visit.open({
      program: [visit.program.file, "git", ...line.globals, ...overrides, ...words],
      cwd: line.cwd,
      env: this.#env,
      openings: [...checkout, ...pass.openings, ...this.#remotes.sources],
      isPlain: pinned.length === 0 && !pass.openings.some(({ creates }) => creates),
      // An index of the caller's own could be aimed into `.git` with a link.
      followsLinks: followsLinks(line.words) && (!repository || isWithin(this.#call.index, repository.gitDir)),
      shape: async (regions) => {
        await (isWriting ? this.#shapeForWriting(regions) : this.#shapeForReading(regions));
        const pins = pinned.map(([path, value]): Mount => ({ kind: "text", path, value }));
        return [...pins, ...this.#keys.mounts, ...this.#lent(regions)];
      },
      reaches: (address) => this.#reaches(address),
      route: (started) => this.#route(started, checkout),
      waitFor: this.#call.waitFor,
      check: this.#call.check,
    });
    if (isWriting) this.#watchChanges();
    return answer;
  }

  async #shapeForReading(regions: Regions): Promise<void> {
    if (this.#repository) regions.set(this.#repository.commonDir, { kind: "folder", access: "read" });
    Object.assign(this.#env, await this.#call.hide?.(regions));
  }

  async #shapeForWriting(regions: Regions): Promise<void> {
    const { visit, git, need, line, index, pass } = this.#call;
    if (!git) return;
    const { top, gitDir, commonDir } = git.repository;
    for (const [path, { access }] of regions) {
      const isGuarded = need === "checkout" && isWithin(path, top) && access === "read";
      // Another repository's folder stays read-only, since git would run on what a checkout put there.
      if (isWithin(path, commonDir) || (isGuarded && !(basename(path) === ".git" && kindAt(path) === "folder")))
        regions.delete(path);
    }
    if (need === "checkout") regions.set(top, { kind: "folder", access: "write" });
    regions.set(commonDir, { kind: "folder", access: "write" });
    if (line.words[0] !== "lfs") regions.set(join(commonDir, "hooks"), { kind: "folder", access: "read" });
    if (!configures(line.words)) regions.set(join(commonDir, "config"), { kind: "file", access: "read" });
    // The caller could change an index of its own, to make an untracked secret pass for a committed one.
    const trusted = isWithin(index, gitDir) ? index : join(gitDir, "index");
    if (!git.repository.bare) await showTracked(git, trusted, regions, visit.folder);
    for (const submodule of submodulesHiding(git, regions))
      await showTracked(submodule, join(submodule.repository.gitDir, "index"), regions, visit.folder);
    // A submodule goes with the file that points to its repository. The repository itself stays in `modules`.
    for (const { action_type, value } of line.words[0] === "rm" ? pass.effects : []) {
      const pointer = join(value, ".git");
      if (action_type === "fs.delete" && kindAt(pointer) === "file" && this.#isOwn(repositoryFrom(value)))
        regions.delete(pointer);
    }
    // git removes or moves a worktree only if it finds nothing changed there.
    for (const worktree of /^worktree (?:remove|move) /.test(line.words.join(" ")) ? this.#worktreesOf(git) : []) {
      const { top, gitDir } = worktree.repository;
      if (!pass.effects.some((effect) => isChange(effect) && effect.value === top)) continue;
      await showTracked(worktree, join(gitDir, "index"), regions);
      // No mount can be deleted.
      for (const [path, { access }] of regions) if (access === "read" && isWithin(path, top)) regions.delete(path);
    }
  }

  #worktreesOf({ git, repository, places }: GitAsker): GitAsker[] {
    const folder = join(repository.commonDir, "worktrees");
    return realDisk.list(folder).flatMap(({ name }) => {
      const dotGit = realDisk.text(join(folder, name, "gitdir"))?.trim();
      const found = dotGit ? repositoryFrom(dirname(resolve(folder, name, dotGit))) : undefined;
      return found?.gitDir === join(folder, name) ? new GitAsker(git, found, places) : [];
    });
  }

  /** The person's files that git reads, where the sandbox hides them. */
  #lent(regions: Regions): Mount[] {
    const { settings, visit } = this.#call;
    const keys = [
      "commit.template",
      "http.sslcainfo",
      "gpg.ssh.allowedsignersfile",
      "init.templatedir",
      "core.hookspath",
    ];
    const paths = keys.flatMap((key) => settings.path(key) ?? []);
    return paths
      .filter((path) => regions.accessTo(path) === "none" && !visit.isProjects(path))
      .flatMap((path) => lend(path));
  }

  /** What git changes among guarded files is the repository's, and not the calling command's. */
  #watchChanges(): void {
    const { visit, git, need, pass, line, index } = this.#call;
    const { checkouts, space, keeper } = visit.doors;
    const decided = pass.effects
      .filter((effect) => isChange(effect) && effect.kind === "path")
      .map(({ value }) => value);
    const made = async (paths: string[]) => [
      ...paths.filter((path) =>
        basename(path) === ".git" ? this.#isOwn(repositoryFrom(dirname(path))) : decided.includes(path),
      ),
      ...(
        await Promise.all(this.#checkoutsHolding(paths).map((each) => checkedOutAmong(each, paths, merges(line.words))))
      ).flat(),
    ];
    if (need === "checkout" || decided.length > 0) visit.afterwards.push(checkouts.begin({ index, made }));
    if (!git || !configures(line.words)) return;
    // git writes its configuration anew, and the mask goes with the old file.
    const config = join(git.repository.commonDir, "config");
    const before = stampOf(config);
    visit.afterwards.push(() => {
      const mask = stampOf(config) === before ? undefined : maskOfConfig(config);
      return mask !== undefined && space.coverInAll(config, keeper.holding(mask));
    });
  }

  /** A new worktree or submodule has an index of its own. */
  #checkoutsHolding(paths: string[]): GitAsker[] {
    const { visit } = this.#call;
    const found = paths.flatMap((path) => repositoryFrom(dirname(path)) ?? []).filter((each) => this.#isOwn(each));
    const distinct = new Map(found.map((each) => [each.top, each]));
    return [...distinct.values()].map((each) => new GitAsker(visit.program.file, each, visit.places));
  }

  /** A checkout or a hook may need the remote too: for large files, or in a partial clone. Then a fetch is decided. */
  async #reaches(address: Address): Promise<boolean> {
    const { visit, pass, line, settings } = this.#call;
    if (isDecided(pass.effects, address)) return true;
    const hosts = settings.remotes.map(({ url }) =>
      /^(?:[\w+]+:\/\/)?(?:[^@/]*@)?([^:/]+)[:/]/.exec(url)?.[1]?.toLowerCase(),
    );
    if (!hosts.some((host) => host === address.host || (host === "127.0.0.1" && address.host === "localhost")))
      return false;
    const fetch = { argv: ["git", "fetch", "--all"], cwd: line.cwd, variables: {}, isPart: true };
    this.#fetches ??= visit.decide(fetch, { waits: false }).catch(() => undefined);
    const effects = (await this.#fetches)?.effects ?? [];
    // LFS speaks HTTPS to the host of an ssh remote.
    return isDecided(effects, address) || (address.port === 443 && effects.some(({ host }) => host === address.host));
  }

  async #route(started: StartedProgram, checkout: Opening[]): Promise<KeeperAnswer> {
    const { visit, settings } = this.#call;
    const keyed = await this.#keys.route(started);
    if (keyed) return keyed;
    const variables = pick(started.changed, TO_INSIDE);
    const remote = this.#remotes.farSideOf(started);
    if (remote) return visit.runInside(remote.argv, "/", pick(variables, /^GIT_PROTOCOL$/), remote);
    if (this.#stays(started)) return STAY;

    const { cwd, argv } = started;
    const repository = this.#repository;
    const hooks = settings.path("core.hookspath");
    const named = argv.slice(1).map((word) => resolve(cwd, word));
    const folder = repository && new HookFolder(repository.gitDir, named, visit.folder);
    if (folder) this.#hookFolders.add(folder);
    // Files that git made for the program, such as the two sides of a merge.
    const given = named.filter((path) => dirname(path) === visit.temp && !/^[\da-f]{24}$/.test(basename(path)));
    return visit.runInside(argvOf(started), cwd, variables, {
      openings: checkout.map((opening) => ({
        ...opening,
        access: isWithin(visit.places.root, opening.path) ? "read" : opening.access,
      })),
      shape: (regions) => [
        ...(folder?.mounts() ?? []),
        ...given.flatMap((path) => lend(path)),
        ...(hooks && regions.accessTo(hooks) === "none" && !visit.isProjects(hooks) ? lend(hooks) : []),
      ],
      ended: () => folder && this.#hookFolders.delete(folder) && folder.takeBack(),
    });
  }

  /** git's own programs stay, unless they work on a repository whose configuration was written inside. */
  #stays(started: StartedProgram): boolean {
    const { visit, programs } = this.#call;
    const { file, argv, cwd, changed } = started;
    if (visit.isProjects(file)) return false;
    const isShell = isNamed(started, /^sh$/);
    const isOwnScript = ([, script = ""]: string[]) =>
      dirname(script) === programs && OWN_SCRIPTS.test(basename(script));
    // git's scripts evaluate what these print.
    if (isOwnScript(started.parentArgv) && isNamed(started, UTILITIES)) return true;
    const script = isShell && isOwnScript(argv);
    const isLfs =
      (isShell && argv[1] === "-c" && LFS_FILTER.test(argv[2] ?? "")) ||
      (basename(file) === "git-lfs" && isNamed(started, /^git-lfs$/));
    const isGit = (file === visit.program.file || dirname(file) === programs) && isNamed(started, /^git(?:-|$)/);
    if (!script && !isLfs && !isGit) return false;
    if (
      /^(?:git-)?(?:upload|receive)-(?:pack|archive)$/.test(basename(argv[0] ?? "")) ||
      /^(?:upload|receive)-/.test(argv[1] ?? "")
    )
      return false;
    const gitDir = started.env.GIT_DIR;
    const isSame = gitDir !== undefined && !("GIT_DIR" in changed);
    const repository = isSame ? undefined : repositoryFrom(cwd, gitDir);
    return !repository || !this.#repository || this.#isOwn(repository);
  }

  #isOwn(repository: Repository | undefined): boolean {
    const made = this.#call.pass.effects.filter(({ action_type }) => action_type === "fs.create");
    const own = this.#repository ? [this.#repository.commonDir] : made.map(({ value }) => join(value, ".git"));
    return repository !== undefined && own.some((folder) => isWithin(repository.commonDir, folder));
  }
}
