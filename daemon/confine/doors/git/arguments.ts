// What a git command line needs. Only the subcommands named here get a door: any other runs inside.
import { isAbsolute } from "node:path";

export interface GitLine {
  /** After each `-C`. It may hold links and `..`. */
  cwd: string;
  gitDir?: string;
  workTree?: string;
  /** The other options before the subcommand. */
  globals: string[];
  /** The subcommand and its arguments. */
  words: string[];
}

/**
 * nothing: it only reads the repository. keyring: it checks signatures.
 * repository: it writes `.git`, and working files only by name. checkout: it may replace any working file.
 */
export type GitNeed = "nothing" | "keyring" | "repository" | "checkout";

const set = (names: string) => new Set(names.trim().split(/\s+/));

const CHECKS_OUT = set(`checkout switch restore reset merge rebase cherry-pick revert pull am stash bisect submodule
  worktree sparse-checkout read-tree checkout-index lfs clone`);
const WRITES = set(`add stage commit mv rm apply branch tag notes fetch push ls-remote remote config symbolic-ref
  update-ref update-index write-tree commit-tree mktree mktag hash-object merge-tree reflog replace rerere gc prune
  repack pack-refs prune-packed maintenance commit-graph multi-pack-index fast-import`);
/** They run hooks, and a hook may be a link. */
const RUNS_HOOKS = set("commit push fetch branch tag update-ref gc");
/** They may write the repository's configuration. */
const CONFIGURES = set(`checkout switch branch push fetch pull remote config submodule worktree sparse-checkout lfs
  stash clone maintenance`);
const SHOWS_FILES = set(`show diff diff-tree diff-index diff-files range-diff grep cat-file archive format-patch blame
  annotate merge-tree difftool fast-export unpack-file request-pull`);
const SHOWS_PATCH =
  /^-(?:[a-zA-Z]*[pucv]|[ULSGW]|-(?:cc|dd|patch|unified|binary|word-|color-words|diff-merges|remerge|function-|verbose))/;
const LOOKS_AT_FILES = set(
  "status diff diff-index diff-files grep ls-files describe blame annotate clean apply difftool",
);
const LISTS_REFS =
  /^(?:-[arvlin]+\d*|--(?:list|all|remotes|verbose|show-current|(?:no-)?(?:colou?r|column|abbrev)|(?:sort|format|colou?r|abbrev)=.*))$/;
const FILTERS_REFS = /^(?:-l|--(?:list|(?:no-)?(?:contains|merged)|points-at))(?:=|$)/;

/** For the subcommands that sometimes write: when they do not. `operands` are the words that are no options. */
const ONLY_READS: Record<string, (args: string[], operands: string[]) => boolean> = {
  apply: (args) => !args.some((word) => /^(?:-3|-N|--(?:index|cached|3way|intent-to-add))$/.test(word)),
  branch: listsRefs,
  tag: listsRefs,
  config: (args, [verb = "", value]) =>
    args.some((word) => /^(?:-f|--file|--blob|--get|--list$|-l$)/.test(word)) ||
    /^(?:get|list)$/.test(verb) ||
    (value === undefined &&
      verb !== "edit" &&
      !args.some((word) => /^(?:-e|--(?:edit|unset|remove|rename))/.test(word))),
  "hash-object": (args) => !args.includes("-w"),
  "merge-tree": (args, operands) => operands.length === 3 && !args.includes("--write-tree"),
  notes: (_, [verb = "list"]) => /^(?:list|show|get-ref)$/.test(verb),
  reflog: (_, [verb = ""]) => !/^(?:expire|delete|drop|write)$/.test(verb),
  remote: (_, [verb = "get-url"]) => verb === "get-url",
  rerere: ([verb = ""]) => /^(?:diff|status|remaining)$/.test(verb),
  stash: ([verb = ""]) => /^(?:list|show)$/.test(verb),
  submodule: (_, [verb = "status"]) => /^(?:status|summary|foreach)$/.test(verb),
  "symbolic-ref": (args, operands) => operands.length < 2 && !args.some((word) => /^(?:-d|--delete)$/.test(word)),
  worktree: ([verb]) => verb === "list",
  bisect: ([verb = ""]) => /^(?:log|terms|view|visualize)$/.test(verb),
};

export function parseGitLine(args: string[], start: string): GitLine {
  const line: GitLine = { cwd: start, globals: [], words: [...args] };
  const from = (path: string) => (isAbsolute(path) ? path : `${line.cwd}/${path}`);
  while (/^-(?![hv]$|-(?:help|version)$)/.test(line.words[0] ?? "")) {
    const word = line.words.shift() ?? "";
    const [, name = word, attached] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    const takesValue = /^(?:-[Cc]|--(?:git-dir|work-tree|namespace|config-env|attr-source))$/.test(name);
    const value = attached ?? (takesValue ? (line.words.shift() ?? "") : undefined);
    if (name === "-C") line.cwd = from(value ?? "");
    else if (name === "--git-dir") line.gitDir = value;
    else if (name === "--work-tree") line.workTree = value;
    else line.globals.push(word, ...(attached === undefined && value !== undefined ? [value] : []));
  }
  return line;
}

/** The values of `-c`. */
export function settingsIn({ globals }: GitLine): [key: string, value: string][] {
  return globals.flatMap((word, at) => {
    const [key = "", ...value] = word.split("=");
    return globals[at - 1] === "-c" ? [[key, value.join("=")]] : [];
  });
}

export function gitNeedOf([name = "", ...args]: string[]): GitNeed {
  const options = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const checksSignature = options.some((word) => /^--show-signature$|^--(?:format|pretty)=.*%G/s.test(word));
  if (/^verify-(?:commit|tag)$/.test(name) || (/^(?:log|show)$/.test(name) && checksSignature)) return "keyring";
  if (/^(?:-h|--help)$/.test(args[0] ?? "")) return "nothing";
  const operands = args.filter((word) => !word.startsWith("-"));
  if (Object.hasOwn(ONLY_READS, name) && ONLY_READS[name]?.(args, operands)) return "nothing";
  return CHECKS_OUT.has(name) ? "checkout" : WRITES.has(name) ? "repository" : "nothing";
}

/** An option that names a file to write could be aimed into `.git` with a link. */
export function followsLinks([name = "", ...args]: string[]): boolean {
  const writesNamedFile = args.some((word) => /^--(?:out|index-output|prefix)/.test(word));
  return (CHECKS_OUT.has(name) || RUNS_HOOKS.has(name)) && !writesNamedFile;
}

export function writesIndex([name = ""]: string[]): boolean {
  return CHECKS_OUT.has(name) || /^(?:add|stage|commit|mv|rm|apply|update-index)$/.test(name);
}

/** Whether it makes a commit of what is staged. */
export function commitsIndex([name = "", ...args]: string[]): boolean {
  return /^(?:commit|stash)$/.test(name) || args.includes("--continue");
}

/** False only where it is certain that a commit takes nothing but what is staged. */
export function commitsWorkingFiles([name, ...args]: string[]): boolean {
  for (let at = 0; name === "commit" && at < args.length; at++) {
    const word = args[at] ?? "";
    if (/^(?:-[qsnve]*[mFCc]|--(?:message|file|author|date|trailer|fixup|squash))$/.test(word)) at++;
    else if (!/^(?:-[qsnve]+$|-[qsnve]*[mFCcS]|--(?:no-|amend$|quiet$|signoff$|allow-empty|(?!pa)[\w-]+=))/.test(word))
      return true;
  }
  return false;
}

/** Whether it may leave a text that comes from commits, and that the last one does not hold. */
export function merges([name = ""]: string[]): boolean {
  return /^(?:merge|rebase|cherry-pick|revert|pull|am|stash)$/.test(name);
}

export function configures([name = ""]: string[]): boolean {
  return CONFIGURES.has(name);
}

export function looksAtFiles([name = ""]: string[]): boolean {
  return LOOKS_AT_FILES.has(name);
}

/** For a command that only reads: whether it may print what a file holds. */
export function showsContent([name = "", ...args]: string[]): boolean {
  if (name === "stash") return args[0] === "show" || args.some((word) => SHOWS_PATCH.test(word));
  const walks = /^(?:log|whatchanged|reflog|status|bisect)$/.test(name);
  return SHOWS_FILES.has(name) || (walks && args.some((word) => SHOWS_PATCH.test(word)));
}

/** For a command that writes: whether it shows changes, to ask about them or in an editor. */
export function showsChanges([name = "", ...args]: string[]): boolean {
  const shows =
    name === "commit" ? /^(?:-[a-ln-z]*[vp]|--(?:verb|patch|interactive))/ : /^(?:-p|--patch|--show-current-patch)/;
  return (
    /^(?:commit|checkout|restore|reset|stash|rebase|am)$/.test(name) &&
    args.some((word) => shows.test(word) && !/\s/.test(word))
  );
}

function listsRefs(args: string[]): boolean {
  const filters = args.some((word) => FILTERS_REFS.test(word));
  return args.every((word) => (word.startsWith("-") ? LISTS_REFS.test(word) || FILTERS_REFS.test(word) : filters));
}
