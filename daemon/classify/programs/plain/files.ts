// Programs that list, make, copy, move and remove files.
import { basename, dirname } from "node:path";
import { MOVE, type Transfer } from "../../files/transfer.ts";
import type { WalkEntry } from "../../files/walk.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { isExact, isSome } from "../../words.ts";

/** The operands of a program that works on the current folder when it has none. */
export function orHere(call: Call, operands: readonly string[]): string[] {
  return [...call.each(operands), ...(call.mayBeNone(operands) ? ["."] : [])];
}

/** The path that a program prints for something found under `start`. */
export function spell(start: string, { relative }: WalkEntry): string {
  return relative === "" ? start : `${start.replace(/\/$/, "")}/${relative}`;
}

function describeLs(call: Call, args: Args): void {
  const paths = orHere(call, args.operands);
  const isBare = call.captured && call.words.every((word) => !word.startsWith("-") || /^-[1trSd]+$/.test(word));
  const candidates: string[] = [];
  const listsNames = isBare && !args.has("-d") && paths.length === 1;
  const showsHidden = args.has("-a", "-A", "-f");
  const admits = ({ name }: WalkEntry) => showsHidden || !name.startsWith(".");
  const sweep = args.has("-R") ? { follow: args.has("-L"), admits } : listsNames ? { maxDepth: 1, admits } : undefined;
  const listsFolders = args.has("-d");
  let hasFolder = false;
  for (const path of paths) {
    // `ls -d .*` shows no more of the parent than that it is there.
    if (!listsFolders || path !== "..")
      call.list(path, sweep, ({ name, kind, depth }) => {
        if (depth > 0 && listsNames) candidates.push(name);
        else if (depth === 0 && kind === "folder" && !listsFolders) hasFolder = true;
      });
    if (!listsNames || call.kindsOf(path).some((kind) => kind !== "folder")) candidates.push(path);
  }
  call.afterwards(() => {
    if (isBare && (listsNames || !hasFolder)) printsPaths(call, candidates, "\n");
  });
}

/** `candidates` may still be filling. A name with a line break in it would be read as two. */
export function printsPaths(call: Call, candidates: string[], end: "\n" | "\0"): void {
  call.afterwards(() => {
    if (end === "\0" || !candidates.some((path) => path.includes("\n"))) call.prints({ candidates, end });
  });
}

function lister(options: Grammar, isDeep = false): Program {
  return {
    kind: "plain",
    options,
    describe(call, args) {
      const sweep = isDeep
        ? { follow: args.has(call.name === "tree" ? "-l" : "-L"), maxDepth: depthOf(call, args) }
        : undefined;
      for (const path of isDeep ? orHere(call, args.operands) : call.each(args.operands)) call.list(path, sweep);
    },
  };
}

function depthOf(call: Call, args: Args): number | undefined {
  return (call.name === "tree" && Number(args.value("-L"))) || undefined;
}

function describeRm(call: Call, args: Args): void {
  if (args.has("-i", "-I", "--interactive")) call.stdin();
  for (const path of call.each(args.operands)) {
    const isRefused = /(?:^|\/)\.\.$|^\.$/.test(path) && args.operands.some(isSome);
    // `rm` refuses the `.` and `..` that a pattern may match. Where they are typed, the intent counts.
    if (!isRefused) call.delete(path, args.has("-r") ? {} : undefined);
  }
}

/** Each source, with every name that it may arrive under. */
function destinations(call: Call, args: Args): [string, string][] {
  const folder = args.value("-t");
  const target = folder ?? args.operands.at(-1) ?? "";
  const given = folder === undefined ? args.operands.slice(0, -1) : args.operands;
  const kinds = call.kindsOf(target, true);
  const isLink = call.kindsOf(target, false).includes("link");
  const mustEnter = folder !== undefined || (given.length > 1 && !given.some(isSome));
  // `cp a b -v` fails in BSD order, where its last word must be a folder.
  if (call.isBsdOrder && mustEnter && kinds.length > 0 && !kinds.includes("folder")) return [];
  // A tool may have made the folder since.
  const mayEnter =
    mustEnter ||
    (!args.has("-T") &&
      (kinds.includes("folder") || target.endsWith("/") || (call.followsChanges && !kinds.includes("file"))));
  const mayBecome =
    !mustEnter &&
    (args.has("-T") ||
      kinds.length === 0 ||
      kinds.some((kind) => kind !== "folder") ||
      (isLink && args.has("-n", "-h")));
  if (args.has("-i")) call.stdin();
  if (isSome(target)) call.unknown("its destination is decided at run time");
  return call.each(given).flatMap((source) => {
    const name = args.has("--parents") ? source : basename(source).replace(/^\.\.$/, ".");
    const isFileIntoFolder = target.endsWith("/") && call.kindOf(source) !== "folder";
    const names = [
      ...(mayEnter ? [`${target}/${name}`] : []),
      ...(mayBecome && !(mayEnter && isFileIntoFolder) ? [target] : []),
    ];
    // On macOS, `cp -R a/ b` copies what is in a.
    if (process.platform === "darwin" && call.name === "cp" && source.endsWith("/")) names.push(target);
    return names.map((to): [string, string] => [source, to]);
  });
}

function describeCp(call: Call, args: Args): void {
  const deep = args.has("-r", "-a");
  const links = args.last("-L", "-H", "-P", "-d", "-a") ?? (deep && !args.has("-l") ? "-P" : "-L");
  const follow = links === "-L" ? "all" : links === "-H" ? "named" : "none";
  const how: Transfer = { how: args.has("-l") ? "hard link" : "copy", deep, follow };
  for (const [from, to] of destinations(call, args)) {
    if (args.has("--parents")) call.mkdir(dirname(to));
    call.copy(from, to, how);
  }
}

function describeLn(call: Call, args: Args): void {
  if (args.operands.length === 1 && !args.has("-t")) args.operands.push(".");
  // With a single operand left, that is the target, and the link goes here.
  if (call.mayBeNone(args.operands.slice(0, -1)) && !args.has("-t"))
    call.unknown("its operands are decided at run time");
  for (const [from, to] of destinations(call, args)) {
    if (!args.has("-s")) call.copy(from, to, { how: "hard link", deep: false, follow: "none", replaces: true });
    else call.symlink(args.has("-r") && !from.startsWith("/") ? `${call.cwd}/${from}` : from, to);
    // On macOS a hard link is made to what a symbolic one leads to.
    if (!args.has("-s") && call.kindsOf(from, false).includes("link")) call.write(from);
  }
}

function noticeSetuid(call: Call, mode: string): void {
  if (!isExact(mode)) call.unknown("its mode is decided at run time");
  if (/[+=][rwxXt]*s|(?:^|[+=])0*[2-7]\d{3}$/.test(mode))
    call.signal("privilege_escalation", "It sets the setuid or setgid bit.");
}

function describeChmod(call: Call): void {
  // A mode such as `-x` looks like an option.
  const at = call.words.findIndex((word) => /^-[rwxXst]+$/.test(word));
  const args = call.parse(at < 0 ? call.words : call.words.with(at, `a${call.words[at]}`), CHANGING_MODE);
  const [mode = "", ...paths] = args.operands;
  if (call.name === "chmod") noticeSetuid(call, mode);
  // GNU takes such a mode from anywhere among the operands.
  if (at >= 0 && mode !== `a${call.words[at]}`) paths.push(mode);
  for (const path of call.each(paths)) call.chmod(path, args.has("-R") ? {} : undefined);
}

const CHANGING_MODE: Grammar = { flags: "-R|--recursive -v|--verbose -f -c" };
const TARGETS = { settings: "-t|--target-directory" };
const OVERWRITING = "-f|--force -i|--interactive -v|--verbose -T|--no-target-directory";

export const FILE_PROGRAMS: Programs = {
  ls: {
    kind: "plain",
    options: {
      flags: `-a|--all -A|--almost-all -d|--directory -R|--recursive -L|--dereference -h|--human-readable -r|--reverse
        -F|--classify -1@bBcCefgGHiklmnNoOpqQsStTuUvxXZ --group-directories-first --full-time`,
      optional: "--color",
      values: "--sort --time --time-style -I|--ignore --hide --block-size -w|--width",
    },
    describe: describeLs,
  },
  tree: lister(
    {
      flags: "-adfFilpsughDCnqNrtvAJ --dirsfirst --noreport --prune --gitignore --du",
      values: "-I -P --charset --filelimit",
      settings: "-L",
    },
    true,
  ),
  du: lister(
    {
      flags: "-s|--summarize -h|--human-readable -a|--all -c|--total -L|--dereference -bkmxAH --apparent-size",
      values: "-d|--max-depth --exclude -B|--block-size -t",
    },
    true,
  ),
  df: lister({ flags: "-h|--human-readable -aHiklmPT", optional: "--output" }),
  stat: {
    kind: "plain",
    options: { flags: "-L|--dereference -t -x -l -r -s -F -n -q", optional: "-f", values: "-c|--format --printf" },
    describe(call, args) {
      // On macOS `-f` takes a format.
      for (const path of call.each(args.operands)) if (!(args.has("-f") && path.includes("%"))) call.list(path);
    },
  },
  "realpath readlink": {
    kind: "plain",
    options: { flags: "-f|--canonicalize -e -m -n -q -s", values: "--relative-to" },
    operands: "list",
    describe(call, { operands: [path = "", ...more] }) {
      const resolves = call.words.slice(0, -1).join() === (call.name === "readlink" ? "-f" : "") && more.length === 0;
      const real = resolves && isExact(path) && call.kindsOf(path).every(Boolean) ? call.resolve(path) : undefined;
      if (real) call.prints(`${real}\n`);
    },
  },
  touch: {
    kind: "plain",
    options: { flags: "-acm --no-create", values: "-d|--date -t -r|--reference" },
    describe(call, args) {
      call.amends = true;
      for (const path of call.each(args.operands)) call.write(path);
    },
  },
  truncate: { kind: "plain", options: { flags: "-c", values: "-s|--size" }, operands: "write" },
  mkdir: {
    kind: "plain",
    options: { flags: "-p|--parents -v|--verbose", values: "-m|--mode" },
    describe(call, args) {
      for (const path of call.each(args.operands)) call.mkdir(path);
    },
  },
  rm: {
    kind: "plain",
    options: {
      flags: "-r|-R|--recursive -f|--force -d|--dir -v|--verbose -iI --one-file-system --no-preserve-root",
      optional: "--interactive --preserve-root",
      abbreviated: true,
    },
    describe: describeRm,
  },
  unlink: { kind: "plain", options: {}, describe: describeRm },
  rmdir: {
    kind: "plain",
    options: { flags: "-p|--parents -v|--verbose --ignore-fail-on-non-empty" },
    describe(call, args) {
      for (let path of call.each(args.operands)) {
        call.delete(path);
        while (args.has("-p") && /[^/]\/+[^/]/.test(path) && path.length < 4096) {
          path = dirname(path);
          call.delete(path);
        }
      }
    },
  },
  cp: {
    kind: "plain",
    options: {
      flags: `${OVERWRITING} -r|-R|--recursive -a|--archive -L|--dereference -P|--no-dereference -l|--link -n|--no-clobber
        -u|--update -dHpx --parents`,
      optional: "--preserve --no-preserve --reflink",
      ...TARGETS,
    },
    describe: describeCp,
  },
  mv: {
    kind: "plain",
    options: { flags: `${OVERWRITING} -n|--no-clobber -u|--update`, ...TARGETS },
    describe(call, args) {
      for (const [from, to] of destinations(call, args)) call.copy(from, to, MOVE);
    },
  },
  ln: {
    kind: "plain",
    options: { flags: `${OVERWRITING} -s|--symbolic -r|--relative -n|--no-dereference -h`, ...TARGETS },
    describe: describeLn,
  },
  install: {
    kind: "plain",
    options: { flags: "-c -d -D -p -v -T", values: "-m|--mode", ...TARGETS },
    describe(call, args) {
      noticeSetuid(call, args.value("-m") ?? "");
      if (args.has("-d"))
        for (const path of call.each(args.operands)) {
          call.mkdir(path);
          call.chmod(path);
        }
      else
        for (const [from, to] of destinations(call, args)) {
          if (args.has("-D")) call.mkdir(dirname(to));
          call.copy(from, to, { how: "copy", deep: false, follow: "named", replaces: true });
        }
    },
  },
  shred: {
    kind: "plain",
    options: { flags: "-f -v -z -u", values: "-n" },
    operands: "write",
    describe(call, args) {
      if (args.has("-u")) describeRm(call, args);
    },
  },
  "chmod chown chgrp": { kind: "plain", describe: describeChmod },
};
