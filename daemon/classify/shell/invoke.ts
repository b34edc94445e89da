// Judges a program by its description.
import { basename } from "node:path";
import { checkoutOf } from "../../engine/action.ts";
import { tooLargeToExamine } from "../budget.ts";
import { Args } from "../options.ts";
import type { Inner, Program, Script } from "../program.ts";
import { findDescription } from "../programs/index.ts";
import { noticeShiin } from "../programs/tools/control.ts";
import type { Steps } from "../steps.ts";
import { isExact, isKnown, isSome, type Output, SECRET, UNKNOWN, WORDS } from "../words.ts";
import { ProgramCall, type ProgramStart } from "./call.ts";
import { Input } from "./context.ts";
import { CommandReport } from "./report.ts";
import { freshState, NOWHERE } from "./state.ts";
import { checkNesting } from "./syntax.ts";
import { isHarmless, STEERS_PROGRAMS, steersShell } from "./variables.ts";

const SYSTEM_PROGRAM = /^\/(?:usr\/(?:local\/)?|opt\/homebrew\/)?s?bin\/[^/]+$/;
/** A description is not sliced, so this bounds how long other callers wait for one. */
const MAX_WORDS = { plain: 20_000, tool: 2000 };
const UNDESCRIBED: Program = { kind: "tool", operands: "operand" };

/** Reports what running `argv` would do, and gives what it prints. */
export function* invoke(report: CommandReport, argv: readonly string[], launch: ProgramStart): Steps<Output> {
  checkNesting(launch.frame.depth);
  const [typed = "", ...given] = argv;
  const name = basename(typed);
  const program = SYSTEM_PROGRAM.test(typed) ? name : typed;
  const description =
    findDescription(name) ?? findDescription(name.toLowerCase()) ?? findDescription("*") ?? UNDESCRIBED;
  const isSpread = description.kind === "tool" && given.some(isSome);
  const all = isSpread ? yield* spreadFor(report, argv, launch) : given;
  const words = withinLimit(report, all, MAX_WORDS[description.kind]);
  if (words.length < all.length) report.unknown("it has too many arguments to examine");
  report.spell([program, ...words].join(" "), program);
  if (program !== name.toLowerCase()) report.alias([name.toLowerCase(), ...words].join(" "));
  if (!isExact(typed) || /\s/.test(typed)) report.unknown("which program it runs is decided at run time");

  const call = new ProgramCall(report, launch, description.kind, name.toLowerCase(), program, words);
  if (program.includes("/")) noticeShiin(call);
  yield* describe(call, description);
  if (description.kind === "plain" && !description.permutes && call.late.size > 0) {
    const inBsdOrder = call.inBsdOrder();
    yield* describe(inBsdOrder, description);
    if (inBsdOrder.kind === "tool") call.tool();
    if (inBsdOrder.printed !== call.printed) call.prints(UNKNOWN);
  }

  const harmless = [...(launch.harmless ?? []), ...(description.harmless ? [description.harmless] : [])];
  const printed = call.started.length > 0 ? yield* runInner(report, call, { ...launch, harmless }) : call.printed;
  if (call.hasUnsettledWords) report.unknown("an argument is decided at run time");
  if (!call.became && words.some((word) => word.includes(SECRET)) && !/^(?:test|\[)$/.test(program)) {
    report.unknown("it is given a variable that looks like a secret");
  }
  if (report.isUnknown) yield* call.guessOperands();
  if (isSpread) hideSelections(report, given);
  else if (words.some(isSome)) report.alias([program, ...report.line.each(words)].join(" "));
  if (!call.became || !call.isGenuine) setKind(report, call, launch, harmless);
  return report.kind === "plain" || (call.isGenuine && !report.isUnknown) ? printed : UNKNOWN;
}

function* describe(call: ProgramCall, description: Program): Steps {
  const args = description.options ? call.parse(call.words, description.options) : operandsOnly(call.words);
  describeOperands(call, description, args);
  const waiting = description.describe?.(call, args);
  if (waiting) yield waiting;
  yield* call.runQueued();
}

/** Leaves out matched names and numbers until the words fit. Any other word could be the one that a rule denies. */
function withinLimit({ line }: CommandReport, words: readonly string[], limit: number): readonly string[] {
  if (words.length <= limit) return words;
  const isDispensable = (word: string, at: number) =>
    at < words.length - 1 && (line.matched.has(word) || /^\d+$/.test(word));
  let room = limit - words.filter((word, at) => !isDispensable(word, at)).length;
  if (room < 0) throw tooLargeToExamine(`a command has more than ${limit} arguments`);
  return words.filter((word, at) => !isDispensable(word, at) || room-- > 0);
}

function operandsOnly(words: readonly string[]): Args {
  return Object.assign(new Args(), { operands: [...words] });
}

function describeOperands(call: ProgramCall, { operands: role }: Program, { operands }: Args): void {
  if (role === "input") call.inputs(operands);
  else if (role === "data") for (const word of operands) call.accept(word);
  else if (role) for (const word of call.each(operands)) call[role](word);
}

/** A tool is shown all the files that it may be given, and is also judged with none where there may be none. */
function* spreadFor(report: CommandReport, argv: readonly string[], launch: ProgramStart): Steps<readonly string[]> {
  const { line } = report;
  const words = argv.slice(1);
  const files = report.files(launch.folder.cwd);
  const isFile = (word: string) => /[/.]/.test(word) || files.peek(word).some((spot) => spot.kind);
  if (!line.each(words.filter(isSome)).every(isFile)) return words.map((word) => (isSome(word) ? WORDS : word));
  const fewest = argv.filter((word) => !line.selection(word)?.mayBeEmpty);
  if (fewest.length < argv.length) yield* invokeSeparately(report, fewest, launch);
  return line.each(words);
}

/** Which of the files the tool gets is not known, so its text shows only their common prefix to allow rules. */
function hideSelections(report: CommandReport, words: readonly string[]): void {
  for (const word of words) {
    const candidates = report.line.selection(word)?.candidates ?? [];
    let [shared = ""] = candidates;
    if (candidates.length < 2) continue;
    for (const candidate of candidates) while (!candidate.startsWith(shared)) shared = shared.slice(0, -1);
    const all = candidates.join(" ");
    if (!report.text.includes(all)) report.unknown("an argument is decided at run time");
    report.spell(report.text.replace(all, () => shared + UNKNOWN));
  }
}

function* invokeSeparately({ line }: CommandReport, argv: readonly string[], launch: ProgramStart): Steps {
  const report = new CommandReport(line, argv, launch.folder.cwd);
  yield* invoke(report, argv, launch);
  report.finish();
}

function setKind(
  report: CommandReport,
  call: ProgramCall,
  { env, foreign, frame }: ProgramStart,
  harmless: RegExp[],
): void {
  const names = [...env.keys()];
  const steering = names.find((name) => STEERS_PROGRAMS.test(name));
  report.kind = call.kind === "tool" || !call.isGenuine || foreign || steering ? "tool" : "plain";
  if (report.kind === "plain") return;
  frame.stdin.invalidate();
  const odd =
    steering ?? names.find((name) => !isHarmless(name, env.get(name) ?? "") && !harmless.some((own) => own.test(name)));
  if (odd) report.unvouchable(`it runs with ${odd} set`);
  if ([...env.values()].some((value) => value.includes(SECRET))) report.unvouchable("it is handed a secret");
  if (call.cwd === UNKNOWN) report.unknown("its folder is decided at run time");
  else if (!checkoutOf(call.cwd, call.places)) report.unvouchable("it runs outside the workspace");
}

/** The commands and scripts that the program starts. Gives what the whole prints. */
function* runInner(report: CommandReport, call: ProgramCall, launch: ProgramStart): Steps<Output> {
  const { line } = report;
  let printed = call.printed;
  function* runAll(): Steps {
    const began = line.analysis.budget.spent;
    // The commands so far, less the names that a search found. Past the budget, one of each form stands for the rest.
    const forms = new Set<string>();
    for (const { argv, script, inner, replaces } of call.started) {
      const form = [script, ...argv.map((word) => (line.matched.has(word) ? "" : word))].join("\0");
      if (forms.has(form) && line.analysis.budget.mustHurry(began)) continue;
      forms.add(form);
      const within = launchOf(report, call, launch, inner);
      if (script !== undefined) printed = yield* runScript(report, script, inner, within);
      else if (replaces && call.isGenuine) printed = yield* invoke(report, argv, within);
      else yield* invokeSeparately(report, argv, within);
      yield;
    }
  }
  const { version } = line.analysis.view;
  yield* runAll();
  if (call.started.length > 1) yield* line.revisit(version, runAll);
  return call.started.length > 1 || (call.kind === "tool" && !call.became) ? call.printed : printed;
}

function launchOf(report: CommandReport, call: ProgramCall, outer: ProgramStart, inner: Inner): ProgramStart {
  const spots = report.files(call.cwd).peek(inner.cwd ?? ".");
  const path = spots[0]?.path ?? UNKNOWN;
  const moved = spots.some((spot) => spot.path !== path || spot.unsure) ? NOWHERE : { cwd: path, pwd: path };
  const stays = inner.cwd === undefined && call.cwd === outer.folder.cwd;
  const stdin = inner.stdin === undefined ? outer.frame.stdin : new Input(inner.stdin);
  return {
    folder: stays ? outer.folder : moved,
    env: new Map([...outer.env, ...Object.entries(inner.env ?? {})]),
    frame: { ...outer.frame, stdin, depth: outer.frame.depth + 1 },
    foreign: outer.foreign || inner.foreign,
    harmless: outer.harmless,
  };
}

function* runScript(report: CommandReport, script: string, inner: Script, launch: ProgramStart): Steps<Output> {
  const dialect = inner.dialect ?? "sh";
  const steering = [...launch.env.keys()].find((name) => steersShell(name, dialect));
  if (steering) report.unknown(`it runs with ${steering} set`);
  if (launch.foreign) report.unvouchable("its commands are looked up elsewhere");
  if (!isKnown(script)) report.unknown("its script is decided at run time");
  const [name = UNKNOWN, ...args] = inner.args ?? [];
  const state = freshState(launch.folder, launch.env, isKnown(name) ? args : [WORDS]);
  const frame = { ...launch.frame, depth: launch.frame.depth - 1, dialect, name, functions: [] };
  const printed = yield* frame.shell.script(script, state, frame);
  // A command that reads that input consumes part of the script, and the shell resumes at an unknown place.
  if (inner.sharesInput && frame.stdin.wasRead) report.unknown("its script reads the input that it comes from");
  return printed;
}
