// Programs that read files and print text.
import type { Args, Grammar } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { knownLines, NUMBER } from "../../words.ts";

function reader(options: Grammar): Program {
  return { kind: "plain", options, operands: "input" };
}

/** For a program that, without files or any of `changing`, prints some of the lines that it is given. */
export function passLines(call: Call, args: Args, files: readonly string[], changing: string[]): void {
  const lines =
    files.length === 0 && !args.has("--help", "--version", ...changing) ? knownLines(call.input()) : undefined;
  if (lines?.end === "\n") call.prints(lines);
  call.inputs(files);
}

function selector(options: Grammar, ...changing: string[]): Program {
  return { kind: "plain", options, describe: (call, args) => passLines(call, args, args.operands, changing) };
}

/** The first operand is read, and a second one written. */
function converter(options: Grammar, passes = false): Program {
  return {
    kind: "plain",
    options,
    describe(call, args) {
      const [from, to, ...more] = args.operands;
      if (from === undefined && passes && args.options.length === 0) passLines(call, args, [], []);
      else if (from === undefined || from === "-") call.stdin();
      else call.read(from);
      if (to !== undefined && to !== "-") call.write(to);
      if (more.length > 0 && !call.isBsdOrder) call.unknown("it has too many operands");
    },
  };
}

const ENDS = "-q|--quiet|--silent -v|--verbose -z|--zero-terminated";

function describeDiff(call: Call, args: Args): void {
  const sweep = { follow: true, maxDepth: args.has("-r") ? undefined : 1 };
  const operands = call.each(args.operands);
  for (const word of operands) {
    if (word === "-") call.stdin();
    else call.read(word, sweep);
  }
}

function describeJq(call: Call, args: Args): void {
  const [filter = "", ...rest] = args.operands;
  if (/(?<![\w.$"])env\b(?!\s*:)|(?<![\w."])ENV\b/.test(filter)) call.unknown("it reads the environment");
  if (
    /(?<![\w.$"])(?:import|include)\s*"|\b(?:modulemeta|get_search_list)\b/.test(filter) ||
    (/\b(?:import|include)\b/.test(filter) && filter.includes("#"))
  ) {
    call.unknown("it loads a module");
  }
  for (const { names, second } of args.options) if (/file$/.test(names[0] ?? "")) call.read(second ?? "");
  // Operands before `--args` are still files.
  call.inputs(args.has("--args", "--jsonargs") ? rest.filter((word) => call.kindOf(word)) : rest);
}

/** Two programs have this name: one in Go with a language of its own, and one that hands its filter to jq. */
function describeYq(call: Call, args: Args): void {
  const [filter = "", ...rest] = args.operands.slice(Number(/^(?:e|eval)$/.test(args.operands[0] ?? "")));
  if (/(?<![\w.])(?:env|strenv|envsubst|\w*load\w*|eval|system|import|include|modulemeta)\b|\bENV\b/.test(filter)) {
    call.unknown("it reads the environment, or files of its own choosing");
  }
  if ([...call.env.keys()].some((name) => name.startsWith("PYTHON"))) call.unvouchable("it may be a Python program");
  // The filter may be left out.
  const files = call.kindsOf(filter).includes("file") ? [filter, ...rest] : rest;
  call.inputs(files);
  if (args.has("-i")) for (const file of call.each(files)) call.write(file);
}

function describeDd(call: Call): void {
  for (const word of call.words) {
    const [, key, value = ""] = /^(\w+)=(.*)$/s.exec(word) ?? [];
    if (key === "if") call.read(value);
    else if (key === "of") call.write(value);
    else if (key === undefined) call.unknown("its operands are not understood");
  }
  if (!call.words.some((word) => word.startsWith("if="))) call.stdin();
}

export const TEXT: Programs = {
  cat: {
    kind: "plain",
    options: { flags: "-A|--show-all -b|--number-nonblank -n|--number -s|--squeeze-blank -E|--show-ends -etTuv" },
    describe(call, args) {
      if (call.words.length === 0) call.prints(call.input());
      call.inputs(args.operands);
    },
  },
  head: selector({ flags: ENDS, values: "-n|--lines -c|--bytes", numeric: true }, "-c", "-v", "-z"),
  tail: selector(
    { flags: `${ENDS} -fFr --retry`, optional: "--follow", values: "-n|--lines -c|--bytes -s --pid", numeric: true },
    ...["-c", "-v", "-z"],
  ),
  sort: selector(
    {
      flags: `-bdfghiMnRrsuVcCm -z|--zero-terminated --reverse --unique --numeric-sort --version-sort --ignore-case
        --human-numeric-sort --stable`,
      values: "-k|--key -t|--field-separator -S|--buffer-size --parallel",
      writes: "-o|--output",
    },
    "-z",
  ),
  uniq: converter({ flags: "-c|--count -d|--repeated -u|--unique -i|--ignore-case -Dz", values: "-fsw" }, true),
  wc: {
    ...reader({ flags: "-c|--bytes -m|--chars -l|--lines -w|--words -L|--max-line-length" }),
    describe(call, args) {
      const padding = process.platform === "darwin" ? " " : "";
      if (args.operands.length === 0 && /^-[cmlw]$/.test(call.words.join())) call.prints(`${padding}${NUMBER}\n`);
    },
  },
  nl: reader({
    flags: "-p",
    values: "-b|--body-numbering -w|--number-width -s|--number-separator -n|--number-format -vidfhl",
  }),
  cut: reader({
    flags: "-s|--only-delimited -n -z --complement",
    values: "-b|--bytes -c|--characters -f|--fields -d|--delimiter --output-delimiter",
  }),
  tac: reader({ flags: "-br", values: "-s" }),
  rev: reader({}),
  col: { kind: "plain", options: { flags: "-bfpx" }, describe: (call) => void call.stdin() },
  paste: reader({ flags: "-s|--serial -z", values: "-d|--delimiters" }),
  comm: reader({ flags: "-123z --nocheck-order" }),
  join: reader({ flags: "-i --header", values: "-12jtaveo" }),
  column: reader({ flags: "-t|--table -x", values: "-s|--separator -c -o" }),
  fold: reader({ flags: "-bs", values: "-w|--width", numeric: true }),
  fmt: reader({ flags: "-csu", values: "-w|--width", numeric: true }),
  "expand unexpand": reader({ flags: "-ai", values: "-t|--tabs" }),
  od: reader({ flags: "-abcdfiosxv", optional: "-w", values: "-AjNt" }),
  hexdump: reader({ flags: "-bcCdovx", values: "-nse" }),
  xxd: converter({ flags: "-p -r -i -b -u -a -ps", values: "-l -s -c -g", whole: true }),
  strings: {
    ...reader({ flags: "-a", values: "-n -t", numeric: true }),
    describe: (call) =>
      call.words.some((word) => word.startsWith("@")) ? call.unknown("it reads options from a file") : undefined,
  },
  "base64 base32": {
    ...reader({ flags: "-d|--decode -D -i", values: "-w|--wrap" }),
  },
  "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum cksum": reader({ flags: "-btz --tag" }),
  shasum: reader({ flags: "-bt", values: "-a|--algorithm" }),
  md5: reader({ flags: "-qr", values: "-s" }),
  cmp: reader({ flags: "-s|--silent|--quiet -l -b", values: "-n -i" }),
  file: reader({ flags: "-b|--brief -i|--mime -I -L -h -k --mime-type --mime-encoding" }),
  bc: { ...reader({ flags: "-lq" }), describe: (call) => void call.stdin() },
  shuf: selector({ values: "-n|--head-count" }),
  diff: {
    kind: "plain",
    permutes: true,
    options: {
      flags: `-r|--recursive -q|--brief -N|--new-file -y|--side-by-side -w|--ignore-all-space -b|--ignore-space-change
        -B|--ignore-blank-lines -i|--ignore-case -s|--report-identical-files -uacdpZtT --suppress-common-lines
        --strip-trailing-cr`,
      optional: "--color --unified --context",
      values: "-U -C -W|--width -I -x|--exclude -L|--label",
      numeric: true,
    },
    describe: describeDiff,
  },
  jq: {
    kind: "plain",
    permutes: true,
    options: {
      flags: `-r|--raw-output -c|--compact-output -e|--exit-status -n|--null-input -s|--slurp -S|--sort-keys
        -R|--raw-input -j|--join-output -a|--ascii-output -C|--color-output -M|--monochrome-output --tab --stream --seq
        --unbuffered --args --jsonargs`,
      values: "--indent",
      pairs: "--arg --argjson --slurpfile --rawfile",
    },
    describe: describeJq,
  },
  yq: {
    kind: "plain",
    permutes: true,
    options: {
      flags: "-r -c -e -y -P -M -N -i|--in-place|--inplace",
      values: "-o|--output-format -p|--input-format -I|--indent",
    },
    describe: describeYq,
  },
  tee: {
    kind: "plain",
    options: { flags: "-a|--append -i -p" },
    describe(call, args) {
      const input = call.input();
      call.amends = args.has("-a");
      for (const path of call.each(args.operands)) call.write(path, typeof input === "string" ? input : undefined);
      if (!call.words.some((word) => /^(?:\/dev\/|--[hv])/.test(word))) call.prints(input);
    },
  },
  dd: { kind: "plain", describe: describeDd },
};
