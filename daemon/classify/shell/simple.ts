// A simple command: assignments, words and redirections, and then a function, a builtin or a program.
import type { Assignment, Command, Function as Definition, Word } from "unbash";
import { refChangesOf } from "../git/ref-changes.ts";
import type { Steps } from "../steps.ts";
import { NUMBER, type Output, single, UNKNOWN, unknownFrom, WORDS } from "../words.ts";
import { checkArithmetic } from "./arithmetic.ts";
import { BUILTINS } from "./builtins.ts";
import type { Frame } from "./context.ts";
import { assign } from "./declare.ts";
import { Expander } from "./expand.ts";
import { lookUp } from "./expansion.ts";
import type { Declared } from "./invocation.ts";
import { invoke } from "./invoke.ts";
import { Redirects } from "./redirects.ts";
import { CommandReport } from "./report.ts";
import {
  type Branch,
  exportedVariables,
  isSame,
  join,
  printedBy,
  type State,
  startBranch,
  withVariable,
} from "./state.ts";
import { isEvaluated, steersShell } from "./variables.ts";

const WORDS_PER_STEP = 256;

/** The branches hold only what this command printed. */
export function* runSimple(node: Command, before: State, outer: Frame): Steps<Branch[]> {
  yield;
  const expander = new Expander(outer, before);
  const declared = new Map<number, Declared>();
  const argv: string[] = [];
  for (const word of node.name ? [node.name, ...node.args] : []) {
    // After `export` and its kin, braces make several assignments of one.
    if (word.type === "Assignment" && word.value.type === "Word" && hasBraces(word.value))
      expander.complain("its braces are not understood");
    if (word.type === "Assignment") declared.set(argv.length, yield* expandAssignment(expander, word));
    const fields = word.type === "Word" ? yield* expander.fields(word) : [spelt(declared.get(argv.length))];
    for (const field of fields) if (argv.push(field) % WORDS_PER_STEP === 0) yield;
  }
  const redirects = new Redirects(expander);
  if (argv.length > 0) yield* redirects.expand(node.redirects);
  const unassigned = expander.state;
  const assignments: Declared[] = [];
  for (const assignment of node.prefix) {
    if (assignment.type !== "Assignment") continue;
    const variable = yield* expandAssignment(expander, assignment);
    assignments.push(variable);
    yield;
    if (argv.length === 0) expander.state = assign(expander, expander.state, variable);
    else expander.state = assignFor(argv, expander, variable);
  }
  if (argv.length === 0) yield* redirects.expand(node.redirects);
  if (argv.length === 0 && assignments.length > 0 && node.redirects.length > 0) {
    expander.complain("shells differ on whether its assignments come before its redirections");
  }

  if (argv.join() === "exec" && redirects.changesInput) expander.complain("it changes the input of later commands");

  const { state } = expander;
  const report = new CommandReport(outer.line, argv.length > 0 ? argv : assignments.map(spelt), state.folder.cwd);
  if (argv.length > 0 && assignments.length > 0) report.alias([...assignments.map(spelt), ...argv].join(" "));
  yield* report.addExpansion(expander);
  const files = report.files(state.folder.cwd);
  const frame = yield* redirects.open(report, files);
  const ended = yield* dispatch(report, argv, declared, state, frame);
  report.finish();

  const output = node.name ? redirects.close(files, printedBy(ended)) : node.redirects.length > 0 ? UNKNOWN : "";
  const printed =
    expander.mayFail && output !== "" && typeof output === "string" ? unknownFrom(output) + output : output;
  const lasting = (after: State) => (argv.length > 0 ? unassign(after, state, unassigned, assignments, argv) : after);
  const branches = ended.map((branch): Branch => ({ ...branch, state: lasting(branch.state), printed }));
  // A count may stay, since `$(…)` already adds a reading in which it is empty.
  const unprinted = printed === `${NUMBER}\n` ? printed : "";
  return redirects.mayFail ? [...branches, { state: unassigned, status: "failed", printed: unprinted }] : branches;
}

function hasBraces({ parts, text }: Word): boolean {
  if (!parts) return text.includes("{");
  return parts.some((part) => part.type === "BraceExpansion" || (part.type === "Literal" && part.text.includes("{")));
}

function spelt(variable: Declared | undefined): string {
  return `${variable?.name}=${variable?.values.map(single).join(" ")}`;
}

function* expandAssignment(expander: Expander, { name, value, append, index }: Assignment): Steps<Declared> {
  const old = expander.state.variables.get(name);
  if (index) checkArithmetic(expander, yield* expander.text(index));
  if (index && !/^[1-9]\d*$/.test(index.text)) expander.mayAbort();
  if (value.type === "Word") {
    const text = yield* expander.text(value);
    if (index || old?.isArray) return { name, values: [unknownFrom(text), WORDS], isArray: true };
    return { name, values: [append ? expander.bounded(single(lookUp(expander, name).join("") + text)) : text] };
  }
  const kept = append ? (old?.values ?? [WORDS]) : [];
  const values = [expander.fits(kept) ? kept : [WORDS]];
  for (const element of value.elements) {
    if (element.text.startsWith("[")) expander.complain("an array with subscripts is not understood");
    values.push(yield* expander.fields(element));
  }
  return { name, values: values.flat(), isArray: true };
}

/** An assignment that holds for one command. */
function assignFor([program]: string[], expander: Expander, { name, values, isArray }: Declared): State {
  const isForRead = name === "IFS" && program === "read";
  const { dialect } = expander.frame;
  const isRefused = expander.state.variables.get(name)?.readonly || isEvaluated(name, values.join(), dialect);
  if (isRefused || (steersShell(name, dialect) && !isForRead)) expander.complain(`it sets ${name}`);
  return withVariable(expander.state, name, { values: isArray ? [UNKNOWN] : values.map(single), exported: true });
}

/** Undoes the assignments in front of a command. Some shells keep them after a function or a builtin. */
function unassign(
  after: State,
  during: State,
  before: State,
  assignments: Declared[],
  [program = ""]: string[],
): State {
  if (assignments.length === 0) return after;
  const variables = new Map(after.variables);
  for (const { name } of assignments) {
    const old = before.variables.get(name);
    if (old) variables.set(name, old);
    else variables.delete(name);
  }
  const mayKeep = during.functions.has(program) || program === ":" || (BUILTINS.has(program) && program !== "read");
  const isRead = program === "read" && assignments.some(({ name }) => name !== "IFS");
  return mayKeep || isRead ? join({ ...after, variables }, after) : { ...after, variables };
}

function* dispatch(
  report: CommandReport,
  argv: string[],
  declared: Map<number, Declared>,
  state: State,
  frame: Frame,
): Steps<Branch[]> {
  const finished = (printed: Output): Branch[] => [{ state, status: "any", printed }];
  const [first] = argv;
  if (first === undefined) return finished("");
  if (state.functions.has(first)) return yield* callFunction(report, state.functions.get(first), argv, state, frame);
  const skipped = /^(?:command|builtin)$/.test(first) && BUILTINS.has(argv[1] ?? "") ? 1 : 0;
  const [name = "", ...words] = argv.slice(skipped);
  const builtin = BUILTINS.get(name);
  if (!builtin) {
    const launch = { folder: state.folder, env: exportedVariables(state), frame };
    const changes = refChangesOf(frame.line.analysis.view);
    const count = changes.all.length;
    changes.succeeded = state.switched;
    const printed = yield* invoke(report, argv, launch);
    const switched = changes.all.slice(count).find(({ kind }) => kind === "switch");
    if (!switched || first !== "git" || report.isUnknown) return finished(printed);
    return [
      { state: { ...state, switched }, status: "ok", printed },
      { state, status: "failed", printed },
    ];
  }
  const variables = words.map((word, at) => declared.get(at + skipped + 1) ?? word);
  const result = builtin({ name, words, variables, report, state, frame });
  const branches = Array.isArray(result) ? result : yield* result;
  // zsh's `command` passes over builtins.
  return first === "command" ? [...branches, ...finished(UNKNOWN)] : branches;
}

function* callFunction(
  report: CommandReport,
  definition: Definition | undefined,
  [name = "", ...args]: string[],
  state: State,
  frame: Frame,
): Steps<Branch[]> {
  if (!definition || frame.functions.includes(name)) {
    report.unknown(definition ? "the function calls itself" : "which function it calls is decided at run time");
    return [{ state, status: "any", printed: UNKNOWN }];
  }
  frame.line.called.add(definition);
  const inner = { ...frame, source: sources.get(definition) ?? "", loops: 0, functions: [...frame.functions, name] };
  const ended = yield* runBody(definition, { ...state, args, hidden: new Map() }, inner);
  return ended.map(({ state: after, status, printed, jump }) => {
    const variables = new Map(after.variables);
    for (const [local, outer] of after.hidden) {
      if (outer) variables.set(local, outer);
      else variables.delete(local);
    }
    const restored = { ...after, variables, args: state.args, hidden: state.hidden };
    return { state: restored, status, printed, ...(jump?.to === "exit" && { jump }) };
  });
}

/** Past the budget, a call that is the same as the function's last is not analysed again. */
function* runBody(definition: Definition, state: State, frame: Frame): Steps<Branch[]> {
  const { line, stdin } = frame;
  const { view, budget } = line.analysis;
  const last = line.lastCalls.get(definition);
  const isRepeat = last?.stdin === stdin && last.diskVersion === view.version && isSame(last.state, state);
  if (isRepeat && budget.mustHurry()) return last.ended.map((branch) => ({ ...branch, printed: UNKNOWN }));
  const diskVersion = view.version;
  const ended = yield* frame.shell.run(definition.body, [startBranch(state)], frame);
  line.lastCalls.set(definition, { state, stdin, diskVersion, ended });
  return ended;
}

/** The text that each function was defined in. */
export const sources = new WeakMap<Definition, string>();
