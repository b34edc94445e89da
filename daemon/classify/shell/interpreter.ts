// Follows a script's control flow. No command is run, so wherever it could go either way, both ways are followed.
import type { AndOr, Case, Function as Definition, If, Pipeline, Redirected, Statement, TestExpression } from "unbash";
import { tooLargeToExamine } from "../budget.ts";
import { refChangesOf } from "../git/ref-changes.ts";
import { findDescription } from "../programs/index.ts";
import type { Steps } from "../steps.ts";
import { MAX_WORD_LENGTH, NUMBER, type Output, UNKNOWN, WORDS } from "../words.ts";
import { checkArithmetic, evaluateArithmetic } from "./arithmetic.ts";
import { BUILTINS } from "./builtins.ts";
import { type Frame, Input, type Runnable, type Shell, type Trap } from "./context.ts";
import { Expander } from "./expand.ts";
import { runArithmeticFor, runFor, runWhile } from "./loops.ts";
import { Redirects } from "./redirects.ts";
import { CommandReport, reportConstruct } from "./report.ts";
import { runSimple, sources } from "./simple.ts";
import {
  type Branch,
  having,
  join,
  jumping,
  mergeBranches,
  NOWHERE,
  printedBy,
  type State,
  startBranch,
  withEntry,
  withVariable,
} from "./state.ts";
import { checkNesting, parseScript } from "./syntax.ts";
import { IDENTIFIER } from "./variables.ts";

export const SHELL: Shell = { run, subshell, script };

const NESTS = /^(?:Subshell|BraceGroup|If|For|ArithmeticFor|While|Case)$/;

function* script(source: string, state: State, outer: Frame): Steps<Output> {
  if (source.length > MAX_WORD_LENGTH) throw tooLargeToExamine("a script that it puts together is too long");
  const { script: tree, problem } = yield* parseScript(source, outer.dialect, outer.depth + 1);
  if (problem) {
    const report = new CommandReport(outer.line, [source], state.folder.cwd);
    report.unknown(problem);
    report.finish();
  }
  return yield* subshell(tree, state, { ...outer, source });
}

function* subshell(node: Runnable, state: State, outer: Frame): Steps<Output> {
  const traps: Trap[] = [];
  const source = (node.type === "Script" && node.source) || outer.source;
  const frame = { ...outer, source, traps, loops: 0, depth: outer.depth + Number(node.type === "Script") };
  const printed = printedBy(yield* run(node, [startBranch(state)], frame));
  for (const trap of traps) yield* script(trap.script, trap.state, { ...frame, captured: false });
  return traps.length > 0 ? UNKNOWN : printed;
}

function* run(node: Runnable, branches: Branch[], outer: Frame): Steps<Branch[]> {
  if (node.type === "Script" || node.type === "CompoundList") return yield* runList(node.commands, branches, outer);
  if (node.type === "AndOr") return yield* runAndOr(node, branches, outer);
  const frame = NESTS.test(node.type) ? { ...outer, depth: outer.depth + 1 } : outer;
  checkNesting(frame.depth);
  const ended: Branch[] = [];
  for (const { state: entering, printed: before } of branches) {
    frame.line.analysis.budget.spend("variable", entering.variables.size + 1);
    // If the line may have moved the shell's folder, its path is no longer known.
    const state = frame.line.analysis.view.mayHaveMoved(entering.folder.cwd)
      ? { ...entering, folder: NOWHERE }
      : entering;
    for (const branch of yield* runCommand(node, state, frame)) {
      const printed = !frame.captured ? "" : before === "" ? branch.printed : UNKNOWN;
      ended.push(printed === branch.printed ? branch : { ...branch, printed });
      for (const trap of frame.traps) trap.state = join(trap.state, branch.state);
    }
  }
  return mergeBranches(ended);
}

/** A command that no branch reaches is still analysed, in one of the `others`, so that deny rules see it. */
function* runEvenIfUnreached(node: Runnable, branches: Branch[], others: Branch[], frame: Frame): Steps<Branch[]> {
  if (branches.length > 0) return yield* run(node, branches, frame);
  yield* run(
    node,
    others.slice(0, 1).map(({ state }) => startBranch(state)),
    frame,
  );
  return [];
}

function* runList(statements: readonly Statement[], entering: Branch[], frame: Frame): Steps<Branch[]> {
  let branches = entering;
  for (const [at, { command, background }] of statements.entries()) {
    // After a failure the shell may have ended, and then printed no more.
    const mayEnd = ({ status }: Branch) => at > 0 && frame.captured && status !== "ok";
    const live = branches
      .filter(({ jump }) => !jump)
      .map((each) => (mayEnd(each) ? { ...each, printed: UNKNOWN } : each));
    const ended = background
      ? yield* detach(command, live, frame)
      : yield* runEvenIfUnreached(command, live, branches, frame);
    branches = mergeBranches([...jumping(branches), ...ended]);
  }
  return branches;
}

function* detach(node: Runnable, branches: Branch[], frame: Frame): Steps<Branch[]> {
  const { line } = frame;
  for (const { state } of branches) {
    const work = () => subshell(node, state, { ...frame, stdin: new Input(), captured: false });
    const changes = refChangesOf(line.analysis.view);
    const count = changes.all.length;
    yield* work();
    changes.isRacing ||= changes.all.slice(count).some(({ kind }) => kind === "switch");
    const { version } = line.analysis.view;
    line.postponed.push(() => line.revisit(version, work));
  }
  frame.stdin.invalidate();
  const printed = frame.captured ? UNKNOWN : "";
  return branches.map(({ state }) => ({
    state: withVariable(state, "!", { values: [NUMBER] }),
    status: "any",
    printed,
  }));
}

function* runAndOr({ commands, operators }: AndOr, entering: Branch[], frame: Frame): Steps<Branch[]> {
  let branches = entering;
  for (const [at, command] of commands.entries()) {
    const [runs, skips] = operators[at - 1] === "&&" ? (["ok", "failed"] as const) : (["failed", "ok"] as const);
    if (at === 0) branches = yield* run(command, branches, frame);
    else {
      const ended = yield* runEvenIfUnreached(command, having(runs, branches), branches, frame);
      branches = mergeBranches([...ended, ...having(skips, branches), ...jumping(branches)]);
    }
  }
  return branches;
}

/** The branches hold only what this command printed. */
function* runCommand(node: Exclude<Statement["command"], AndOr>, state: State, frame: Frame): Steps<Branch[]> {
  switch (node.type) {
    case "Command":
      return yield* runSimple(node, state, frame);
    case "Pipeline":
      return yield* runPipeline(node, state, frame);
    case "Redirected":
      return yield* runRedirected(node, state, frame);
    case "BraceGroup":
      return yield* run(node.body, [startBranch(state)], frame);
    case "If":
      return yield* runIf(node, state, frame);
    case "Case":
      return yield* runCase(node, state, frame);
    case "For":
      return yield* runFor(node, state, frame);
    case "While":
      return yield* runWhile(node, state, frame);
    case "ArithmeticFor":
      return yield* runArithmeticFor(node, state, frame);
    case "Function":
      return [startBranch(define(node, state, frame))];
    case "TestCommand":
    case "ArithmeticCommand": {
      const expander = new Expander(frame, state);
      const paths: string[] = [];
      if (node.type === "TestCommand") yield* test(node.expression, expander, paths);
      else yield* evaluateArithmetic(expander, node.body, [node.expression]);
      for (const path of paths) expander.listed.push(path.startsWith("/") ? path : `${state.folder.cwd}/${path}`);
      yield* reportConstruct(expander, frame.source.slice(node.pos, node.end), true);
      return [
        {
          state: node.type === "TestCommand" ? join(state, expander.state) : expander.state,
          status: "any",
          printed: "",
        },
      ];
    }
    default:
      return [{ state, status: "any", printed: yield* subshell(node.body, state, frame) }];
  }
}

function* runPipeline({ commands, prefixes, operators }: Pipeline, state: State, frame: Frame): Steps<Branch[]> {
  const negations = prefixes.filter((prefix) => prefix.type === "Negation").length;
  const last = commands.at(-1);
  if (!last) return [startBranch(state)];
  if (commands.length === 1) {
    const ended = yield* run(last, [startBranch(state)], frame);
    const opposite = { ok: "failed", failed: "ok", any: "any" } as const;
    return ended.map((each) => ({
      ...each,
      status: negations > 1 ? "any" : negations ? opposite[each.status] : each.status,
    }));
  }
  const pass: Pass = { ended: [], version: 0 };
  const stages = () => runStages(commands as Runnable[], operators, state, frame, pass);
  yield* stages();
  // The stages run at once, so an early one may see what a later one does.
  yield* frame.line.revisit(pass.version, stages);
  const { ended } = pass;
  const own: Branch = { state, status: "any", printed: printedBy(ended) };
  // zsh runs the last stage in the shell itself.
  return frame.dialect === "either" ? [own, ...ended.map((each): Branch => ({ ...each, status: "any" }))] : [own];
}

/** How a pipeline's last stage ended, and the view's version after its first. */
interface Pass {
  ended: Branch[];
  version: number;
}

function* runStages(commands: Runnable[], operators: readonly string[], state: State, frame: Frame, pass: Pass): Steps {
  let { stdin } = frame;
  for (const [at, command] of commands.slice(0, -1).entries()) {
    const printed = yield* subshell(command, state, { ...frame, stdin, captured: true });
    stdin = new Input(operators[at] === "|" ? printed : UNKNOWN, true);
    if (at === 0) pass.version = frame.line.analysis.view.version;
  }
  pass.ended = yield* run(commands.at(-1) as Runnable, [startBranch(state)], { ...frame, stdin });
}

function* runRedirected({ command, redirects: redirections }: Redirected, state: State, outer: Frame): Steps<Branch[]> {
  const expander = new Expander(outer, state);
  const redirects = new Redirects(expander);
  yield* redirects.expand(redirections);
  const text = outer.source.slice(redirections[0]?.pos, redirections.at(-1)?.end);
  const report = new CommandReport(outer.line, [text], state.folder.cwd);
  yield* report.addExpansion(expander);
  const files = report.files(state.folder.cwd);
  const frame = yield* redirects.open(report, files);
  report.finish();
  const ended = yield* run(command, [startBranch(expander.state)], frame);
  const printed = redirects.close(files, printedBy(ended));
  const branches = ended.map((branch) => ({ ...branch, printed }));
  return redirects.mayFail ? [...branches, { state, status: "any", printed: "" }] : branches;
}

function* runIf(node: If, state: State, frame: Frame): Steps<Branch[]> {
  let waiting = [startBranch(state)];
  const ended: Branch[] = [];
  for (const { clause, then } of [node, ...node.elif]) {
    const tested = yield* runEvenIfUnreached(clause, waiting, [startBranch(state)], frame);
    ended.push(
      ...jumping(tested),
      ...(yield* runEvenIfUnreached(then, having("ok", tested), [...tested, startBranch(state)], frame)),
    );
    waiting = having("failed", tested);
  }
  if (node.else) return [...ended, ...(yield* runEvenIfUnreached(node.else, waiting, [startBranch(state)], frame))];
  return [...ended, ...waiting.map((branch): Branch => ({ ...branch, status: "ok" }))];
}

function* runCase(node: Case, state: State, frame: Frame): Steps<Branch[]> {
  const expander = new Expander(frame, state);
  yield* expander.text(node.word);
  let ended = [startBranch(expander.state)];
  let falling: Branch[] = [];
  for (const { pattern, body, terminator } of node.items) {
    for (const word of pattern) yield* expander.text(word);
    const branches = yield* run(body, mergeBranches([startBranch(expander.state), ...falling]), frame);
    if (terminator === ";&" || terminator === ";;&")
      falling = mergeBranches([...falling, ...branches.filter(({ jump }) => !jump)]);
    ended = mergeBranches([...ended, ...branches]);
  }
  if (expander.state !== state) expander.complain("a pattern assigns a variable");
  yield* reportConstruct(expander, `case ${node.word.text}`);
  return ended;
}

/** Expands the operands of `[[ … ]]`, and collects the paths that it asks about. */
function* test(node: TestExpression, expander: Expander, paths: string[]): Steps {
  if (node.type === "TestLogical") for (const operand of node.operands) yield* test(operand, expander, paths);
  else if (node.type === "TestNot") yield* test(node.operand, expander, paths);
  else if (node.type === "TestGroup") yield* test(node.expression, expander, paths);
  else {
    for (const word of node.type === "TestUnary" ? [node.operand] : [node.left, node.right]) {
      const text = yield* expander.text(word);
      if (/^-(?:eq|ne|[lg][te]|t)$/.test(node.operator)) checkArithmetic(expander, text);
      else if (node.operator === "=~" && ["MATCH", "match"].some((name) => expander.state.variables.has(name)))
        expander.complain("zsh keeps the match in a variable that the line uses");
      else if (/^-[vR]$/.test(node.operator) && !IDENTIFIER.test(text)) expander.complain("it evaluates a subscript");
      else if (/^-(?:[^nzovR]|nt|ot|ef)$/.test(node.operator)) paths.push(text);
    }
  }
}

/** A host may keep its shell, so a function that this line never calls is judged as if called with anything. */
function define(node: Definition, state: State, frame: Frame): State {
  const { line } = frame;
  const name = node.name.value;
  const report = new CommandReport(line, [`${name}()`], state.folder.cwd);
  if (
    findDescription(name) ||
    BUILTINS.has(name) ||
    /^(?:command_not_found|TRAP|chpwd|precmd|preexec|zshexit)/.test(name)
  ) {
    report.unknown(`it changes what ${name} means`);
  }
  report.finish();
  sources.set(node, frame.source);
  const defined = { ...state, functions: withEntry(state.functions, name, node) };
  line.postponed.push(function* () {
    if (line.called.has(node)) return;
    line.called.add(node);
    yield* subshell(node.body, { ...defined, args: [WORDS] }, { ...frame, stdin: new Input(), functions: [name] });
  });
  return defined;
}
