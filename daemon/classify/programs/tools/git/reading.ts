// Subcommands that look at a repository. They list no path effect, but deny rules see the files they would show.
import { isAbsolute, resolve } from "node:path";
import { isWithin } from "../../../../engine/action.ts";
import { fieldsOf } from "../../../git/reader.ts";
import { allKnown } from "../../../git/submodules.ts";
import type { Args } from "../../../options.ts";
import { isKnown, NAME, NUMBER } from "../../../words.ts";
import { acceptName, mayRead } from "../operands.ts";
import { type Git, RECURSE, type Subcommand, type Subcommands, splitAtDashes } from "./context.ts";

const HISTORY: Subcommand = {
  flags: "-p|-u|--patch -s|--no-patch --no-index --stat --name-only --name-status --numstat --shortstat --quiet --text",
  optional: "-U -M -C -B --format --pretty --decorate --color --abbrev --word-diff --unified --relative",
  values: `-n|--max-count -S -G -I --skip --grep --author --committer --since --until --after --before --date
    --diff-filter --glob --exclude`,
  settings: "-L",
  reads: "-O",
  numeric: true,
  // Unlike the rest of git, these take no abbreviations.
  abbreviated: false,
};

const CONTENT_OPTION =
  /^-([pcUSGW]$|-(cc|dd|patch|unified|binary|word-diff|color-words|diff-merges|remerge|function-))/;
const SUMMARIES = ["--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--quiet"];

const isPattern = ({ call }: Git, word: string) => /^:|[*?[\\]/.test(word) && !call.kindOf(word);

/** The path in `revision:path`. */
const storedIn = (word: string) => /^(?::\d)?[^:]*:(?![/(!^])(.*)$/s.exec(word)?.[1];

/** Revisions, paths, and `revision:path`, whose content may be shown. They need not be on disk. */
export function revealAll(git: Git, words: string[]): Promise<void> | undefined {
  const { call, repository } = git;
  const patterns: string[] = [];
  for (const word of words.filter((each) => !/^:(!|\^|\(exclude)/.test(each))) {
    const stored = storedIn(word);
    acceptName(call, word);
    if (stored !== undefined) {
      if (!isKnown(stored)) call.unknown("the file it shows is decided at run time");
      mayRead(call, resolve(/^\.\.?\//.test(stored) ? call.cwd : (repository?.top ?? call.cwd), stored));
    } else if (isPattern(git, word)) {
      patterns.push(word);
      // A pattern also finds files that only history has, such as `*.env`.
      mayRead(call, resolve(call.cwd, word.replace(/^:(\(.*?\)|\/)/, "").replace(/[*\\]/g, "")), true);
    } else if (isKnown(word)) mayRead(call, call.resolve(word) ?? resolve(call.cwd, word));
  }
  if (patterns.length === 0) return undefined;
  return git.listed([], patterns).then((paths = []) => {
    for (const path of paths) mayRead(call, path, true);
  });
}

/** Before `--`, a word that is neither on disk nor a pattern can only be a revision. */
function withoutRevisions(git: Git, args: Args): string[] {
  const { before, paths } = splitAtDashes(args);
  return [...before.filter((word) => /[:*?[\\]|^\./.test(word) || git.call.kindOf(word)), ...paths];
}

export function acceptNames(git: Git, args: Args): void {
  for (const word of args.operands) acceptName(git.call, word);
}

function showsContent(args: Args): boolean {
  return args.options.some(({ names }) => CONTENT_OPTION.test(names[0] ?? ""));
}

function describeShow(git: Git, args: Args): Promise<void> | undefined {
  acceptNames(git, args);
  const summarizes = args.has(...SUMMARIES) && !showsContent(args);
  return revealAll(git, summarizes ? args.operands.filter((word) => word.includes(":")) : withoutRevisions(git, args));
}

function describeLog(git: Git, args: Args): Promise<void> | undefined {
  acceptNames(git, args);
  const format = args.value("--format", "--pretty") ?? "";
  const isOne = args.value("-#", "-n") === "1" && hasOnly(args, /^(-#|-n|--format|--pretty|--grep)$/);
  if (isOne && /^(t?format:)?%[hH]$/.test(format)) git.call.prints(`${NAME}\n`);
  const ranges = args.values("-L").map((range) => range.slice(range.lastIndexOf(":") + 1));
  return revealAll(git, showsContent(args) ? [...ranges, ...withoutRevisions(git, args)] : ranges);
}

/** Given a path outside the working tree, `git diff` compares any two files or folders on disk. */
function describeDiff(git: Git, args: Args): Promise<void> | undefined {
  const { call, repository } = git;
  const isOutside = (word: string) =>
    (isAbsolute(word) || word.includes("../") || word === "..") &&
    !isWithin(call.resolve(word) ?? "", repository?.top ?? "\0");
  const comparesDisk = args.has("--no-index") || !repository || args.operands.some(isOutside);
  if (!comparesDisk) return describeShow(git, args) ?? printsChanged(git, args);
  for (const path of args.operands) if (path !== "-" && (call.followsChanges || call.kindOf(path))) call.read(path, {});
  return undefined;
}

/** Whether only these options were given. */
function hasOnly(args: Args, names: RegExp): boolean {
  return args.options.every((option) => names.test(option.names[0] ?? ""));
}

function printsChanged(git: Git, args: Args): Promise<void> | undefined {
  if (!args.has("--name-only") || !hasOnly(args, /^(--name-only|--cached|--staged|--diff-filter|-z)$/))
    return undefined;
  const { before, paths } = splitAtDashes(args);
  // Refreshing would write the index, and a submodule's files are judged by its own configuration.
  const diff = [
    "-c",
    "diff.autoRefreshIndex=false",
    "diff",
    "--name-only",
    "-z",
    "--no-renames",
    "--ignore-submodules=dirty",
  ];
  const staged = args.has("--cached", "--staged") ? ["--cached"] : [];
  if (git.config.has("diff.relative")) return undefined;
  return git.printsListing(
    [...diff, ...staged, ...before, ...(paths.length > 0 ? ["--", ...paths] : [])],
    args.has("-z") ? "\0" : "\n",
  );
}

function describeListFiles(git: Git, args: Args): Promise<void> | undefined {
  acceptNames(git, args);
  if (!hasOnly(args, /^(-[zcom]|--(cached|others|modified|exclude-standard))$/)) return undefined;
  const options = args.options
    .flatMap(({ names }) => names)
    .map((name) => (/^-(m|-modified)$/.test(name) ? "-c" : name));
  return git.printsListing(["ls-files", "-z", ...options, "--", ...args.operands], args.has("-z") ? "\0" : "\n");
}

async function describeGrep(git: Git, args: Args): Promise<void> {
  const { call } = git;
  const { before, paths } = splitAtDashes(args);
  const patterned = args.has("-e", "-f");
  const [pattern] = patterned ? [] : args.operands;
  if (pattern !== undefined) call.accept(pattern);
  const rest = [...before, ...paths].slice(patterned ? 0 : 1);
  const named = new Set(paths);
  const isRevision = (word: string) => !named.has(word) && !/^:|[*?[]/.test(word) && !call.kindOf(word);
  const pathspecs = rest.filter((word) => !isRevision(word));
  await revealAll(git, rest);
  if (args.has("--no-index")) {
    const folders = pathspecs.length > 0 && pathspecs.every((path) => call.kindOf(path)) ? pathspecs : ["."];
    for (const folder of folders) call.read(folder, {});
    return;
  }
  const others = args.has("--no-exclude-standard") ? ["-co"] : ["-co", "--exclude-standard"];
  const own = await git.listed(args.has("--untracked") ? others : [], pathspecs);
  const files = git.recurses(args) ? allKnown([own, await trackedInSubmodules(git)]) : own;
  if (!files && git.repository) call.unknown("git could not say which files it searches");
  for (const path of files ?? []) mayRead(call, path, true);
}

function trackedInSubmodules(git: Git): Promise<string[] | undefined> {
  return git.inSubmodules([], async (submodule) =>
    (await fieldsOf(git.reader, submodule, ["ls-files", "-z"]))?.map((name) => resolve(submodule.top, name)),
  );
}

function describeRevParse(git: Git, args: Args): void {
  acceptNames(git, args);
  // It fails inside `.git`, and after anything that may have removed the repository.
  const isSure = !git.call.followsChanges && !/\/\.git(\/|$)/.test(git.call.cwd);
  const asked = git.call.words.slice(git.call.words.indexOf("rev-parse") + 1).join(" ");
  if (asked === "--show-toplevel" && git.repository)
    git.call.prints(isSure || !git.call.assumesFailure() ? `${git.repository.top}\n` : "");
  else if (
    /^(--(short(=\d+)?|abbrev-ref|verify) )*(HEAD|@|@\{u(pstream)?\}|(origin\/)?(main|master))[~^\d]*$/.test(asked)
  )
    git.call.prints(`${NAME}\n`);
}

const printsName: Subcommand = {
  describe(git, args) {
    acceptNames(git, args);
    if (!args.has("-a", "--all")) git.call.prints(`${NAME}\n`);
  },
};

export const READING: Subcommands = {
  "show diff-tree diff-index diff-files range-diff": { ...HISTORY, describe: describeShow },
  diff: { ...HISTORY, describe: describeDiff },
  "log whatchanged shortlog": { ...HISTORY, describe: describeLog },
  "rev-list": {
    ...HISTORY,
    describe(git, args) {
      acceptNames(git, args);
      if (args.has("--count")) git.call.prints(`${NUMBER}\n`);
    },
  },
  reflog: {
    ...HISTORY,
    describe(git, args) {
      if (/^(expire|delete|drop)$/.test(args.operands[0] ?? ""))
        git.destroys("It removes the record that recovers lost commits.");
      return describeLog(git, args);
    },
  },
  "blame annotate": {
    flags: "--ignore-rev",
    values: "-L --since --date",
    reads: "-S --contents --ignore-revs-file",
    describe: (git, args) => revealAll(git, args.operands),
  },
  "cat-file": {
    flags: "-tse --batch-check",
    optional: "--batch --batch-command",
    describe(git, args) {
      if (args.has("--batch", "--batch-command")) git.call.unknown("what it shows is decided at run time");
      return args.has("-t", "-s", "-e") ? acceptNames(git, args) : revealAll(git, args.operands);
    },
  },
  grep: {
    flags: `--untracked --no-index --no-exclude-standard --or --only-matching ${RECURSE}`,
    values: "-e -A|--after-context -B|--before-context -C|--context -m|--max-count --max-depth --threads",
    reads: "-f",
    refused: "-O|--open-files-in-pager",
    numeric: true,
    describe: describeGrep,
  },
  "hash-object": {
    flags: "--stdin",
    values: "-t --path",
    refused: "--stdin-paths",
    describe: (git, args) => revealAll(git, args.operands),
  },
  archive: {
    values: "--format --prefix",
    reads: "--add-file",
    writes: "-o|--output",
    refused: "--exec --remote",
    describe: (git, args) => revealAll(git, args.operands),
  },
  "format-patch": {
    ...HISTORY,
    settings: "-o|--output-directory",
    describe(git, args) {
      if (!args.has("--stdout")) git.call.write(args.value("-o") ?? ".");
      return describeShow(git, args);
    },
  },
  "rev-parse": { describe: describeRevParse },
  "merge-base describe": printsName,
  "ls-files": {
    flags: "--exclude-standard",
    values: "-x|--exclude",
    reads: "-X|--exclude-from",
    describe: describeListFiles,
  },
  help: { refused: "-w|--web" },
  [`status ls-tree cherry name-rev for-each-ref show-ref show-branch merge-tree check-ignore check-attr check-ref-format
    count-objects fsck verify-commit verify-tag var version`]: {
    values: "--format --sort --count",
    describe: acceptNames,
  },
};
