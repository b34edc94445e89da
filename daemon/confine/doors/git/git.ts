// Answers git's stand-in. A call on the workspace's own repository is decided, and then runs inside if it only reads,
// or else at the door. A call on any other repository just runs inside.
import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { RiskSignal } from "../../../../proto/policy.ts";
import { attempt, realDisk } from "../../../base/disk.ts";
import { isTrue } from "../../../base/git-config.ts";
import { canonicalPath } from "../../../base/paths.ts";
import { Recent } from "../../../base/recent.ts";
import { printable } from "../../../base/text.ts";
import type { Repository } from "../../../classify/git/repository.ts";
import { isWithin } from "../../../engine/action.ts";
import { isLess } from "../../access.ts";
import type { Mount, Regions } from "../../mounts.ts";
import { kindAt } from "../../scan.ts";
import type { Environment } from "../../toolchains.ts";
import type { SandboxView } from "../../view.ts";
import { DoorRefusal, type KeeperAnswer, pick, runHere, runOutside } from "../answers.ts";
import { copyOf } from "../files.ts";
import type { DoorKeeper } from "../keeper.ts";
import type { DoorCall } from "../terms.ts";
import type { Visit } from "../visit.ts";
import {
  commitsIndex,
  commitsWorkingFiles,
  type GitLine,
  gitNeedOf,
  looksAtFiles,
  merges,
  parseGitLine,
  settingsIn,
  showsChanges,
  showsContent,
  writesIndex,
} from "./arguments.ts";
import { GitAsker } from "./ask.ts";
import { type GitCall, GitDoor } from "./door.ts";
import { missingGuarded, stagedUnseen } from "./guarded.ts";
import { SecretObjects } from "./history.ts";
import { GitFiles } from "./reading.ts";
import { belongsToWorkspace, repositoryFrom, workspaceRepository } from "./repository.ts";
import { GitSettings, isHarmlessSetting, maskOfConfig } from "./settings.ts";
import { sparingPolicy } from "./stash.ts";
import { IndexTurns } from "./turns.ts";

/** The variables from inside that the gate is shown. */
const DECIDED_VARIABLES = /^GIT_(?:(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL|DATE)|OPTIONAL_LOCKS|MERGE_AUTOEDIT)$/;
const MAX_ALIAS_DEPTH = 8;
/** They add objects or refresh the index, and change nothing that anyone sees. */
const UPKEEP =
  /^(?:write-tree|update-index(?: (?:-q|--(?:refresh|really-refresh|again|ignore-submodules|unmerged)))+|lfs post-(?:checkout|commit|merge)(?: \w+)*)$/;

export class GitDoors {
  readonly #files: GitFiles;
  readonly #turns = new IndexTurns();
  readonly #installations = new Map<string, Promise<{ programs: string; commands: string[] }>>();
  readonly #histories = new Recent<SecretObjects>(8);
  /** For each open door: what its hooks' own calls depend on. */
  readonly #open = new WeakMap<Visit, { door: GitDoor; stashes: number }>();

  constructor(keeper: DoorKeeper) {
    this.#files = new GitFiles(keeper);
  }

  /** The workspace's repository is readable even where it lies outside, and its configuration loses its tokens. */
  shape(regions: Regions, { profile }: SandboxView): Mount[] {
    const { root } = profile.places;
    const repository = workspaceRepository(profile.places);
    if (!repository) return [];
    const { top, commonDir } = repository;
    for (const path of [commonDir, join(top, ".git")]) {
      const kind = kindAt(path) === "folder" ? "folder" : "file";
      if (!isWithin(path, root) && profile.below(path).ceiling !== "none") regions.set(path, { kind, access: "read" });
    }
    const config = join(commonDir, "config");
    const mask = regions.accessTo(config) === "read" ? maskOfConfig(config) : undefined;
    return mask === undefined ? [] : [{ kind: "text", path: config, value: mask }];
  }

  async answer(visit: Visit): Promise<KeeperAnswer> {
    const { standIn, program, caller } = visit;
    const line = parseGitLine(standIn.args, standIn.cwd);
    const cwd = attempt(() => canonicalPath(line.cwd));
    const isClone = line.words[0] === "clone";
    const repository = cwd === undefined || isClone ? undefined : this.#repositoryOf(visit, line, cwd);
    const hasDoor = repository !== undefined || (isClone && (await this.#clonesAtDoor(visit, line)));
    if (cwd === undefined || kindAt(cwd) !== "folder" || !hasDoor)
      return runHere([program.inside, "git", ...standIn.args]);
    line.cwd = !repository || isWithin(cwd, repository.top) ? cwd : repository.top;

    const [settings, { programs, commands }] = await Promise.all([
      GitSettings.read(visit, repository),
      this.#installationOf(program.file),
    ]);
    line.words = withoutAliases(line.words, settings, commands);
    const git = repository && new GitAsker(program.file, repository, visit.places);
    if (git) line.words = await sparingPolicy(line.words, git);
    line.globals = withoutOverridden(line.globals);
    if (setsWhatIsSet(line, settings)) return runHere(["/bin/sh", "sh", "-c", ":"]);
    const need = gitNeedOf(line.words);
    const isReading = need === "nothing" || need === "keyring";
    const index = repository ? this.#indexOf(visit, line, repository) : "";
    const variables = pick(standIn.env, DECIDED_VARIABLES);
    // A hook keeps its patch where only it can see it.
    const patch = visit.outer && !isReading && line.words[0] === "apply" ? line.words.at(-1) : undefined;
    if (patch !== undefined && !patch.startsWith("-"))
      line.words.splice(-1, 1, await copyOf(visit, patch, line.cwd, 0));
    const argv = ["git", ...line.globals, ...line.words];
    const pass = await visit.decide({
      argv,
      cwd: line.cwd,
      top: repository?.top,
      variables,
      isBounded: isReading,
      ...this.#termsOf(visit, line, repository),
    });
    if (line.words[0] === "config" && !isReading && line.words.some((word) => /^--(?:global|system)$/.test(word)))
      return runOutside([program.file, "git", ...line.words], "/", visit.hostEnv);

    const configHome = visit.hostEnv.XDG_CONFIG_HOME ?? join(visit.places.home, ".config");
    const call: GitCall = {
      visit,
      line,
      need,
      git,
      index,
      settings,
      pass: this.#isLfsPush(visit, line) ? (this.#outerOf(visit)?.door.pass ?? pass) : pass,
      variables: { ...variables, ...(standIn.env.GIT_INDEX_FILE !== undefined && { GIT_INDEX_FILE: index }) },
      programs,
      namedFiles: this.#files.namedFiles(settings, configHome, (path) => visit.isProjects(path)),
    };
    if (git && isReading) {
      call.hide = (regions) => this.#hidingVariables(call, git, regions);
      const needed = looksAtFiles(line.words)
        ? [git.repository.commonDir, git.repository.top]
        : [git.repository.commonDir];
      const isVisible = [...needed, line.cwd].every((path) => caller.regions.accessTo(path) !== "none");
      if (need === "nothing" && isVisible) return this.#readInside(call, git);
    } else if (git) await this.#beforeWriting(call, git);

    const door = new GitDoor(call);
    this.#open.set(visit, { door, stashes: repository ? stashesIn(repository) : 0 });
    visit.afterwards.push(() => this.#outerOf(visit)?.door.refreshHooks());
    return door.open();
  }

  #repositoryOf({ standIn, caller, places, doors }: Visit, line: GitLine, cwd: string): Repository | undefined {
    const { GIT_DIR, GIT_WORK_TREE, GIT_COMMON_DIR, GIT_OBJECT_DIRECTORY } = standIn.env;
    const [gitDir, workTree] = [line.gitDir ?? GIT_DIR, line.workTree ?? GIT_WORK_TREE];
    const around = repositoryFrom(cwd);
    const named = gitDir === undefined ? around : repositoryFrom(cwd, gitDir);
    // git names a worktree's or submodule's own folder to its hooks.
    const repository = around && around.gitDir === named?.gitDir ? around : named;
    if (!repository || GIT_COMMON_DIR !== undefined || GIT_OBJECT_DIRECTORY !== undefined) return undefined;
    if (workTree !== undefined && attempt(() => canonicalPath(resolve(cwd, workTree))) !== repository.top)
      return undefined;
    const { commonDir } = repository;
    const isWrittenInside =
      caller.regions.accessTo(commonDir) === "write" ||
      doors.space.patrol.repositories.list().some((own) => isWithin(commonDir, own));
    return !isWrittenInside && belongsToWorkspace(repository, places) ? repository : undefined;
  }

  /** Only a clone that the line itself names gets the person's keys. */
  async #clonesAtDoor({ command }: Visit, line: GitLine): Promise<boolean> {
    const call = { argv: ["git", ...line.globals, ...line.words], cwd: line.cwd, variables: {} };
    return (await command.terms.doors?.isOnLine(call)) === true;
  }

  /** A hook is given the index of the commit that is being made, and a script may keep one of its own. */
  #indexOf(visit: Visit, line: GitLine, { top, gitDir }: Repository): string {
    const named = visit.standIn.env.GIT_INDEX_FILE;
    if (named === undefined) return join(gitDir, "index");
    const index = canonicalPath(resolve(top, named));
    const isGits = dirname(index) === gitDir && /^index$/.test(basename(index));
    const isCommits = dirname(index) === gitDir && /^(?:next-)?index[\d-]*\.lock$/.test(basename(index)) && visit.outer;
    // An index of the caller's own can list anything, so it is not committed or checked out.
    const isScratch =
      /^(?:add|rm|apply|read-tree|write-tree|update-index)$/.test(line.words[0] ?? "") ||
      gitNeedOf(line.words) === "nothing";
    if (isGits || isCommits || (isScratch && visit.caller.regions.accessTo(index) === "write")) return index;
    // Reading made this copy, and started a program that calls git in turn.
    if (dirname(index) === this.#files.keeper.inside(this.#files.keeper.shared)) return join(gitDir, "index");
    throw new DoorRefusal(
      `git ${line.words[0]} did not run, because it cannot use the index that GIT_INDEX_FILE names.`,
    );
  }

  #outerOf({ outer }: Visit) {
    return outer && this.#open.get(outer);
  }

  /** What the door call that this one comes from means for its decision. */
  #termsOf(visit: Visit, line: GitLine, repository: Repository | undefined): Partial<DoorCall> {
    const text = line.words.join(" ");
    const isPlain = settingsIn(line).every(([key, value]) => isHarmlessSetting(key, value));
    if ((isPlain && UPKEEP.test(text)) || this.#isLfsPush(visit, line)) return { isBounded: true };
    // gh ties the branch that it has checked out or pushed to its pull request.
    if (
      visit.outer?.program.name === "gh" &&
      isPlain &&
      /^config branch\.\S+\.(?:remote|pushRemote|merge) [\w./-]+$/.test(text)
    )
      return { isBounded: true };
    const outer = this.#outerOf(visit);
    if (!outer || !repository) return {};
    // A hook manager puts unstaged changes away, and brings them back. A hook can write those files by itself anyway.
    const ownStashes = stashesIn(repository) - outer.stashes;
    const dropped = /^stash drop(?: (?:-q|--quiet|--))*(?: (?:(?:refs\/)?stash@\{)?(\d+)\}?)?$/.exec(text);
    const waived: RiskSignal[] = [];
    if (/^(?:checkout|restore) (?:.* )?-- /.test(text) || (ownStashes > 0 && /^reset --hard(?: HEAD)?$/.test(text)))
      waived.push("uncommitted_work");
    if (dropped && Number(dropped[1] ?? 0) < ownStashes) waived.push("uncommitted_work", "destructive_vcs");
    return { waived, isPart: true, ...(line.words[0] === "apply" && { copies: visit.temp }) };
  }

  /** LFS uploads from the pre-push hook, to the remote that the push was decided for. */
  #isLfsPush(visit: Visit, { words, globals }: GitLine): boolean {
    const isInPush = this.#outerOf(visit)?.door.line.words[0] === "push";
    return isInPush && globals.length === 0 && words[0] === "lfs" && words[1] === "pre-push";
  }

  async #readInside(call: GitCall, git: GitAsker): Promise<KeeperAnswer> {
    const { visit, line, settings, pass } = call;
    const { program, caller, standIn, hostEnv } = visit;
    // LFS keeps a copy of each large file that it compares, and cannot write its usual folder.
    const lfs =
      settings.value("filter.lfs.clean") && looksAtFiles(line.words)
        ? ["-c", `lfs.storage=${join(visit.places.home, ".cache/git-lfs")}`]
        : [];
    const keepsOwn = standIn.env.GIT_CONFIG_GLOBAL !== hostEnv.GIT_CONFIG_GLOBAL || standIn.env.HOME !== hostEnv.HOME;
    const variables = {
      ...(!keepsOwn && {
        GIT_CONFIG_GLOBAL: this.#files.keeper.holding(settings.personal({ withCredentials: false }) + call.namedFiles),
      }),
      ...(await this.#hidingVariables(call, git, caller.regions)),
    };
    const replacing = "GIT_REPLACE_REF_BASE" in variables ? ["-c", "core.useReplaceRefs=true"] : [];
    const args = ["-C", line.cwd, ...line.globals, ...lfs, ...replacing, ...line.words];
    const openings = pass.openings.filter(
      ({ path, access }) => isLess(caller.regions.accessTo(path), access) && !isWithin(path, git.repository.commonDir),
    );
    const indexes = looksAtFiles(line.words) ? await this.#files.submoduleIndexes(git, caller.regions) : [];
    if (openings.length + indexes.length > 0)
      return visit.runInside([program.inside, ...args], line.cwd, variables, { openings, shape: () => indexes });
    return runHere([program.inside, "git", ...args], variables);
  }

  async #hidingVariables({ visit, line, index }: GitCall, git: GitAsker, regions: Regions): Promise<Environment> {
    const secret = showsContent(line.words) ? await this.#historyOf(visit, git).secretObjects(namesRevision(line)) : [];
    // git replaces nothing when it lists every object.
    if (
      secret.length > 0 &&
      line.words.some((word) => word.startsWith("--batch-a")) &&
      !line.words.some((word) => word.startsWith("--batch-ch"))
    )
      throw new DoorRefusal(
        "git cat-file did not print every object, because this history holds secret files. Name the objects.",
      );
    const masks = this.#files.maskVariables(git.repository, secret);
    return { ...masks, ...(looksAtFiles(line.words) && (await this.#files.indexVariables(git, index, regions))) };
  }

  async #beforeWriting(call: GitCall, git: GitAsker): Promise<void> {
    const { visit, line, index } = call;
    const turn = { gitDir: git.repository.gitDir, isSole: commitsIndex(line.words) };
    // A merge may stash what is staged, and then put it back as its own.
    const mayStash = merges(line.words) && !line.words.some((word) => /^--(?:abort|quit|skip)$/.test(word));
    const { profile } = visit.command.terms;
    // Whatever confined code has planted must be gone before git can stage it or act on it.
    const settle = () => visit.doors.checkouts.settle();
    const checkStash = async (gathered: string) => {
      const [unseen] = await stagedUnseen(git, gathered, profile, settle);
      if (unseen === undefined) return;
      visit.afterwards.push(() => rmSync(gathered, { force: true }));
      throw new DoorRefusal(
        `git ${line.words[0]} stopped, because ${printable(unseen, 200)} appeared while it ran, and confined commands may not make that file. Nothing was stashed.`,
      );
    };
    const begin = async (staging: string, isChecked: boolean) => {
      if (writesIndex(line.words)) await this.#turns.take(turn);
      if (!isChecked) return settle();
      const [unseen] = await stagedUnseen(git, staging, profile, settle);
      if (unseen === undefined) return;
      throw new DoorRefusal(
        `git ${line.words[0]} stopped, because ${printable(unseen, 200)} is staged with a text that is not the project's own, and confined commands may not change that file. Unstage it, or ask the person to commit it.`,
      );
    };
    call.waitFor = ({ cwd, env }) => {
      this.#turns.giveUp(turn);
      // A commit of named files is made from an index of its own, which git names to its hooks.
      return () => begin(resolve(cwd, env.GIT_INDEX_FILE ?? index), turn.isSole);
    };
    visit.atLast.push(() => this.#turns.giveUp(turn));
    // A stash gathers the working files in an index of its own, after the checks here.
    call.check = ({ argv, cwd, env: { GIT_INDEX_FILE = "" } }) => {
      const gathers = /^(?:update-index|apply)$/.test(argv[1] ?? "") && /\/index\.stash\.\d+$/.test(GIT_INDEX_FILE);
      return gathers ? () => checkStash(resolve(cwd, GIT_INDEX_FILE)) : undefined;
    };
    await begin(index, turn.isSole || mayStash);
    const isSparse = isTrue(call.settings.value("core.sparsecheckout"));
    const [missing] = commitsWorkingFiles(line.words)
      ? await missingGuarded(git, index, profile, settle, isSparse)
      : [];
    if (missing !== undefined) {
      throw new DoorRefusal(
        `git commit did not run, because the guarded file ${printable(missing, 200)} is missing, and a confined command could put its own there. Stage your changes with \`git add\`, and commit with no paths and no -a.`,
      );
    }
    if (!showsChanges(line.words) || (await this.#historyOf(visit, git).secretObjects(true)).length === 0) return;
    throw new DoorRefusal(
      `git ${line.words[0]} did not run, because it would show changes, and this history holds secret files. Run it without that option.`,
    );
  }

  #historyOf({ command }: Visit, git: GitAsker): SecretObjects {
    const { profile, project } = command.terms;
    const key = `${git.repository.gitDir}\0${profile.policyKey}`;
    return this.#histories.get(key) ?? this.#histories.set(key, new SecretObjects(git, profile, project.dir));
  }

  #installationOf(git: string) {
    const ask = async (option: string) =>
      (await promisify(execFile)(git, [option], { cwd: "/", env: {} })).stdout.trim();
    const known =
      this.#installations.get(git) ??
      Promise.all([ask("--exec-path"), ask("--list-cmds=main")]).then(([programs, commands]) => ({
        programs: canonicalPath(programs),
        commands: commands.split("\n"),
      }));
    this.#installations.set(git, known);
    known.catch(() => this.#installations.delete(git));
    return known;
  }
}

/** The gate and git are given the same words, whatever becomes of the alias meanwhile. One that is a script runs inside. */
function withoutAliases(words: string[], settings: GitSettings, commands: string[], depth = 0): string[] {
  const [name = "", ...rest] = words;
  const alias = commands.includes(name) ? undefined : settings.value(`alias.${name.toLowerCase()}`);
  if (alias === undefined || /^[!-]|\\/.test(alias) || depth > MAX_ALIAS_DEPTH) return words;
  const expanded = alias.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const unquoted = expanded.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  return withoutAliases([...unquoted, ...rest], settings, commands, depth + 1);
}

/** A hook manager sets its folder at every install, and gives up if it cannot. */
function setsWhatIsSet({ words }: GitLine, { trusted }: GitSettings): boolean {
  const [name, key = "", value, ...rest] = words.filter((word) => word !== "--local");
  const known = trusted.filter((each) => each.scope === "local" && each.key === key.toLowerCase());
  return name === "config" && rest.length === 0 && known.length === 1 && known[0]?.value === value;
}

/** The door chooses the credential helper, and what is replaced. gh names its own helper in each call. */
function withoutOverridden(globals: string[]): string[] {
  const isHelper = (word = "") => /^credential\.(?:.+\.)?helper=/.test(word);
  return globals.filter(
    (word, at) => word !== "--no-replace-objects" && !isHelper(word) && !(word === "-c" && isHelper(globals[at + 1])),
  );
}

/** False only where it is certain that nothing but the last commit, the index and the working files is read. */
function namesRevision({ words: [name = "", ...args], cwd }: GitLine): boolean {
  const before = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const isCurrent = (word: string) =>
    word.startsWith("-") || word === "HEAD" || (/[./]/.test(word) && kindAt(resolve(cwd, word)) === "file");
  return !/^(?:diff|diff-files|diff-index|status)$/.test(name) || !before.every(isCurrent);
}

function stashesIn({ commonDir }: Repository): number {
  return (realDisk.text(join(commonDir, "logs/refs/stash")) ?? "").split("\n").length - 1;
}
