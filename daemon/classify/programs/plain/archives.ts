// Archives and patches.
// Packing reads what it packs. Unpacking writes whatever the archive says, which cannot be seen, so it is a tool.
import { basename } from "node:path";
import type { WalkEntry } from "../../files/walk.ts";
import { wildcard } from "../../files/wildcard.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { isExact, isKnown } from "../../words.ts";
import { textOf } from "../tools/input.ts";
import { spell } from "./files.ts";

const TAR: Grammar = {
  flags: `-c|--create -t|--list -x|--extract|--get -r|--append -u|--update -v|--verbose -z|--gzip -j|--bzip2 -J|--xz
    -h|--dereference -O|--to-stdout -p -k -m --zstd --no-same-owner --wildcards`,
  values: "--strip-components --owner --group --mtime --sort",
  settings: "-f|--file -C|--directory --exclude",
  refused: "-I|--use-compress-program --to-command --checkpoint-action -F|--info-script --rsh-command",
};

/** `tar czf a.tgz b` is `tar -c -z -f a.tgz b`. */
function withDashes([first = "", ...rest]: readonly string[]): string[] {
  if (!/^[a-zA-Z]+$/.test(first)) return [first, ...rest];
  const options = [...first].flatMap((letter) => [`-${letter}`, ...("fC".includes(letter) ? rest.splice(0, 1) : [])]);
  return [...options, ...rest];
}

function unpack(call: Call, folder: string, members: string[]): void {
  call.tool();
  call.write(folder);
  for (const member of members) call.write(`${folder}/${member}`);
}

function describeTar(call: Call): void {
  const words = withDashes(call.words);
  const args = call.parse(words, TAR);
  const archive = args.value("-f") ?? "-";
  const isPacking = args.has("-c", "-r", "-u");
  if (/^[^/]*:/.test(archive)) call.unknown("its archive is on another machine");
  if (!args.has("-c")) call.inputs([archive]);
  if (isPacking && archive !== "-") call.write(archive);
  // Options such as `-C` and `--exclude` hold only for the names after them.
  const leading = call.parse(words, { ...TAR, stop: true });
  if (isPacking && leading.values("-C").length < args.values("-C").length) call.unknown("it changes folder midway");
  for (const folder of args.values("-C")) call.chdir(folder);
  if (args.has("-x") && !args.has("-O")) unpack(call, ".", args.operands);
  if (!isPacking) return;
  const excluded = leading.values("--exclude").map((pattern) => wildcard(pattern));
  for (const path of call.each(args.operands)) {
    if (path.startsWith("@")) call.unknown("it copies from another archive");
    const admits = (found: WalkEntry) =>
      !excluded.some((matches) => matches(found.name) || matches(spell(path, found)));
    call.read(path, { follow: args.has("-h"), admits });
  }
}

const ZIP: Grammar = { flags: "-r -q -j -y -X -0 -1 -6 -9", passwords: "-P|--password" };

function describeZip(call: Call): void {
  const cut = call.words.indexOf("-x") >>> 0;
  const patterns = call.words.slice(cut + 1);
  const args = call.parse(call.words.slice(0, cut), ZIP);
  const [archive = "-", ...paths] = args.operands;
  // zip has two-letter options, and matches patterns of its own against the disk.
  const isOdd =
    patterns.some((word) => /^[-@]/.test(word)) || paths.some((path) => /[*?[]/.test(path) && !call.kindOf(path));
  if (isOdd || paths.length === 0) call.unknown("its operands are not understood");
  for (const name of archive === "-" ? [] : [basename(archive).includes(".") ? archive : `${archive}.zip`]) {
    if (call.kindOf(name)) call.read(name);
    call.write(name);
    call.replace(name);
  }
  const excluded = patterns.filter((pattern) => !pattern.includes("[")).map((pattern) => wildcard(pattern));
  for (const path of call.each(paths)) {
    const admits = (found: WalkEntry) =>
      found.kind === "folder" || !excluded.some((matches) => matches(spell(path, found).replace(/^\.\//, "")));
    if (path === "-") call.stdin();
    else call.read(path, args.has("-r") ? { follow: !args.has("-y"), admits } : undefined);
  }
}

function describeUnzip(call: Call, args: Args): void {
  const [archive = "", ...members] = args.operands;
  if (/[*?[]/.test(archive)) call.unknown("it matches archives by a pattern of its own");
  for (const name of [archive, `${archive}.zip`, `${archive}.ZIP`])
    if (name === archive || call.kindOf(name)) call.read(name);
  // After the archive, an option is the name of a member.
  const isLooking = call.name === "zipinfo" || /^-\w*[lptvZc]/.test(call.words[0]?.replace(/[dP].*/s, "") ?? "");
  if (!isLooking) unpack(call, args.value("-d") ?? ".", members);
}

const COMPRESSING: Grammar = {
  flags: "-c|--stdout -d|--decompress -k|--keep -f|--force -t|--test -q|--quiet -v|--verbose -n -123456789",
};

/** Turns each file into one with `suffix` added or taken off. */
function compressor(suffix: string, tarSuffix: string): Program {
  return {
    kind: "plain",
    permutes: true,
    options: COMPRESSING,
    describe(call, args) {
      const expands = args.has("-d") || /un|cat$/.test(call.name);
      if (call.mayBeNone(args.operands)) call.stdin();
      for (const given of call.each(args.operands)) {
        const isSuffixed = given.endsWith(suffix) || given.endsWith(tarSuffix);
        call.inputs([given]);
        if (given === "-") continue;
        // It tries several suffixes, on the name given and on the name it writes.
        const looksOnly = args.has("-c", "-t") || call.name.endsWith("cat");
        if (expands && !isSuffixed && !(looksOnly && call.kindOf(given)))
          call.unknown("its file's suffix is not understood");
        if (looksOnly) continue;
        const expanded = given.endsWith(suffix)
          ? given.slice(0, -suffix.length)
          : `${given.slice(0, -tarSuffix.length)}.tar`;
        call.replace(expands ? expanded : given + suffix);
        if (!args.has("-k")) call.delete(given);
      }
    },
  };
}

const PATCHED_FILE =
  /^[ \tX]*(?:\*\*\*|---|\+\+\+|Index:|rename (?:from|to)|copy to) +(?!\d+(?:,\d+)? [-*]{4})([^\t\r\n]+)/gm;

/** A patch can also make links, or be a script for `ed`, so its headers tell only the least that it does. */
function describePatch(call: Call, args: Args): void {
  for (const folder of args.values("-d")) call.chdir(folder);
  const [target, source = args.value("-i")] = args.operands;
  const file = source ?? call.stdinFile;
  const text = file === undefined ? call.stdin() : textOf(call, file);
  if (target !== undefined) call.read(target);
  if (args.has("--dry-run")) return;
  if (!isKnown(text)) call.unknown("which files its patch changes cannot be seen");
  if (target !== undefined) call.write(target);
  for (const [, name = ""] of text.matchAll(PATCHED_FILE)) {
    const parts = name.trim().replace(/^"|"$/g, "").split(/\/+/);
    if (name !== "/dev/null" && target === undefined) call.write(parts.slice(Number(args.value("-p") ?? -1)).join("/"));
  }
}

export const ARCHIVES: Programs = {
  tar: { kind: "plain", describe: describeTar },
  patch: {
    kind: "tool",
    options: {
      flags: "-R|--reverse -N|--forward -f|--force -s|--silent -t|--batch -l -u -E --dry-run --no-backup-if-mismatch",
      values: "-F|--fuzz",
      settings: "-p|--strip -i|--input -d|--directory",
    },
    describe: describePatch,
  },
  "apply_patch applypatch": {
    kind: "plain",
    describe(call) {
      const text = call.words[0] ?? call.stdin();
      if (!isExact(text)) call.unknown("which files its patch changes cannot be seen");
      call.patch(text);
    },
  },
  zip: { kind: "plain", permutes: true, describe: describeZip },
  "unzip zipinfo": {
    permutes: true,
    kind: "plain",
    options: { flags: "-lptvZcqoj1", settings: "-d", passwords: "-P" },
    describe: describeUnzip,
  },
  "gzip gunzip zcat": compressor(".gz", ".tgz"),
  "bzip2 bunzip2 bzcat": compressor(".bz2", ".tbz2"),
  "xz unxz xzcat": compressor(".xz", ".txz"),
};
