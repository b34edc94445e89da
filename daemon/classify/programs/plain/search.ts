// grep and ripgrep. A search of a folder reads the files that the program's own filters let through.
import { searchFilter } from "../../files/ignore.ts";
import type { Sweep, WalkEntry } from "../../files/walk.ts";
import { type Matcher, wildcard } from "../../files/wildcard.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Programs } from "../../program.ts";
import { isKnown, isSingle, knownLines, NUMBER } from "../../words.ts";
import { orHere, printsPaths, spell } from "./files.ts";

const SHARED_FLAGS = `-i|--ignore-case -v|--invert-match -w|--word-regexp -x|--line-regexp -c|--count -n|--line-number
  -l|--files-with-matches -o|--only-matching -q|--quiet -H|--with-filename -F|--fixed-strings -a|--text -b|--byte-offset
  --line-buffered`;
const SHARED_VALUES = "-e|--regexp -A|--after-context -B|--before-context -C|--context -m|--max-count";

const GREP: Grammar = {
  flags: `${SHARED_FLAGS} -E|--extended-regexp -G|--basic-regexp -P|--perl-regexp -L|--files-without-match -h|--no-filename
    -s|--no-messages -r|--recursive -R|--dereference-recursive -Z|--null -z|--null-data -IUTy --silent --no-ignore-case
    --no-group-separator`,
  optional: "--color|--colour",
  values: `${SHARED_VALUES} --binary-files --label --group-separator`,
  settings: "--include --exclude --exclude-dir -d|--directories",
  reads: "-f|--file",
  numeric: true,
  abbreviated: true,
};

const RIPGREP: Grammar = {
  flags: `${SHARED_FLAGS} -S|--smart-case -s|--case-sensitive -N|--no-line-number -I|--no-filename -U|--multiline -P|--pcre2
    -L|--follow -.|--hidden -u|--unrestricted -0|--null -p|--pretty -h -V --files --files-without-match --count-matches
    --no-ignore --no-ignore-vcs --no-ignore-parent --no-ignore-dot --no-ignore-exclude --no-ignore-global --no-heading
    --heading --column --json --vimgrep --trim --stats --multiline-dotall --no-messages --no-config --type-list --crlf
    --passthru --binary --max-columns-preview --glob-case-insensitive --one-file-system --no-require-git --include-zero
    --no-ignore-messages --no-ignore-files --no-unicode --auto-hybrid-regex --no-mmap --block-buffered --sort-files
    --no-column --null-data --debug`,
  values: `${SHARED_VALUES} -r|--replace -M|--max-columns -j|--threads -E|--encoding --color --colors --sort --sortr
    --max-filesize --engine --context-separator --field-match-separator --regex-size-limit --dfa-size-limit`,
  settings: "-g|--glob --iglob -t|--type -T|--type-not -d|--max-depth|--maxdepth --type-add",
  reads: "-f|--file",
  refused: "--pre --hostname-bin -z|--search-zip",
};

/** The operands that are paths. The first is the pattern, unless an option gave one. */
function pathsOf(call: Call, args: Args): string[] {
  if (args.has("-e", "-f", "--files", "--type-list")) return args.operands;
  const [pattern = "", ...paths] = args.operands;
  if (isSingle(pattern)) call.accept(pattern);
  return paths;
}

/** Whether no options were given but these. */
function hasOnly(args: Args, allowed: string): boolean {
  return args.options.every(({ names }) => names.some((name) => allowed.split(" ").includes(name)));
}

const SELECTING = "-i -v -w -x -e -E -F";
const NAMING = `${SELECTING} -s -l -r -R -I -S -u -. -g -t -Z -0 --files --include --exclude --exclude-dir --no-ignore`;

/** A search of its input prints some of those lines: exactly which, if the pattern is little more than literal. */
function filterInput(call: Call, args: Args): void {
  const lines = knownLines(call.input());
  if (args.has("-c") && hasOnly(args, `${SELECTING} -c`)) call.prints(`${NUMBER}\n`);
  if (lines?.end !== "\n" || !hasOnly(args, SELECTING)) return;
  const patterns = args.has("-e") ? args.values("-e") : args.operands.slice(0, 1);
  const bar = args.has("-E") || call.name !== "grep" ? "|" : "\\|";
  const choices = patterns.flatMap((pattern) => pattern.split(bar));
  const isSimple =
    patterns.join().length < 1024 &&
    choices.every((choice) => /^\^?(?:[\w/ .-]|\\\.)+\$?$/.test(choice)) &&
    !args.has("-w", "-x", "-F") &&
    call.name !== "fgrep";
  const regex = isSimple ? new RegExp(choices.join("|"), args.has("-i") ? "i" : "") : undefined;
  const isInverted = args.has("-v");
  const isKept = (line: string) => !regex || /[^ -~]/.test(line) || regex.test(line) !== isInverted;
  call.prints({ candidates: lines.candidates.filter(isKept), end: "\n" });
}

function search(call: Call, args: Args, paths: string[], sweepOf: (path: string) => Sweep | undefined): void {
  const printsNames = call.feedsWords && args.has("-l", "--files") && hasOnly(args, NAMING) && !paths.includes("-");
  const isImplied = call.mayBeNone(args.operands.slice(args.has("-e", "-f", "--files") ? 0 : 1));
  const candidates: string[] = [];
  const onlyLists = args.has("--files");
  const searchOne = (path: string) => {
    const visit = (found: WalkEntry) => {
      if (found.kind === "folder" || found.depth === 0) return;
      const word = isImplied && path === "." ? found.relative : spell(path, found);
      call.found(word);
      candidates.push(word);
    };
    if (path === "-") call.stdin();
    else call[onlyLists ? "list" : "read"](path, sweepOf(path), printsNames ? visit : undefined);
    if (printsNames && call.kindsOf(path).some((kind) => kind !== "folder")) candidates.push(path);
  };
  // There may be thousands, and each asks the disk.
  for (const path of paths) call.afterwards(() => searchOne(path));
  const end = args.has("-Z", "-0") ? "\0" : "\n";
  if (printsNames && paths.length > 0) call.afterwards(() => printsPaths(call, candidates, end));
}

/** Some versions of grep try a pattern on the whole path too, so one with a slash includes by its last part. */
function nameFilter(option: string, pattern: string): Matcher {
  return option === "--include" && pattern.includes("/")
    ? wildcard(pattern.slice(pattern.lastIndexOf("/") + 1))
    : wildcard(pattern);
}

function describeGrep(call: Call, args: Args): void {
  const given = pathsOf(call, args);
  const isDeep = args.has("-r", "-R") || args.values("-d").some((action) => action.startsWith("rec"));
  // With `POSIXLY_CORRECT` set these are files. A search of folders ends in `--exclude .env` too often to take them so.
  if (!isDeep) for (const word of args.late) if (call.kindOf(word) === "file") call.read(word);
  if (!isDeep && given.length === 0) {
    filterInput(call, args);
    return;
  }
  if (call.mayBeNone(given)) call.stdin();
  const countsOne =
    given.length === 1 && isSingle(given[0] ?? "") && args.has("-c") && hasOnly(args, `${SELECTING} -c`);
  if (countsOne) call.prints(`${NUMBER}\n`);
  const filters = args.options.flatMap(({ names: [name], value = "" }) =>
    name === "--include" || name === "--exclude"
      ? [{ includes: name === "--include", matches: nameFilter(name, value) }]
      : [],
  );
  const folders = args.values("--exclude-dir").map((pattern) => wildcard(pattern.replace(/\/+$/, "")));
  const admits = ({ name, kind }: WalkEntry) => {
    if (kind === "folder") return !folders.some((matches) => matches(name));
    // The last filter that matches decides. With none, a file is searched unless the first is an `--include`.
    return filters.findLast(({ matches }) => matches(name))?.includes ?? !filters[0]?.includes;
  };
  const sweep = isDeep ? { follow: args.has("-R"), admits } : undefined;
  search(call, args, isDeep ? orHere(call, given) : call.each(given), () => sweep);
}

function describeRipgrep(call: Call, args: Args): void {
  const given = pathsOf(call, args);
  if (args.has("--type-list", "--version", "--help", "-h", "-V")) return;
  if (given.length === 0 && call.pipedData && !args.has("--files") && !args.values("-f").includes("-")) {
    filterInput(call, args);
    return;
  }
  if (call.mayBeNone(given)) call.stdin();
  const unrestricted = args.options.filter(({ names }) => names[0] === "-u").length;
  const caseless = args.has("--glob-case-insensitive");
  const filters = {
    // Whatever their order on the line, ripgrep puts `--iglob` last.
    globs: [
      ...args.values("-g").map((pattern) => ({ pattern, caseless })),
      ...args.values("--iglob").map((pattern) => ({ pattern, caseless: true })),
    ],
    types: args.has("--type-add") ? [] : args.values("-t"),
    hidden: args.has("-.") || unrestricted > 1,
    ignored:
      unrestricted > 0 ||
      args.options.some(({ names }) => /^--no-(?:ignore(?!-messages)|require-git)/.test(names[0] ?? "")),
    ownIgnoreFile: ".rgignore" as const,
  };
  const depth = args.value("-d") ?? "";
  search(call, args, orHere(call, given), (path) => {
    const root = isKnown(path) ? call.resolve(path) : undefined;
    const spelt = `${path.replace(/\/$/, "")}/`.replace(/^\.\//, "");
    const prefixes = [...new Set([spelt, spelt.startsWith(`${call.cwd}/`) ? spelt.slice(call.cwd.length + 1) : spelt])];
    const admits =
      root !== undefined && call.kindOf(path) === "folder"
        ? searchFilter(call.view, root, prefixes, filters)
        : undefined;
    return { follow: args.has("-L"), maxDepth: /^\d+$/.test(depth) ? Number(depth) : undefined, admits };
  });
}

export const SEARCH: Programs = {
  "grep egrep fgrep": { kind: "plain", permutes: true, options: GREP, describe: describeGrep },
  rg: { kind: "plain", permutes: true, options: RIPGREP, describe: describeRipgrep },
};
