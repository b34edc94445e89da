// How a program is described. docs/shell.md walks through an example.
import type { RiskSignal } from "../../proto/policy.ts";
import type { Disk, Kind } from "../base/disk.ts";
import type { Effect, Places } from "../engine/action.ts";
import type { Transfer } from "./files/transfer.ts";
import type { View } from "./files/view.ts";
import type { Sweep, WalkEntry } from "./files/walk.ts";
import type { GitReader } from "./git/reader.ts";
import type { Args, Grammar } from "./options.ts";
import type { ShellDialect } from "./shell/syntax.ts";
import type { Output } from "./words.ts";

export interface Program {
  /** plain: the effects reported are all it does. tool: it also runs code that cannot be seen. */
  kind: "plain" | "tool";
  /** Parsed before `describe`. Without it, every word is an operand and nothing is checked. */
  options?: Grammar;
  /** What every operand is, for a program that treats them alike. `input` is a file, or else standard input. */
  operands?: "input" | "list" | "write" | "operand" | "data";
  /**
   * Every version of it takes options after operands. Any other plain program that is given some is described a second
   * time, with those words as operands, which is how the BSD programs of macOS read them.
   */
  permutes?: true;
  /** Variables, beyond the common harmless ones, that leave this tool vouchable. */
  harmless?: RegExp;
  /** Reports the rest. It may be asynchronous, as when it asks git. */
  describe?(call: Call, args: Args): void | Promise<void>;
}

/**
 * Keyed by name, or by several names with spaces between. A tool also answers to its name with a version
 * (`python3.12`). The key `*` describes every program that has no entry.
 */
export type Programs = Record<string, Program>;

/** Where and how an inner command runs. */
export interface Inner {
  /** Relative to the call's own folder. */
  cwd?: string;
  /** Variables to add. */
  env?: Record<string, string>;
  stdin?: Output;
  /** The name is looked up somewhere of the runner's own, so even `cat` is no more than a tool. */
  foreign?: boolean;
}

export interface Script extends Inner {
  /** From `$0` on. */
  args?: readonly string[];
  /** The script came from standard input, which its commands share. */
  sharesInput?: boolean;
  /** `sh` unless given. */
  dialect?: ShellDialect;
}

export type Extra = Partial<Pick<Effect, "signals" | "note" | "remote" | "confidence" | "login">>;

/**
 * One run of a program, and the means to report what it does.
 *
 * Words may hold the markers of words.ts. Any word that is not `isKnown` makes the command unknown, unless the
 * description `accept`s it or it is the value of an option under `values`. Paths are words, relative to `cwd`; an
 * unknown one makes the command unknown. Reports are carried out in order, once `describe` has returned.
 */
export interface Call {
  /** The base name: `git` for `/usr/bin/git` and for `./git`. */
  readonly name: string;
  /** The program as `Command.program` will have it: `git` for `/usr/bin/git`, but `./git` for `./git`. */
  readonly program: string;
  /** The words after the program's name. */
  readonly words: readonly string[];
  /** Canonical; `UNKNOWN` after a `cd` to somewhere unknown. */
  readonly cwd: string;
  /** The folder as the shell spells it. */
  readonly pwd: string;
  /** The whole line, as typed. */
  readonly line: string;
  /** The variables that the line sets for this command. */
  readonly env: ReadonlyMap<string, string>;
  readonly places: Places;
  /** The disk as it is before the line runs. */
  readonly disk: Disk;
  /** Repositories as they are before the line runs. */
  readonly git: GitReader;
  /** The disk as earlier commands of the line may have left it. */
  readonly view: View;
  /** Standard input is a pipe, a file or a here-document. */
  readonly piped: boolean;
  /** It is sure to be a pipe or a here-document. A file could be `/dev/null`, which some programs take for no input. */
  readonly pipedData: boolean;
  /** Something reads standard output, so `prints` matters. */
  readonly captured: boolean;
  /** The line may go on to use what it prints as words, so it is worth walking a tree to say which paths those are. */
  readonly feedsWords: boolean;
  /** Whether an earlier command of the line changes files, or is a tool that may. */
  readonly followsChanges: boolean;

  /** This is the second description, in which the first operand ends the options. */
  readonly isBsdOrder: boolean;
  /** The file that standard input was redirected from. */
  readonly stdinFile: string | undefined;

  /** Takes standard input. The result is its text only if `isKnown`. */
  stdin(): string;
  /** Takes standard input, which may also be a choice of known lines. */
  input(): Output;
  /** Parses words, reports the files under `reads` and `writes`, and makes the command unknown on any problem. */
  parse(words: readonly string[], grammar: Grammar): Args;
  /** These words are mere data, so it does not matter if they are unknown. */
  accept(...words: string[]): void;
  /** For operands that are all treated alike: a word that stands for some of a set becomes the whole set. */
  each(words: readonly string[]): string[];
  /** Whether these words may turn out to be no words at all. */
  mayBeNone(words: readonly string[]): boolean;
  /** A word that stands for some of these. */
  some(candidates: string[], mayBeEmpty: boolean): string;
  /** Notes that a search turned up this word, which was therefore not named. */
  found(word: string): void;
  /** The canonical path that a word names, if it is known. */
  resolve(path: string): string | undefined;
  /** What is there, after links. */
  kindOf(path: string): Kind | undefined;
  /** All that may be there, given what the line has done. Undefined stands for nothing. */
  kindsOf(path: string, follow?: boolean): (Kind | undefined)[];
  /** Moves this call, as `git -C` does: later paths resolve there, and outside the workspace it cannot be vouched for. */
  chdir(path: string): void;

  /** With `sweep`, a folder stands for the files under it. */
  read(path: string, sweep?: Sweep, visit?: (found: WalkEntry) => void): void;
  /** Files to read, where `-` or none at all is standard input. */
  inputs(words: readonly string[]): void;
  /** Names only. With `sweep`, also of the folders below. */
  list(path: string, sweep?: Sweep, visit?: (found: WalkEntry) => void, follow?: boolean): void;
  /** `fs.write`, or `fs.create` where nothing is yet. `content` is the text written. */
  /** Whether its writes are not known to discard what a file held. It starts true for a tool. */
  amends: boolean;
  write(path: string, content?: string): void;
  /** A write that replaces a link, rather than going through it. */
  replace(path: string): void;
  mkdir(path: string): void;
  /** Makes something under a random name, and gives a name that stands for it. */
  temporary(template: string, kind: Kind): string;
  /** With `sweep`, a folder and all under it, counted. */
  delete(path: string, sweep?: Sweep): void;
  chmod(path: string, sweep?: Sweep): void;
  /** `to` is the new name itself, not the folder that receives it. Folders go whole. */
  move(from: string, to: string): void;
  copy(from: string, to: string, how?: Transfer): void;
  /** Applies text in the format of `apply_patch`. */
  patch(text: string): void;
  symlink(target: string, name: string): void;
  /** A word that a tool may read, if it names an existing file. `--key=file` and `@file` count too. */
  operand(word: string): void;
  /** Reports more, once the reports so far have been carried out and their `visit`s called. */
  afterwards(report: () => void): void;

  /** `net.fetch`. A method other than GET, HEAD or OPTIONS adds `remote_write`. Without a scheme it is `http`. */
  fetch(url: string, method?: string, extra?: Extra): void;
  /** `net.connect`, to `host`, `user@host:port`, `host:path` or a URL. */
  connect(address: string, extra?: Extra): void;
  /** Any other effect, such as an SQL statement. */
  effect(effect: Omit<Effect, "command">): void;
  /** Puts a signal, and a note for the person, on the command's own effect. */
  signal(signal: RiskSignal, note?: string): void;
  /** The command would change or stop Shiin. */
  control(note: string): void;

  /** Overrides the program's `kind` for this call. Nothing overrides `unknown`. */
  plain(): void;
  tool(): void;
  /** The tool changes no file, so it does not set `followsChanges` for later commands. */
  inert(): void;
  unknown(why: string): void;
  /** Stays a tool, but no rule can vouch for it. */
  unvouchable(why: string): void;
  /** Sets the text that rules match to the program and these words. The text as typed stays as an alias. */
  spell(words: readonly string[], program?: string): void;
  /** Another spelling for restrictions to match. */
  alias(text: string): void;
  /** For output that is empty if the program fails. The line is then read once for each answer. */
  assumesFailure(): boolean;
  /** What it prints, final newline included, for `$(…)`, pipes and redirects. May hold `NAME` or `NUMBER`. */
  prints(output: Output): void;

  /**
   * A harmless wrapper or a runner: the command is judged as `argv`, and keeps what was reported so far.
   * A program spelt as a path stays a tool, and only also runs `argv`, unless `spell` gave it a bare name.
   */
  become(argv: readonly string[], inner?: Inner): void;
  /** Also runs `argv`, as a simple command of its own. */
  run(argv: readonly string[], inner?: Inner): void;
  /** Also runs a script in a new shell. */
  shell(script: string, inner?: Script): void;
}
