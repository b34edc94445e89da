// The commands that act on the shell itself. Those that do not, such as `echo`, are described as programs.
import { basename, join } from "node:path";
import type { Steps } from "../steps.ts";
import { isKnown, UNKNOWN } from "../words.ts";
import { checkArithmetic } from "./arithmetic.ts";
import { DECLARING } from "./declare.ts";
import { Expander } from "./expand.ts";
import { MOVING } from "./folders.ts";
import type { Builtin, Invocation } from "./invocation.ts";
import { invoke } from "./invoke.ts";
import { type Branch, exportedVariables, forgotten, type State } from "./state.ts";

/** Scripts that only put a toolchain's programs on the path. */
const ACTIVATE = /\/bin\/activate$/;
const TOOLCHAINS = [".nvm/nvm.sh", ".cargo/env", ".sdkman/bin/sdkman-init.sh", ".local/bin/env"];
const LAST_SIGNAL = /^(?:0|EXIT|(?:SIG)?(?:INT|TERM|HUP|QUIT))$/;

function ended(state: State): Branch[] {
  return [{ state, status: "any", printed: UNKNOWN }];
}

function leave({ name, words, report, state, frame }: Invocation): Branch[] {
  const [count = "1"] = words;
  const stays: Branch = { state, status: "any", printed: "" };
  // zsh evaluates the operand as arithmetic.
  const expander = new Expander(frame, state);
  checkArithmetic(expander, count);
  if (expander.problem) report.unknown(expander.problem);
  const to = name as "break" | "continue" | "return" | "exit";
  if (to === "exit") return [{ ...stays, jump: { to, levels: 0 } }, ...(words.length > 1 ? [stays] : [])];
  if (to === "return") return frame.functions.length > 0 ? [{ ...stays, jump: { to, levels: 0 } }] : [stays];
  // Some shells let it end a loop of the function's caller.
  if (!/^[1-9]\d*$/.test(count) || (frame.loops < Number(count) && frame.functions.length > 0)) {
    report.unknown("which loop it leaves is not understood");
  }
  return frame.loops > 0 ? [{ ...stays, jump: { to, levels: Math.min(Number(count) || 1, frame.loops) } }] : [stays];
}

function* evalText({ words, report, state, frame }: Invocation): Steps<Branch[]> {
  const text = words.join(" ");
  report.unknown("it runs text as a command");
  yield* frame.shell.script(text, state, frame);
  return ended(state);
}

/** Judged like a script that a shell runs. It may then have changed anything in this shell. */
function* source({ words, report, state, frame }: Invocation): Steps<Branch[]> {
  const [script = UNKNOWN, ...args] = words;
  const { places, view } = frame.line.analysis;
  const toolchain = TOOLCHAINS.find(
    (name) => script === join(places.home, name) && !view.touchedNames.has(basename(name)),
  );
  const isSetup = args.length === 0 && (toolchain !== undefined || ACTIVATE.test(script));
  const launch = { folder: state.folder, env: exportedVariables(state), frame };
  yield* invoke(report, toolchain && isSetup ? ["source"] : ["bash", "--", script, ...args], launch);
  report.spell(["source", toolchain ? `~/${toolchain}` : script.replace(/^\.\//, ""), ...args].join(" "), "source");
  return ended(isSetup ? state : forgotten(state));
}

function trap({ words, report, state, frame }: Invocation): Branch[] {
  const [script = "", ...signals] = words[0] === "--" ? words.slice(1) : words;
  if (!isKnown(script) || !signals.every((signal) => LAST_SIGNAL.test(signal))) {
    report.unknown("what it runs, or when, is decided at run time");
  } else if (signals.length > 0 && script !== "-" && !frame.traps.some((set) => set.script === script)) {
    frame.traps.push({ script, state });
  }
  return ended(state);
}

function* exec({ words, report, state, frame }: Invocation): Steps<Branch[]> {
  if (words[0]?.startsWith("-")) report.unknown("the options of exec are not understood");
  else if (words.length > 0)
    yield* invoke(report, words, { folder: state.folder, env: exportedVariables(state), frame });
  return ended(state);
}

function letArithmetic({ words, report, state, frame }: Invocation): Branch[] {
  const expander = new Expander(frame, state);
  for (const word of words) checkArithmetic(expander, word);
  if (expander.problem) report.unknown(expander.problem);
  return ended(expander.state);
}

/** Harmless with these words, and otherwise a change to how later commands are read or found. */
function harmlessWith(usual: RegExp): Builtin {
  return ({ name, words, report, state }) => {
    if (!words.every((word) => usual.test(word))) {
      report.unknown(`${name} changes how the shell reads or runs commands`);
    }
    return ended(state);
  };
}

const TABLE: Record<string, Builtin> = {
  ...DECLARING,
  ...MOVING,
  "exit return break continue": leave,
  "source .": source,
  eval: evalText,
  let: letArithmetic,
  trap,
  exec,
  "wait disown": harmlessWith(/^(?:%?[\d\ufdd4]+|-[nah])$/),
  "jobs dirs times": harmlessWith(/^-[lprsv]+$/),
  umask: harmlessWith(/^(?:-S|0{1,2}\d\d)$/),
  ulimit: harmlessWith(/^(?:-[a-zA-Z]+|unlimited)$/),
  hash: harmlessWith(/^(?:-r|\w[\w.-]*)$/),
  "alias unalias shopt setopt unsetopt emulate enable disable bind getopts autoload zmodload compgen complete builtin":
    harmlessWith(/^$/),
};

export const BUILTINS = new Map(
  Object.entries(TABLE).flatMap(([names, builtin]) => names.split(" ").map((name) => [name, builtin] as const)),
);
