// Programs that touch no file: they print what they are given, or facts about the machine.
import { basename, dirname } from "node:path";
import type { Args } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import { IDENTIFIER, looksSecret } from "../../shell/variables.ts";
import { isKnown, isNumeric, isSingle, mayBeOption, NAME, NUMBER, single, UNKNOWN, WORDS } from "../../words.ts";

const FILE_TEST = /^-[abcdefghkprsuwxGLNOS]$/;
const FILE_COMPARISON = /^-(?:nt|ot|ef)$/;

function printing(output: (words: readonly string[], call: Call) => string): Program {
  return { kind: "plain", operands: "data", describe: (call) => call.prints(output(call.words, call)) };
}

/** Shells disagree on backslashes and options. */
function echoed(words: readonly string[]): string {
  const [first = "", ...rest] = words;
  const text = single((first === "-n" ? rest : words).join(" "));
  if (/^(?:-[neE]*$|[\ufdd0-\ufdd2])/.test(first)) return UNKNOWN + text;
  return `${text.replace(/\\.*/s, (tail) => UNKNOWN + tail)}\n`;
}

function describePrintf(call: Call): void {
  const [format = "", ...values] = call.words[0] === "--" ? call.words.slice(1) : call.words;
  // `-v` and `%n` assign to a variable, and zsh evaluates what `%d` is given.
  const numbers = /%[^a-zA-Z%]*[^sbqc%\W\d]|%[^a-zA-Z%]*\*/.test(format.replaceAll("%%", ""));
  const evaluates = numbers && values.some((value) => /[[=]/.test(value) || (!isKnown(value) && !isNumeric(value)));
  if (call.words[0]?.startsWith("-v") || /%[^a-zA-Z%]*n/.test(format) || evaluates)
    call.unknown("it may set a variable");
  if (!isKnown(format) && (values.length > 0 || mayBeOption(format))) return;
  for (const word of [format, ...values]) call.accept(word);
  const slots = format.split("%s").length - 1;
  if (/%(?!s)|\\(?![nt])|^-/.test(format) || !values.every(isSingle) || format.length * values.length > 1 << 20) return;
  const template = format.replaceAll("\\n", "\n").replaceAll("\\t", "\t");
  let [text, at] = ["", 0];
  do text += template.replaceAll("%s", () => values[at++] ?? "");
  while (slots > 0 && at < values.length);
  call.prints(text);
}

function describeTest(call: Call): void {
  const { words } = call;
  for (const [at, word] of words.entries()) {
    const [before = "", after = ""] = [words[at - 1], words[at + 1]];
    // `-v 'a[$(…)]'` runs a command, and words that are decided at run time could spell that.
    const mayEvaluate =
      (/^-[vR]$/.test(before) || !isKnown(before)) && !IDENTIFIER.test(word) && /\[.|[\ufdd0-\ufdd5]/.test(word);
    if (word.includes(WORDS) || (mayEvaluate && !isNumeric(word))) call.unknown("its test is decided at run time");
    const isPath =
      (FILE_TEST.test(before) && before !== "-a") || FILE_COMPARISON.test(before) || FILE_COMPARISON.test(after);
    if (isPath && !(word === "]" && at === words.length - 1)) for (const path of call.each([word])) call.list(path);
    else call.accept(word);
  }
  call.prints("");
}

function ofName(change: (path: string, suffix?: string) => string): Program {
  return printing((words) => {
    const [path = "", suffix, ...more] = words;
    const isSimple = words.every((word) => isKnown(word) && /^[^-]/.test(word)) && path !== "" && more.length === 0;
    return isSimple && !/\/\/|^\/$/.test(path) ? `${change(path, suffix)}\n` : UNKNOWN;
  });
}

function describeMktemp(call: Call, args: Args): void {
  const [given, ...more] = args.operands;
  // BSD's makes a file for each further operand, whether or not that is a template.
  if (call.isBsdOrder) {
    for (const name of more) call.write(name);
    return;
  }
  const temp = call.env.get("TMPDIR") ?? call.places.temp[0] ?? "/tmp";
  const named = args.options.findLast(({ names }) => names.includes("-p") || names.includes("--tmpdir"))?.value;
  const folder = named || (given === undefined || args.has("-t", "-p", "--tmpdir") ? temp : "");
  // On macOS, `-t` takes a prefix and adds the random part itself. GNU fails on one.
  const isPrefix = args.has("-t") && process.platform === "darwin";
  const name =
    (given === undefined || isPrefix ? `${given ?? "tmp"}.XXXXXXXXXX` : given) + (args.value("--suffix") ?? "");
  if (
    more.length > 0 ||
    !/XXX[^X/]*$/.test(name) ||
    name.length > 200 ||
    (folder && name.includes("/")) ||
    args.value("--suffix")?.includes("X")
  ) {
    call.unknown("its template is not understood");
    return;
  }
  const made = call.temporary(folder ? `${folder}/${name}` : name, args.has("-d") ? "folder" : "file");
  // Anywhere else it may fail, and print nothing.
  const isSure =
    call.places.temp.includes(call.resolve(dirname(made)) ?? "") &&
    !(args.has("--suffix") && !given?.endsWith("X") && given);
  if (!args.has("-u")) call.prints(isSure || !call.assumesFailure() ? `${made}\n` : "");
}

/** What macOS says of its hardware and version. Any other name, and any other option, may reveal or set something. */
const MACHINE_FACT =
  /^(?:-[nh]|(?:hw|machdep\.cpu)(?:\.\w+)*|kern\.(?:os\w+|version|boottime|max\w+)|vm\.(?:loadavg|swapusage)|sysctl\.proc_translated)$/;

function describeSysctl(call: Call): void {
  if (!call.words.every((word) => MACHINE_FACT.test(word))) call.tool();
  // On Linux these names do not exist, and it prints nothing.
  else if (/^-n hw\.(?:(?:n|active|logical|physical)cpu|memsize)$/.test(call.words.join(" ")))
    call.prints(call.assumesFailure() ? "" : `${NUMBER}\n`);
}

export const PRINTING: Programs = {
  "true false :": printing(() => ""),
  "sleep sync clear tput yes numfmt expr factor cal uname id groups tty uptime free vm_stat sw_vers lscpu getconf locale":
    printing(() => UNKNOWN),
  lsblk: printing(() => UNKNOWN),
  "which whereis whence type where pgrep pidof lsof": printing(() => UNKNOWN),
  "whoami logname uuidgen": printing((words) => (words.length === 0 ? `${NAME}\n` : UNKNOWN)),
  nproc: printing((words) => (words.length === 0 ? `${NUMBER}\n` : UNKNOWN)),
  tr: { kind: "plain", operands: "data", describe: (call) => void call.stdin() },
  // On macOS it runs its operands.
  arch: { kind: "plain", describe: (call) => (call.words.length > 0 ? call.tool() : undefined) },
  echo: printing(echoed),
  printf: { kind: "plain", describe: describePrintf },
  "test [": { kind: "plain", describe: describeTest },
  pwd: printing((words, call) => {
    const isLogical = words.join() !== "-P" && call.program === "pwd";
    return /^(?:-[LP])?$/.test(words.join()) && (!isLogical || call.pwd === call.cwd) ? `${call.cwd}\n` : UNKNOWN;
  }),
  basename: ofName((path, suffix) => (basename(path) === suffix ? suffix : basename(basename(path), suffix))),
  dirname: ofName((path, other) => (other === undefined ? dirname(path) : UNKNOWN)),
  seq: {
    kind: "plain",
    operands: "data",
    describe(call) {
      const isCounting = call.words.every((word) => /^[\d\ufdd4]+$/.test(word));
      if (isCounting) call.prints({ candidates: [NUMBER], end: "\n" });
    },
  },
  date: {
    kind: "plain",
    options: {
      flags: "-u|--utc -R -j",
      optional: "-I|--iso-8601 --rfc-3339",
      values: "-d|--date -v -f",
      settings: "-r|--reference",
    },
    describe(call, args) {
      const [format, ...more] = args.operands;
      // The BSD program ignores or rejects what follows a format.
      if (call.isBsdOrder) return;
      for (const file of args.values("-r")) if (!isNumeric(file)) call.list(file);
      // GNU refuses `-j`. On macOS it sets no clock, and `-f` is then a format and not a file.
      if (args.has("-j") && args.late.length === 0 && (args.has("-f") || !format?.startsWith("+"))) return;
      for (const file of args.values("-f")) call.inputs([file]);
      if (more.length > 0 || (format !== undefined && !format.startsWith("+"))) call.unknown("it may set the clock");
      const digits = format
        ?.slice(1)
        .replaceAll("%F", "%Y-%m-%d")
        .replace(/%[sY]/g, NUMBER)
        .replace(/%[ymdHMSj]/g, NUMBER + NUMBER);
      if (digits !== undefined && !digits.includes("%") && args.options.every(({ names }) => names[0] === "-u"))
        call.prints(`${digits}\n`);
    },
  },
  sysctl: { kind: "plain", describe: describeSysctl },
  hostname: {
    kind: "plain",
    options: { flags: "-sfI" },
    describe: (call, args) => (args.operands.length > 0 ? call.unknown("it sets the name") : call.prints(`${NAME}\n`)),
  },
  ps: {
    kind: "plain",
    describe(call) {
      // `e` without a dash, and `-E` on macOS, show each process's environment.
      const showsEnvironment = (word: string, at: number) =>
        /^-\w*E|environ/.test(word) ||
        (/^[a-zA-Z]*e[a-zA-Z]*$/.test(word) && !/^-\w*[oOCuUpk]$|^--/.test(call.words[at - 1] ?? ""));
      if (call.words.some(showsEnvironment)) call.unknown("it shows the environment of processes");
    },
  },
  printenv: {
    kind: "plain",
    describe(call) {
      const isOrdinary = (name: string) => IDENTIFIER.test(name) && !looksSecret(name) && !call.env.has(name);
      if (call.words.length === 0) call.tool();
      else if (!call.words.every(isOrdinary)) call.unknown("it prints variables that may hold secrets");
    },
  },
  mktemp: {
    kind: "plain",
    options: { flags: "-d|--directory -q|--quiet -u|--dry-run -t", optional: "--tmpdir", settings: "-p --suffix" },
    describe: describeMktemp,
  },
};
