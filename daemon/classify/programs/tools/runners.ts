// Programs that start another, and are judged by what they start.
import { basename } from "node:path";
import type { Call, Inner } from "../../program.ts";
import { noticeMention, noticeScript } from "./control.ts";
import { load, passOn } from "./operands.ts";
import { noticeWrapped } from "./services.ts";
import { ruleNameOf, type Tool, tools } from "./tool.ts";

/** Judges the call as `argv`. A runner that is spelt as an unusual path may be any program, so it needs a rule too. */
export function delegate(call: Call, argv: readonly string[], inner: Inner = {}): void {
  if (argv.length === 0) return;
  if (ruleNameOf(call).includes("/")) call.run(argv, { foreign: true, ...inner });
  else call.become(argv, { foreign: true, ...inner });
}

/** A runner that first downloads what it runs, or runs it among other packages. Both need a rule. */
export function fetchAndRun(call: Call, [spec, ...words]: readonly string[]): void {
  if (spec === undefined) return;
  const name = basename(spec.replace(/(?<=.)(@|[=<>~]=|\[|#).*$/s, "")).replace(/\.git$/, "");
  call.run([name || spec, ...words], { foreign: true });
}

/** Code on the command line or on standard input. */
export function inline(call: Call, code: string, words: readonly string[] = []): void {
  call.unknown("it runs inline code");
  noticeMention(call, [code, ...words].join(" "));
  for (const word of words) call.operand(word);
}

/** An interpreter's operands: a file and its arguments, or else standard input. */
export function runScript(call: Call, [script = "-", ...words]: readonly string[]): void {
  if (/^(-|\/dev\/(stdin|fd\/.*))$/.test(script)) {
    if (call.piped) inline(call, call.stdin(), words);
    return;
  }
  load(call, script);
  noticeScript(call, script, words);
  for (const word of words) passOn(call, word);
}

/** A subcommand such as `poetry run`. Any option that is not listed makes it unknown, since it may take a value. */
export const RUNNER: Tool = {
  runs: true,
  open: false,
  describe: (call, { operands }) => delegate(call, operands),
};

/** A runner that gives its command variables or packages that we cannot see, so that both need a rule. */
const SURROUNDING: Tool = {
  runs: true,
  describe(call, { operands }) {
    const argv = operands.slice(operands.indexOf("--") + 1);
    if (argv.length > 0) call.run(argv);
    noticeWrapped(call);
  },
};

export const RUNNERS = tools({
  "asdf rbenv pyenv nodenv": { commands: { exec: RUNNER } },
  fnm: { commands: { exec: { ...RUNNER, values: "--using" } } },
  volta: { commands: { run: { ...RUNNER, values: "--node --npm --pnpm --yarn" } } },
  corepack: {
    runs: true,
    describe: (call, { operands }) =>
      /^(npm|pnpm|yarn)$/.test(operands[0] ?? "") ? delegate(call, operands) : undefined,
  },
  rustup: { commands: { run: { ...RUNNER, describe: (call, { operands }) => delegate(call, operands.slice(1)) } } },
  "conda mamba micromamba": {
    commands: { run: { ...RUNNER, flags: "--no-capture-output --live-stream", values: "-n|--name", moves: "--cwd" } },
  },
  "cross-env": {
    runs: true,
    describe(call, { operands }) {
      const start = operands.findIndex((word) => !/^\w+=/.test(word));
      const env = Object.fromEntries(operands.slice(0, start).map((word) => word.split(/=(.*)/s)));
      if (start >= 0) delegate(call, operands.slice(start), { env });
    },
  },
  "xvfb-run": { ...RUNNER, flags: "-a|--auto-servernum", values: "-n|--server-num -s|--server-args" },
  "c8 nyc": { ...RUNNER, flags: "--all --check-coverage", values: "-r|--reporter -n|--include -x|--exclude" },
  dotenv: { ...SURROUNDING, reads: "-e" },
  "dotenvx doppler op infisical devbox": {
    commands: { run: SURROUNDING },
    reveals: /^(read|secrets|export|get|item get)\b/,
  },
  direnv: {
    commands: {
      exec: {
        ...SURROUNDING,
        describe: (call, { operands }) => (operands[1] ? call.run(operands.slice(1)) : undefined),
      },
    },
  },
});
