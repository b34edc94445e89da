// Subcommands that commit, merge and move refs. They report no change of files.
import { basename, join } from "node:path";
import { unsavedAmong } from "../../../git/losses.ts";
import { repositoryAt } from "../../../git/repository.ts";
import { submodulesOf } from "../../../git/submodules.ts";
import type { Args } from "../../../options.ts";
import { NAME } from "../../../words.ts";
import { noticeWrapped } from "../services.ts";
import type { Git, Subcommand, Subcommands } from "./context.ts";
import { checkCommits, checkRevisions } from "./incoming.ts";
import { acceptNames } from "./reading.ts";

const STRATEGIES = /^(ort|recursive|resolve|octopus|ours|subtree)$/;

/** Creating a branch by force loses commits only if a branch of that name exists. */
export async function resetsBranch(git: Git, name: string): Promise<void> {
  const found = await git.files(["for-each-ref", "--format=%00", `refs/heads/${name}`]);
  if (found?.length !== 0) git.destroys("It moves an existing branch away from its commits.");
}

async function describeBranch(git: Git, args: Args): Promise<void> {
  acceptNames(git, args);
  if (args.has("--show-current")) git.call.prints(`${NAME}\n`);
  // A remote's HEAD says which branch is its default.
  if (args.has("--delete", "-D") && args.operands.some((name) => name.endsWith("/HEAD"))) git.configure();
  if (args.has("-D") || (args.has("--delete") && args.has("--force")))
    git.destroys("It deletes a branch, merged or not.");
  else if (args.has("-M", "-C", "--force")) {
    await resetsBranch(git, args.operands.at(args.has("-M", "-C", "--move", "--copy") ? -1 : 0) ?? "");
  }
}

async function hasUnsaved({ call, reader }: Git, worktree: string): Promise<boolean> {
  const repository = repositoryAt(worktree, call.disk);
  const submodules = repository ? await submodulesOf(reader, call.disk, repository) : [];
  if (!submodules) return true;
  return (await unsavedAmong(reader, call.disk, [worktree, ...submodules.map(({ top }) => top)])).length > 0;
}

async function describeWorktree(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const [verb, path, target] = args.operands;
  if (path === undefined) return;
  if (verb === "add") {
    acceptNames(git, args);
    call.mkdir(path);
    if (args.has("-B")) await resetsBranch(git, args.value("-B") ?? "");
    if (target !== undefined || !args.has("-b", "-B")) await checkRevisions(git, [target ?? basename(path)], "tree");
  } else if (verb === "remove" || verb === "move") {
    // Its copies of tracked files stay in git, so only the folder itself is listed.
    const folder = call.resolve(path);
    if (folder === undefined) return;
    if (!call.kindOf(path) && !/[/.]/.test(path)) call.unknown("which worktree it names is decided at run time");
    call.effect({ kind: "path", value: folder, confidence: "exact", action_type: "fs.delete" });
    if (target !== undefined) call.mkdir(target);
    if (args.has("--force") && (call.followsChanges || (await hasUnsaved(git, folder)))) {
      call.signal("uncommitted_work", "It removes the worktree with the changes in it.");
    }
  }
}

const MERGE_OPTIONS: Subcommand = {
  flags: "--continue|--abort|--skip|--quit|--edit-todo|--show-current-patch",
  optional: "-S|--gpg-sign",
  values: "-X|--strategy-option --onto --cleanup",
  settings: "--strategy",
};

const PICK_OPTIONS: Subcommand = { values: `${MERGE_OPTIONS.values} -m|--mainline` };

/** `checkIncoming` is not asked when the command only goes on with, or ends, one that has begun. */
function merging(options: Subcommand, checkIncoming: (git: Git, args: Args) => Promise<void>): Subcommand {
  return {
    ...MERGE_OPTIONS,
    ...options,
    describe(git, args) {
      acceptNames(git, args);
      checkStrategy(git, args);
      return args.has("--continue") ? undefined : checkIncoming(git, args);
    },
  };
}

/** A rebase checks out its new base, and before that the branch that it is given. */
function checkRebase(git: Git, args: Args): Promise<void> {
  const bases = args.values("--onto").map((onto) => onto.replace(/\.\.\..*/, "") || "HEAD");
  return checkRevisions(git, [...bases, ...args.operands], "tree");
}

/** Git runs `git-merge-NAME` for a strategy that it does not have. */
export function checkStrategy(git: Git, args: Args): void {
  if (!args.values("--strategy").every((name) => STRATEGIES.test(name)))
    git.call.unknown("its merge strategy is a program");
}

const destroying = (note: string): Subcommand => ({ describe: (git) => git.destroys(note) });

export const REFS: Subcommands = {
  commit: {
    flags: "--amend --all --allow-empty --patch",
    optional: "-S|--gpg-sign -u|--untracked-files",
    values: "-m|--message -C|--reuse-message -c|--reedit-message --author --date --fixup --squash --trailer --cleanup",
    reads: "-F|--file -t|--template --pathspec-from-file",
  },
  branch: {
    flags: "-d|--delete -f|--force -m|--move -c|--copy -DMC --show-current --merged --contains --color",
    values: "-u|--set-upstream-to --sort --format --points-at",
    describe: describeBranch,
  },
  tag: {
    flags: "-d|--delete -f|--force",
    optional: "-n",
    values: "-m|--message -u|--local-user --sort --format --points-at",
    reads: "-F|--file",
    describe(git, args) {
      acceptNames(git, args);
      if (args.has("--delete", "--force")) git.destroys("It deletes or moves a tag.");
    },
  },
  notes: { values: "-m|--message", reads: "-F|--file" },
  merge: merging(
    { values: `${MERGE_OPTIONS.values} -m|--message --into-name`, settings: "-s|--strategy", reads: "-F|--file" },
    (git, args) => checkRevisions(git, args.operands, "merge"),
  ),
  "cherry-pick": merging(PICK_OPTIONS, (git, args) => checkCommits(git, args.operands, false)),
  revert: merging(PICK_OPTIONS, (git, args) => checkCommits(git, args.operands, true)),
  rebase: merging(
    { flags: `${MERGE_OPTIONS.flags} --empty`, settings: "-s|--strategy", refused: "-x|--exec" },
    checkRebase,
  ),
  worktree: { flags: "-f|--force", values: "-b --reason", settings: "-B", describe: describeWorktree },
  init: {
    flags: "--bare",
    values: "-b|--initial-branch --object-format --ref-format",
    refused: "--template --separate-git-dir",
    describe({ call }, { operands: [folder = "."] }) {
      if (!call.kindOf(join(folder, ".git"))) call.mkdir(join(folder, ".git"));
    },
  },
  "symbolic-ref": {
    flags: "-d|--delete",
    values: "-m",
    describe(git, args) {
      if (args.has("--delete") || args.operands.length > 1) git.destroys("It rewrites a ref by hand.");
      else git.call.prints(`${NAME}\n`);
    },
  },
  gc: {
    optional: "--prune",
    describe: (git, args) =>
      args.has("--prune") ? git.destroys("It removes commits that no branch holds.") : undefined,
  },
  prune: destroying("It removes commits that no branch holds."),
  "update-ref replace fast-import": destroying("It rewrites refs by hand."),
  "filter-branch filter-repo": {
    describe(git) {
      git.destroys("It rewrites history.");
      git.call.unknown("its filters are code");
      noticeWrapped(git.call);
    },
  },
};
