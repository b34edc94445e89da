// The builtins that set variables.
import { parseOptions } from "../options.ts";
import { isHarmlessToSome } from "../programs/index.ts";
import { isExact, SECRET, single, UNKNOWN, WORDS } from "../words.ts";
import type { Frame } from "./context.ts";
import type { Builtin, Invocation } from "./invocation.ts";
import { type Branch, type State, type Variable, withVariable } from "./state.ts";
import {
  IDENTIFIER,
  isEvaluated,
  isHarmless,
  isInherited,
  looksSecret,
  NAMES_HELPER,
  steersLater,
} from "./variables.ts";

interface Assigner {
  frame: Frame;
  complain(why: string): unknown;
}

/** An assignment that outlasts its command. */
export function assign(by: Assigner, state: State, { name, ...change }: Partial<Variable> & { name: string }): State {
  const { dialect } = by.frame;
  const variable = { values: [UNKNOWN], ...state.variables.get(name), ...change };
  const [value = ""] = variable.values;
  // A host may keep its shell, so what reaches programs must be harmless even if none runs in this line.
  const reachesLater =
    dialect === "either" && variable.values.length > 0 && isInherited(name) && !isHarmlessToAny(name, value);
  if (!IDENTIFIER.test(name)) by.complain("a variable's name is not understood");
  else if (steersLater(name, dialect) || reachesLater || isEvaluated(name, value, dialect)) {
    by.complain(`it sets ${name}, which changes what later commands do`);
  } else if (state.variables.get(name)?.readonly && change.values) by.complain(`it assigns to the read-only ${name}`);
  else if (value.includes(SECRET) && !looksSecret(name)) by.complain("it copies a variable that looks like a secret");
  return withVariable(state, name, change);
}

function isHarmlessToAny(name: string, value: string): boolean {
  return isHarmless(name, value) || (!NAMES_HELPER.test(name) && isHarmlessToSome(name));
}

function assignerOf({ frame, report }: Invocation): Assigner {
  return { frame, complain: (why) => report.unknown(why) };
}

function ended(state: State): Branch[] {
  return [{ state, status: "any", printed: "" }];
}

function declare(invocation: Invocation): Branch[] {
  const { name: builtin, words, variables, report, frame } = invocation;
  const flags = words.filter(isFlag).join("");
  const isLocal = builtin !== "export" && builtin !== "readonly" && frame.functions.length > 0;
  if (!/^[-axr]*$/.test(flags)) report.unknown(`the options of ${builtin} are not understood`);
  if (words.every(isFlag)) report.unknown("it prints every variable");
  const attributes = {
    ...((builtin === "export" || flags.includes("x")) && { exported: true }),
    ...((builtin === "readonly" || flags.includes("r")) && { readonly: true }),
    ...(flags.includes("a") && { isArray: true }),
  };
  let { state } = invocation;
  for (const given of variables) {
    if (typeof given === "string" && isFlag(given)) continue;
    const variable = typeof given === "string" ? takenApart(given) : given;
    const old = state.variables.get(variable.name);
    // Text that is assigned to an array is parsed again, as its elements.
    const isParsedAgain =
      (flags.includes("a") || old?.isArray) && (old?.isArray || !variable.isArray) && variable.values;
    if (isParsedAgain || (typeof given === "string" && given.includes(WORDS)))
      report.unknown("what it assigns is not understood");
    // zsh prints a variable that is declared again.
    if (!variable.values && builtin !== "export" && looksSecret(variable.name)) report.unknown("it may print a secret");
    if (isLocal && !state.hidden.has(variable.name))
      state = { ...state, hidden: new Map(state.hidden).set(variable.name, old) };
    state = assign(assignerOf(invocation), state, {
      ...(isLocal && { values: [UNKNOWN] }),
      ...variable,
      ...attributes,
    });
  }
  // Outside a function `local` fails, and dash has no `declare`.
  const mayFail = builtin === "local" ? !isLocal : frame.dialect === "sh" && /^(?:declare|typeset)$/.test(builtin);
  return mayFail ? [...ended(state), ...ended(invocation.state)] : ended(state);
}

function isFlag(word: string): boolean {
  return /^[-+]/.test(word);
}

function takenApart(word: string): Partial<Variable> & { name: string } {
  const equals = word.indexOf("=");
  return equals < 0 ? { name: word } : { name: word.slice(0, equals), values: [single(word.slice(equals + 1))] };
}

function unset(invocation: Invocation): Branch[] {
  const { words, report, frame } = invocation;
  const args = parseOptions(words, { flags: "-v" });
  let { state } = invocation;
  if (args.problem) report.unknown(args.problem);
  for (const name of args.operands) {
    if (state.functions.has(name)) report.unknown("it may remove a function");
    // In a function it may uncover a variable that `local` hid.
    const values = frame.functions.length > 0 ? [UNKNOWN] : [];
    state = assign(assignerOf(invocation), state, { name, values, exported: false });
  }
  return ended(state);
}

function read(invocation: Invocation): Branch[] {
  const { words, report, frame } = invocation;
  const args = parseOptions(words, { flags: "-rs", settings: "-dtnNa", values: "-p" });
  if (args.problem) report.unknown(args.problem);
  const names = [...args.operands, ...args.values("-a")];
  const { offered } = frame.stdin;
  const end = args.has("-d") ? args.value("-d") || "\0" : "\n";
  const isWhole = names.length < 2 && !args.has("-t", "-n", "-N", "-a", "-p") && offered?.end === end;
  const line = isWhole && (args.has("-r") || !offered.line.includes("\\")) ? offered.line : UNKNOWN;
  const separators = invocation.state.variables.get("IFS")?.values[0];
  const isTrimmed = separators === undefined ? /^\s|\s$/.test(line) : separators !== "";
  const values = [args.has("-a") ? WORDS : isTrimmed ? UNKNOWN : line];
  if (isWhole) frame.stdin.skipLines();
  else frame.stdin.take();
  let { state } = invocation;
  for (const name of names.length > 0 ? names : ["REPLY"]) {
    state = assign(assignerOf(invocation), state, { name, values, isArray: args.has("-a") });
  }
  return ended(state);
}

function mapfile(invocation: Invocation): Branch[] {
  const args = parseOptions(invocation.words, { flags: "-t", settings: "-dns" });
  if (args.problem) invocation.report.unknown(args.problem);
  invocation.frame.stdin.take();
  const [name = "MAPFILE"] = args.operands;
  return ended(assign(assignerOf(invocation), invocation.state, { name, values: [WORDS], isArray: true }));
}

const SET_OPTION = /^(?:errexit|nounset|pipefail|xtrace|verbose|noclobber|errtrace)$/;

/** `set -e` is ignored: it only makes less run, and a host may run the line where it has no effect. */
function set({ words, report, state }: Invocation): Branch[] {
  if (words.length === 0) report.unknown("it prints every variable");
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    if (word === "--" || (isExact(word) && !/^[-+]/.test(word))) {
      return ended({ ...state, args: words.slice(at + Number(word === "--")) });
    }
    const isKnownOption =
      /^[-+](?:[euxvCE]+o?|o)$/.test(word) && (!word.endsWith("o") || SET_OPTION.test(words[++at] ?? ""));
    if (!isKnownOption) report.unknown("it changes how the shell reads commands");
  }
  return ended(state);
}

function shift({ words: [count = "1"], report, state }: Invocation): Branch[] {
  if (!/^\d+$/.test(count)) report.unknown("its count is not understood");
  const dropped = state.args.slice(0, Number(count));
  const isSure = dropped.length === Number(count) && dropped.every((word) => single(word) === word);
  return ended({ ...state, args: isSure ? state.args.slice(dropped.length) : [WORDS] });
}

export const DECLARING: Record<string, Builtin> = {
  "export local declare typeset readonly": declare,
  "mapfile readarray": mapfile,
  unset,
  read,
  set,
  shift,
};
