import type { RiskSignal } from "../../../proto/policy.ts";
import type { Disk, Kind } from "../../base/disk.ts";
import type { Effect, Places } from "../../engine/action.ts";
import { tooLargeToExamine } from "../budget.ts";
import { addSignal } from "../collector.ts";
import { AMENDS, type Files } from "../files/files.ts";
import { COPY, MOVE, symlink, type Transfer, transfer } from "../files/transfer.ts";
import type { View } from "../files/view.ts";
import type { Sweep, WalkEntry } from "../files/walk.ts";
import type { GitReader } from "../git/reader.ts";
import { connectEffect, fetchEffect, pathOfFileUrl } from "../network.ts";
import { type Args, type Grammar, parseOptions } from "../options.ts";
import { applyPatch } from "../patch.ts";
import type { Call, Extra, Inner, Script } from "../program.ts";
import type { Steps } from "../steps.ts";
import { isKnown, type Output, shown, UNKNOWN } from "../words.ts";
import type { Frame } from "./context.ts";
import type { CommandReport } from "./report.ts";
import type { Folder } from "./state.ts";

/** Bounds the memory of the commands that one program starts, in characters. */
const MAX_STARTED_SIZE = 1 << 25;
const COST_OF_AN_ARGUMENT = 16;
const LOOKS_LIKE_A_PATH = /^\.\w|^[^-]*\/./;

/** Where and how a program is started. */
export interface ProgramStart {
  folder: Folder;
  env: ReadonlyMap<string, string>;
  frame: Frame;
  foreign?: boolean;
  /** Variables that the runners which started it declare harmless. */
  harmless?: RegExp[];
}

interface Started {
  argv: readonly string[];
  script?: string;
  inner: Script;
  replaces?: boolean;
}

/** Collects what a description reports. File reports wait in a queue, because they may take many slices. */
export class ProgramCall implements Call {
  readonly name: string;
  readonly program: string;
  readonly words: readonly string[];
  readonly followsChanges: boolean;
  readonly started: Started[] = [];
  /** `Args.late` of all that was parsed. */
  readonly late = new Set<string>();
  isBsdOrder = false;
  cwd: string;
  kind: "plain" | "tool";
  printed: Output = UNKNOWN;
  #spelt: string;
  #text: Output | undefined;
  #namesFiles = false;
  #startedSize = 0;
  amends: boolean;
  readonly #report: CommandReport;
  readonly #launch: ProgramStart;
  readonly #unsettled: string[];
  readonly #queue: (() => Steps)[] = [];
  #files: Files;

  constructor(
    report: CommandReport,
    launch: ProgramStart,
    kind: "plain" | "tool",
    name: string,
    program: string,
    words: readonly string[],
  ) {
    const { view } = report.line.analysis;
    this.#report = report;
    this.#launch = launch;
    this.kind = kind;
    this.amends = kind === "tool";
    this.name = name;
    this.program = program;
    this.#spelt = program;
    this.words = words;
    this.cwd = launch.folder.cwd;
    this.followsChanges = report.line.hasUnseenChanges || view.touchedNames.size > 0;
    report.folder = this.cwd;
    this.#files = report.files(this.cwd);
    this.#unsettled = words.filter((word) => !isKnown(word));
  }

  get line(): string {
    return this.#report.line.text;
  }
  get pwd(): string {
    return this.#launch.folder.pwd;
  }
  get env(): ReadonlyMap<string, string> {
    return this.#launch.env;
  }
  get places(): Places {
    return this.#report.line.analysis.places;
  }
  get view(): View {
    return this.#report.line.analysis.view;
  }
  get git(): GitReader {
    return this.#report.line.analysis.git;
  }
  get disk(): Disk {
    return this.view.disk;
  }
  get feedsWords(): boolean {
    return this.captured && /xargs|\$\(|<\(|`|\b(?:read|readarray|mapfile|eval)\b/.test(this.line);
  }
  get piped(): boolean {
    return this.#launch.frame.stdin.piped;
  }
  get pipedData(): boolean {
    return this.#launch.frame.stdin.isStream;
  }
  get stdinFile(): string | undefined {
    return this.#launch.frame.stdin.file;
  }
  get captured(): boolean {
    return this.#launch.frame.captured;
  }

  /** Whether it is the program that was described, and not some file of the same name. */
  get isGenuine(): boolean {
    return !this.#spelt.includes("/") && (this.#spelt !== this.program || this.name === this.program);
  }
  get became(): boolean {
    return this.started.some((started) => started.replaces);
  }
  get hasUnsettledWords(): boolean {
    return this.#unsettled.length > 0;
  }

  /** The same call, to be described again with its late options as operands. */
  inBsdOrder(): ProgramCall {
    const call = new ProgramCall(this.#report, this.#launch, "plain", this.name, this.program, this.words);
    call.isBsdOrder = true;
    for (const word of this.late) call.late.add(word);
    return call;
  }

  /** Whether a word is an operand only in BSD order, and there names nothing, as `-n` and `5` in `head a -n 5`. */
  #isMissingOperand(word: string): boolean {
    if (!this.isBsdOrder || !this.late.has(word) || !isKnown(word) || LOOKS_LIKE_A_PATH.test(word)) return false;
    return word === "" || this.kindsOf(word, false).every((kind) => kind === undefined);
  }

  /** Whether it is only an option or a number that BSD order would create, as `mkdir a -p` creates `-p`. */
  #isLitter(word: string): boolean {
    return /^-[^/]*$|^\d+$/.test(word) && this.#isMissingOperand(word);
  }

  *runQueued(): Steps {
    for (const work of this.#queue) yield* work();
  }

  /** Any word of a command that is not understood may be a file that it reads. */
  *guessOperands(): Steps {
    if (this.kind === "tool" || this.became || /^(?:echo|printf)$/.test(this.name)) return;
    if (!this.#namesFiles) for (const word of this.#report.line.each(this.words)) yield* this.#files.operand(word);
  }

  #later(work: (files: Files) => Steps): void {
    const files = this.#files;
    this.#namesFiles = true;
    this.#queue.push(() => work(files));
  }

  afterwards(describe: () => void): void {
    this.#queue.push(function* () {
      yield;
      describe();
    });
  }

  input(): Output {
    const { stdin } = this.#launch.frame;
    return this.kind === "plain" ? stdin.take() : stdin.invalidate();
  }

  stdin(): string {
    this.#text ??= this.input();
    return typeof this.#text === "string" ? this.#text : UNKNOWN;
  }

  parse(words: readonly string[], grammar: Grammar): Args {
    const args = parseOptions(words, grammar, this.isBsdOrder || grammar.stop);
    for (const word of args.late) this.late.add(word);
    if (args.problem) this.unknown(args.problem);
    for (const { role, value = "", second = "" } of args.options) {
      if (role === "values" || role === "pairs") this.accept(value, second);
      else if (role === "passwords") this.#password(value);
      else if (role === "reads") this.inputs([value]);
      else if (role === "writes" && value !== "-") this.write(value);
    }
    return args;
  }

  #password(word: string): void {
    const files = this.#files;
    this.accept(word);
    this.#queue.push(() => files.operand(word));
  }

  accept(...words: string[]): void {
    for (const word of words) {
      if (isKnown(word)) continue;
      const whole = this.#unsettled.indexOf(word);
      const at = whole >= 0 ? whole : this.#unsettled.findIndex((each) => /^[-\w]/.test(each) && each.endsWith(word));
      if (at >= 0) this.#unsettled.splice(at, 1);
    }
  }

  each(words: readonly string[]): string[] {
    const { line } = this.#report;
    for (const word of words) if (line.selection(word)) this.accept(word);
    return line.each(words);
  }

  mayBeNone(words: readonly string[]): boolean {
    return words.every((word) => this.#report.line.selection(word)?.mayBeEmpty);
  }

  some(candidates: string[], mayBeEmpty: boolean): string {
    return this.#report.line.some(candidates, mayBeEmpty);
  }

  found(word: string): void {
    const { line } = this.#report;
    line.matched.add(word);
    if (!line.text.includes(".shiin")) line.analysis.sweptWords.add(word);
  }

  resolve(path: string): string | undefined {
    const [spot, ...others] = this.#files.peek(path);
    return spot && !spot.unsure && others.every((other) => other.path === spot.path) ? spot.path : undefined;
  }

  kindOf(path: string): Kind | undefined {
    return this.kindsOf(path).find(Boolean);
  }

  kindsOf(path: string, follow = true): (Kind | undefined)[] {
    return this.#files.peek(path, follow).map((spot) => spot.kind);
  }

  chdir(path: string): void {
    this.cwd = this.resolve(path) ?? UNKNOWN;
    if (this.cwd === UNKNOWN) this.unknown("its folder is decided at run time");
    this.#report.folder = this.cwd;
    this.#files = this.#report.files(this.cwd);
  }

  inputs(words: readonly string[]): void {
    if (this.mayBeNone(words)) this.stdin();
    for (const word of this.each(words)) {
      if (word === "-") this.stdin();
      else this.read(word);
    }
  }

  read(path: string, sweep?: Sweep, visit?: (found: WalkEntry) => void): void {
    // Reading a folder fails, as in `cut a -d /`.
    const isFolder = this.isBsdOrder && !sweep && this.kindsOf(path).join() === "folder";
    if (isFolder || this.#isMissingOperand(path)) return;
    if (/stdin|fd\/0/.test(path)) this.stdin();
    if (!this.#leadsNowhere(path)) this.#later((files) => files.read(path, sweep, visit));
  }

  list(path: string, sweep?: Sweep, visit?: (found: WalkEntry) => void, follow = true): void {
    if (this.#isMissingOperand(path)) return;
    if (!this.#leadsNowhere(path)) this.#later((files) => files.list(path, sweep, visit, follow));
  }

  /** When go fails, `$(go env GOPATH)/pkg` is `/pkg`. If no such top folder exists, nothing is read. */
  #leadsNowhere(path: string): boolean {
    const top = this.#report.line.supposesFailure ? /^\/\w[\w.-]*(?=\/|$)/.exec(path)?.[0] : undefined;
    return top !== undefined && isKnown(path) && !path.includes("..") && !this.kindsOf(top, false).some(Boolean);
  }

  write(path: string, content?: string): void {
    const marks = this.amends ? AMENDS : {};
    if (!this.#isLitter(path)) this.#later((files) => files.write(path, content, marks));
  }

  replace(path: string): void {
    const marks = this.amends ? AMENDS : {};
    if (!this.#isLitter(path)) this.#later((files) => files.replace(path, marks));
  }

  mkdir(path: string): void {
    if (!this.#isLitter(path)) this.#later((files) => files.mkdir(path));
  }

  temporary(template: string, kind: Kind): string {
    const name = this.#files.unusedName(template, kind);
    this.#later(function* (files) {
      for (const spot of yield* files.locate(name, false)) files.report("fs.create", spot);
    });
    return name;
  }

  delete(path: string, sweep?: Sweep): void {
    if (this.#isMissingOperand(path)) return;
    const { line } = this.#report;
    const isBulk = line.matched.has(path) || (sweep !== undefined && this.kindsOf(path, false).includes("folder"));
    this.#later(function* (files) {
      yield* files.delete(path, sweep);
      if (isBulk) for (const [file, effect] of files.deleted) line.deleted.set(file, effect);
      files.deleted.clear();
    });
  }

  chmod(path: string, sweep?: Sweep): void {
    if (this.#isMissingOperand(path)) return;
    this.#report.line.hasUnseenChanges = true;
    this.#later((files) => files.chmod(path, sweep));
  }

  move(from: string, to: string): void {
    this.copy(from, to, MOVE);
  }

  copy(from: string, to: string, how: Transfer = COPY): void {
    if (!this.#isMissingOperand(from)) this.#later((files) => transfer(files, from, to, how));
  }

  patch(text: string): void {
    const report = this.#report;
    this.#later(function* (files) {
      if (!(yield* applyPatch(files, text))) report.unknown("its patch names no file");
    });
  }

  symlink(target: string, name: string): void {
    this.#later((files) => symlink(files, target, name));
  }

  operand(word: string): void {
    this.#later((files) => files.operand(word));
  }

  fetch(url: string, method?: string, extra?: Extra): void {
    const path = pathOfFileUrl(url);
    if (path) this.read(path);
    else this.#network(fetchEffect(url, method), extra);
  }

  connect(address: string, extra?: Extra): void {
    this.#network(connectEffect(address), extra);
  }

  #network(effect: Effect, extra: Extra = {}): void {
    const signals = [...new Set([...(effect.signals ?? []), ...(extra.signals ?? [])])];
    const confidence = effect.confidence === "opaque" ? "opaque" : (extra.confidence ?? effect.confidence);
    this.effect({ ...effect, ...extra, confidence, ...(signals.length > 0 && { signals }) });
  }

  effect(effect: Omit<Effect, "command">): void {
    this.#report.effects.add({ ...effect, value: shown(effect.value) });
  }

  signal(signal: RiskSignal, note?: string): void {
    addSignal(this.#report.effects.effect, signal, note && shown(note));
  }

  control(note: string): void {
    this.#report.control(note);
  }

  plain(): void {
    this.kind = "plain";
    this.amends = false;
  }

  tool(): void {
    this.kind = "tool";
  }

  inert(): void {
    this.#report.isInert = true;
  }

  unknown(why: string): void {
    this.#report.unknown(why);
  }

  unvouchable(why: string): void {
    this.#report.unvouchable(why);
  }

  spell(words: readonly string[], program = this.#spelt): void {
    this.#spelt = program;
    this.#report.spell([program, ...words].join(" "), program);
    if (program !== this.name) this.alias([this.name, ...words].join(" "));
  }

  alias(text: string): void {
    this.#report.alias(text);
  }

  assumesFailure(): boolean {
    return this.#report.line.assumes("nothing");
  }

  prints(output: Output): void {
    this.printed = output;
  }

  become(argv: readonly string[], inner: Inner = {}): void {
    this.#start({ argv, inner, replaces: true });
  }

  run(argv: readonly string[], inner: Inner = {}): void {
    this.#start({ argv, inner });
  }

  shell(script: string, inner: Script = {}): void {
    this.#start({ argv: inner.args ?? [], script, inner });
  }

  /** Unknown words are accepted here, because the inner command is checked for them itself. */
  #start(started: Started): void {
    if (started.argv.length === 0 && started.script === undefined) return;
    for (const word of started.argv) {
      this.accept(word);
      this.#startedSize += word.length + COST_OF_AN_ARGUMENT;
    }
    if (this.#startedSize > MAX_STARTED_SIZE) throw tooLargeToExamine("it starts too many commands");
    this.started.push(started);
  }
}
