// Programs that run another command.
import { checkoutOf } from "../../../engine/action.ts";
import type { Args, Grammar } from "../../options.ts";
import type { Call, Program, Programs } from "../../program.ts";
import type { ShellDialect } from "../../shell/syntax.ts";
import { filledIn, isSingle, knownLines, NO_FILE, type Output, UNKNOWN, WORDS } from "../../words.ts";
import { noticeScript } from "../tools/control.ts";

/** `own` operands come before the command. */
function wrapper(options: Grammar, own = 0): Program {
  return {
    kind: "plain",
    options: { ...options, stop: true },
    describe: (call, args) => call.become(args.operands.slice(own)),
  };
}

/** Splits the assignments off the front of a command. */
function assigned(call: Call, words: string[]): { env: Record<string, string>; argv: string[] } {
  const count = words.findIndex((word) => !/^[^=\ufdd0-\ufdd5]+=/.test(word) || !isSingle(word));
  const assignments = words.slice(0, count < 0 ? undefined : count);
  for (const word of assignments) call.accept(word);
  const env = Object.fromEntries(assignments.map((word) => [word.split("=", 1)[0], word.slice(word.indexOf("=") + 1)]));
  return { env, argv: words.slice(assignments.length) };
}

function describeEnv(call: Call, args: Args): void {
  const isBare = args.operands[0] === "-";
  const { env, argv } = assigned(call, args.operands.slice(Number(isBare)));
  const removed = [...args.values("-u"), ...(isBare || args.has("-i") ? ["HOME", "TMPDIR", ...call.env.keys()] : [])];
  for (const text of args.values("-S")) {
    call.unknown("it splits a command of its own");
    call.shell([text, ...argv].join(" "));
  }
  // With no command it prints every variable, secrets included.
  if (argv.length === 0) call.tool();
  call.become(argv, {
    env: { ...Object.fromEntries(removed.map((name) => [name, UNKNOWN])), ...env },
    cwd: args.value("-C"),
  });
}

function describeSudo(call: Call, args: Args): void {
  const { env, argv } = assigned(call, args.operands);
  call.signal("privilege_escalation");
  call.unvouchable("it runs as another user");
  if (args.has("-e")) for (const path of argv) call.write(path);
  else if (args.has("-s", "-i")) call.shell(argv.length > 0 ? argv.join(" ") : call.stdin());
  else call.run(argv, { env, cwd: args.value("-D") });
}

const SHELL_OPTIONS: Grammar = {
  flags: "-c -l|--login -n -s -euxv --noprofile --norc",
  settings: "-o",
  stop: true,
};

function shell(dialect: ShellDialect): Program {
  return {
    kind: "plain",
    options: SHELL_OPTIONS,
    describe(call, args) {
      const [first, ...rest] = args.operands;
      if (
        !args.values("-o").every((name) => /^(?:pipefail|errexit|nounset|xtrace)$/.test(name)) ||
        /^[-+]/.test(first ?? "")
      ) {
        call.unknown("it changes how the shell reads commands");
      }
      if (args.has("--version", "--help") && first === undefined) return;
      if (args.has("-c")) call.shell(first ?? "", { args: rest, dialect });
      else if (args.has("-n")) call.inputs(args.operands.slice(0, 1));
      else if (first === undefined || args.has("-s")) {
        call.shell(call.stdin(), { args: [call.name, ...args.operands], dialect, stdin: UNKNOWN, sharesInput: true });
      } else runFile(call, first, rest);
    },
  };
}

function runFile(call: Call, script: string, words: string[]): void {
  call.tool();
  call.spell([script, ...words]);
  for (const word of [script, ...words]) call.operand(word);
  noticeScript(call, script, words);
  if (call.kindOf(script) === "other") call.unknown("its script is decided at run time");
  else if (!checkoutOf(call.resolve(script) ?? "/", call.places))
    call.unvouchable("its script is outside the workspace");
}

function describeXargs(call: Call, args: Args): void {
  const command = args.operands.length > 0 ? args.operands : ["echo"];
  const input = call.input();
  const slot = args.value("-I") ?? (args.has("-i") ? (args.value("-i") ?? "{}") : undefined);
  const items = args.has("-a") ? undefined : itemsOf(input, args, slot !== undefined);
  const inner = { stdin: UNKNOWN };
  for (const word of command) call.accept(word);
  if (slot !== undefined) {
    // A later `-n` or `-L` undoes `-I`.
    if (slot === "" || args.has("-n", "-L")) call.unknown("its options are not understood");
    const filled = (item: string) => [...command.slice(0, 1), ...filledIn(command.slice(1), slot, item)];
    for (const item of items?.length === 0 ? [NO_FILE] : (items ?? [UNKNOWN])) call.run(filled(item), inner);
  } else if (!items) call.run([...command, WORDS], inner);
  else if (typeof input === "string" && !args.has("-n", "-L", "-s") && input.length < 4096)
    call.run([...command, ...items], inner);
  else if (args.value("-n") === "1" && !args.has("-L")) {
    for (const item of items) call.run([...command, item], inner);
    if (!args.has("-r")) call.run(command, inner);
  } else call.run([...command, call.some(items, !args.has("-r"))], inner);
}

function itemsOf(input: Output, args: Args, isWholeLines: boolean): string[] | undefined {
  const lines = knownLines(input);
  const delimiter = args.last("-0", "-d") === "-0" ? "\0" : args.value("-d")?.replace("\\n", "\n");
  if (lines?.end !== (delimiter ?? "\n")) return undefined;
  if (delimiter !== undefined) return lines.candidates;
  if (lines.candidates.some((line) => /["'\\]|[^\S \t]/.test(line))) return undefined;
  return lines.candidates.flatMap((line) => (isWholeLines ? line.trimStart() : line.split(/[ \t]+/))).filter(Boolean);
}

export const WRAPPERS: Programs = {
  "timeout gtimeout": wrapper(
    { flags: "--foreground --preserve-status -v|--verbose", values: "-s|--signal -k|--kill-after" },
    1,
  ),
  nice: wrapper({ values: "-n|--adjustment", numeric: true }),
  ionice: wrapper({ flags: "-t", values: "-c -n" }),
  stdbuf: wrapper({ values: "-i|--input -o|--output -e|--error" }),
  // Its command may outlive the line's later ones.
  setsid: {
    kind: "tool",
    options: { flags: "-f|--fork -w|--wait", stop: true },
    describe: (call, args) => call.run(args.operands),
  },
  caffeinate: wrapper({ flags: "-dimsu", values: "-t" }),
  nohup: wrapper({}),
  time: wrapper({ flags: "-p -v|--verbose -l -h -a", values: "-f|--format", writes: "-o|--output" }),
  command: {
    kind: "plain",
    options: { flags: "-pvV", stop: true },
    describe(call, args) {
      if (args.has("-v", "-V")) call.accept(...args.operands.slice(0, 256));
      else call.become(args.operands);
    },
  },
  env: {
    kind: "plain",
    options: { flags: "-i|--ignore-environment", settings: "-u|--unset -C|--chdir -S|--split-string", stop: true },
    describe: describeEnv,
  },
  xargs: {
    kind: "plain",
    options: {
      flags: "-0|--null -r|--no-run-if-empty -t|--verbose -x",
      optional: "-i|--replace",
      values: "-P|--max-procs",
      settings: "-I -n|--max-args -L -s -d|--delimiter",
      reads: "-a|--arg-file",
      stop: true,
    },
    describe: describeXargs,
  },
  "sudo doas pkexec run0": {
    kind: "tool",
    options: {
      flags: "-AbEHknSvlK -s -i -e",
      values: "-u|--user -g|--group -p -C",
      settings: "-D|--chdir",
      open: true,
      stop: true,
    },
    describe: describeSudo,
  },
  "su runuser": {
    kind: "tool",
    options: { settings: "-c|--command", open: true },
    describe(call, args) {
      call.signal("privilege_escalation");
      call.unvouchable("it runs as another user");
      call.shell(args.value("-c") ?? call.stdin());
    },
  },
  bash: shell("bash"),
  zsh: shell("either"),
  "sh dash": shell("sh"),
};
