// Subcommands that change working files. They list the files where those can be known, and say what would be lost.
// Switching and merging list none: git refuses to overwrite unsaved work there.
import { basename, join } from "node:path";
import { type FileChange, isUnsaved, LOSSES_UNKNOWN, lossNote } from "../../../git/losses.ts";
import type { Args } from "../../../options.ts";
import { isKnown } from "../../../words.ts";
import { acceptName } from "../operands.ts";
import { noticeWrapped } from "../services.ts";
import { type Git, RECURSE, type Subcommands, splitAtDashes } from "./context.ts";
import { checkRevisions } from "./incoming.ts";
import { acceptNames, revealAll } from "./reading.ts";
import { resetsBranch } from "./refs.ts";

const EVERYTHING = [":/"];
const FROM_FILE = "--pathspec-from-file";

const isTracked = ({ state }: FileChange) => state !== "??";
const isConflict = ({ state }: FileChange) => /U|AA|DD/.test(state);

/** Git was asked before the line runs, so whatever an earlier command of it changes may be lost too. */
function noteLosses(git: Git, lost: FileChange[] | undefined): void {
  const { call, repository } = git;
  if (lost?.length && repository)
    call.signal(
      "uncommitted_work",
      lossNote(
        repository,
        lost.map(({ path }) => path),
      ),
    );
  else if (!lost) call.signal("uncommitted_work", LOSSES_UNKNOWN);
  else if (call.followsChanges)
    call.signal("uncommitted_work", "An earlier command may leave changes that git does not hold.");
}

/** Reports a return to the last commit: a new file is deleted, and any other is rewritten. */
function revert(git: Git, changes: FileChange[]): void {
  for (const { path, state } of changes) {
    if (state === "??" || state.startsWith("A")) git.call.delete(path);
    else git.call.write(path);
  }
}

async function discardEverything(git: Git, args: Args): Promise<void> {
  discard(git, await git.changes(EVERYTHING));
  if (git.recurses(args)) await resetSubmodules(git, EVERYTHING);
}

async function resetSubmodules(git: Git, pathspecs: string[]): Promise<void> {
  const changes = await git.submoduleChanges(pathspecs);
  if (changes?.length !== 0) discard(git, changes);
}

/** A submodule's folder goes whole, with its untracked files. */
async function removeSubmodules(git: Git, pathspecs: string[]): Promise<void> {
  const changes = await git.submoduleChanges(pathspecs);
  if (changes?.length !== 0) noteLosses(git, changes);
}

function discard(git: Git, all: FileChange[] | undefined): void {
  const changes = all?.filter(isTracked);
  revert(git, changes ?? []);
  noteLosses(
    git,
    changes?.filter(({ state }) => /[^ D]/.test(state)),
  );
}

interface Restoring {
  /** The commit that the files come from, rather than the index. */
  source?: string;
  /** The index is overwritten too. */
  staged?: boolean;
  /** One side of a conflict is taken, and git holds both. */
  side?: boolean;
}

async function restore(git: Git, args: Args, pathspecs: string[], { source, staged, side }: Restoring): Promise<void> {
  const { call } = git;
  const named = pathspecs.filter((path) => call.kindOf(path) === "file");
  const changes = (await git.changes(pathspecs))?.filter((change) => source !== undefined || isTracked(change));
  const overwritten = changes?.filter(({ state }) => source !== undefined || state[1] !== " ");
  const files = new Set([
    ...named.map((path) => call.resolve(path) ?? path),
    ...(overwritten ?? []).filter(isTracked).map(({ path }) => path),
  ]);
  let incoming: string[] = [];
  if (source !== undefined && named.length < pathspecs.length) {
    const options = ["--cached", "--name-only", "-z", "--ignore-submodules=all", "--end-of-options"];
    const differing = await git.files(["diff-index", ...options, source, "--", ...pathspecs]);
    if (!differing) call.unknown("git could not say which files it would change");
    incoming = differing ?? [];
  }
  for (const path of incoming) files.add(path);
  for (const path of files) call.write(path);
  const isLost = (change: FileChange) =>
    files.has(change.path) &&
    !(side && isConflict(change)) &&
    (isUnsaved(change) || (staged === true && /^[MAT]/.test(change.state)));
  noteLosses(git, overwritten?.filter(isLost));
  if (git.recurses(args)) await resetSubmodules(git, pathspecs);
}

async function describeCheckout(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const { before, paths } = splitAtDashes(args);
  const side = args.has("--ours", "--theirs", "--merge", "--conflict");
  const [first, ...rest] = before;
  if (first !== undefined) acceptName(call, first);
  if (paths.length > 0) return restore(git, args, paths, { source: first, staged: true, side });
  if (args.has("-b", "-B", "--orphan", "--detach", "--track")) return describeSwitch(git, args);
  if (first === undefined) return args.has("--patch") ? discardEverything(git, args) : describeSwitch(git, args);
  // Git takes a lone word for a branch before a path. Taking it for a path first errs towards more effects.
  const isPath =
    isKnown(first) && (/^:|[*?[]/.test(first) || call.kindOf(first) || (await git.changes([first]))?.length);
  if (isPath) await restore(git, args, before, { side });
  else if (rest.length > 0) await restore(git, args, rest, { source: first, staged: true, side });
  if (rest.length === 0 && !first.startsWith(".")) await describeSwitch(git, args);
}

async function describeSwitch(git: Git, args: Args): Promise<void> {
  acceptNames(git, args);
  const replaced = args.value("-B", "--force-create");
  if (replaced !== undefined) await resetsBranch(git, replaced);
  if (args.has("--force")) await discardEverything(git, args);
  if (args.operands.length > 0) await checkRevisions(git, args.operands.slice(0, 1), "tree");
}

async function describeReset(git: Git, args: Args): Promise<void> {
  acceptNames(git, args);
  const [target = "HEAD"] = args.operands;
  if (args.has("--hard", "--merge", "--keep") && !/^(HEAD|@)$/.test(target))
    git.destroys("It drops commits from the branch.");
  if (args.has("--hard", "--merge")) await discardEverything(git, args);
  // Even a soft reset brings the files, as soon as the changes that it leaves are stashed or discarded.
  if (args.dashes !== 0 && !git.call.kindOf(target)) await checkRevisions(git, [target], "tree");
}

async function describeClean(git: Git, args: Args): Promise<void> {
  if (args.last("--dry-run", "--no-dry-run") === "--dry-run") return;
  const pathspecs = args.operands.length > 0 ? args.operands : ["."];
  const standard = args.has("-x") ? [] : args.has("-X") ? ["--ignored", "--exclude-standard"] : ["--exclude-standard"];
  const patterns = args.values("--exclude").map((pattern) => `--exclude=${pattern}`);
  // Whole folders are quicker to list, but only with -x does git remove all that is in them.
  const folders = args.has("-x") ? ["--directory"] : [];
  const doomed = await git.listed(["--others", ...folders, ...standard, ...patterns], pathspecs);
  if (!doomed) git.call.unknown("git could not say which files it would delete");
  for (const path of doomed ?? []) git.call.delete(path, path.endsWith("/") ? {} : undefined);
  const ignoredOnly = args.has("-X") && patterns.length === 0;
  if (!ignoredOnly)
    noteLosses(
      git,
      (await git.changes(pathspecs))?.filter((change) => !isTracked(change)),
    );
}

async function describeRemove(git: Git, args: Args): Promise<void> {
  if (args.last("--cached", "--no-cached") === "--cached" || args.last("--dry-run", "--no-dry-run") === "--dry-run")
    return;
  const tracked = await git.listed([], args.operands);
  if (!tracked) git.call.unknown("git could not say which files it would delete");
  const named = args.operands.filter((path) => git.call.kindOf(path) !== "folder" && !/^:|[*?[]/.test(path));
  for (const path of new Set([...(tracked ?? []), ...named.map((each) => git.call.resolve(each) ?? each)]))
    git.call.delete(path);
  if (!args.has("--force")) return;
  noteLosses(git, (await git.changes(args.operands))?.filter(isTracked));
  await removeSubmodules(git, args.operands);
}

async function describeSubmodule(git: Git, args: Args): Promise<void> {
  const [verb, ...named] = args.operands;
  const pathspecs = named.length > 0 ? named : EVERYTHING;
  if (args.operands.includes("foreach")) {
    git.call.unknown("it runs a command of its own");
    noticeWrapped(git.call);
    if (/\b(reset|checkout|switch|restore|clean|rm)\b/.test(git.call.words.join(" ")))
      await removeSubmodules(git, EVERYTHING);
  } else if (args.has("--force") && verb === "update") await resetSubmodules(git, pathspecs);
  else if (args.has("--force") && verb === "deinit") await removeSubmodules(git, pathspecs);
}

async function describeMove(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const target = args.operands.at(-1) ?? ".";
  const targets: string[] = [];
  for (const source of args.operands.slice(0, -1)) {
    const name = call.kindOf(target) === "folder" || target.endsWith("/") ? join(target, basename(source)) : target;
    call.move(source, name);
    targets.push(name);
  }
  if (args.has("--force")) noteLosses(git, (await git.changes(targets))?.filter(isUnsaved));
}

async function describeStash(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const [verb = "push", ...rest] = args.dashes === 0 ? ["push", ...args.operands] : args.operands;
  const stashNamed = (word = "stash") => (/^\d+$/.test(word) ? `stash@{${word}}` : word);
  if (verb === "drop" || verb === "clear") {
    git.destroys("It discards stashed changes.");
    call.signal("uncommitted_work");
  } else if (verb === "pop" || verb === "apply") {
    const stash = stashNamed(rest[0]);
    const listing = ["diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", "--end-of-options"];
    const [tracked, untracked] = await Promise.all([
      git.files([...listing, `${stash}^`, stash]),
      git.files([...listing, `${stash}^3`]),
    ]);
    for (const path of [...(tracked ?? []), ...(untracked ?? [])]) call.write(path);
  } else if (verb === "show") await revealAll(git, rest);
  else if (verb === "branch") await checkRevisions(git, [stashNamed(rest[1]), `${stashNamed(rest[1])}^3`], "tree");
  else if (!/^(list|create|store)$/.test(verb)) {
    await stashAway(git, args, verb === "save" ? [] : verb === "push" ? rest : args.operands);
  }
}

async function stashAway(git: Git, args: Args, named: string[]): Promise<void> {
  const pathspecs = named.length > 0 ? named : EVERYTHING;
  if (args.has("--include-untracked")) git.dependsOnIgnores();
  const changes = await git.changes(pathspecs);
  const ignored = args.has("--all") ? await git.listed(["--others", "--ignored", "--exclude-standard"], pathspecs) : [];
  if (git.repository && !(changes && ignored)) git.call.unknown("git could not say which files it would change");
  revert(
    git,
    (changes ?? []).filter((change) => isTracked(change) || args.has("--include-untracked", "--all")),
  );
  for (const path of ignored ?? []) git.call.delete(path);
}

export const WORKTREE: Subcommands = {
  checkout: {
    flags: "-f|--force -p|--patch -m|--merge -2|--ours -3|--theirs -d|--detach",
    optional: `--conflict -t|--track ${RECURSE}`,
    values: "-b --orphan",
    settings: "-B",
    refused: FROM_FILE,
    describe: describeCheckout,
  },
  switch: {
    flags: "-f|--force|--discard-changes",
    optional: RECURSE,
    values: "-c|--create --orphan",
    settings: "-C|--force-create",
    describe: describeSwitch,
  },
  restore: {
    flags: "-S|--staged -W|--worktree -m|--merge --ours --theirs --no-staged",
    optional: RECURSE,
    settings: "-s|--source",
    refused: FROM_FILE,
    describe(git, args) {
      const staged = args.last("--staged", "--no-staged") === "--staged";
      if (staged && !args.has("--worktree")) return undefined;
      const source = args.value("--source") ?? (staged ? "HEAD" : undefined);
      return restore(git, args, args.operands, { source, staged, side: args.has("--ours", "--theirs", "--merge") });
    },
  },
  reset: {
    flags: "--hard --merge --keep --mixed --soft",
    optional: RECURSE,
    refused: FROM_FILE,
    describe: describeReset,
  },
  clean: { flags: "-n|--dry-run --no-dry-run -xXdf", settings: "-e|--exclude", describe: describeClean },
  rm: {
    flags: "-f|--force -n|--dry-run --no-dry-run --cached --no-cached",
    refused: FROM_FILE,
    describe: describeRemove,
  },
  submodule: {
    flags: "-f|--force",
    values: "-b|--branch --depth -j|--jobs --reference --name",
    describe: describeSubmodule,
  },
  mv: { flags: "-f|--force", describe: describeMove },
  stash: {
    flags: "-u|--include-untracked -a|--all -p|--patch --index",
    values: "-m|--message",
    refused: FROM_FILE,
    describe: describeStash,
  },
  "read-tree checkout-index": {
    flags: "-u -f|--force",
    optional: RECURSE,
    refused: "--prefix --index-output",
    describe: (git, args) => (args.has("-u", "-f") ? discardEverything(git, args) : undefined),
  },
};
