import { CONTROL } from "../../engine/action.ts";
import type { CommandEffects } from "../collector.ts";
import { Files } from "../files/files.ts";
import { refChangesOf } from "../git/ref-changes.ts";
import type { Steps } from "../steps.ts";
import { isKnown, shown } from "../words.ts";
import type { ShellLine } from "./context.ts";
import type { Expander } from "./expand.ts";

/** What is learnt of one simple command and its wrappers in one state of the shell. `finish` records it. */
export class CommandReport {
  readonly line: ShellLine;
  readonly effects: CommandEffects;
  kind: "plain" | "tool" = "plain";
  /** A tool that changes no file. */
  isInert = false;
  /** Where the command runs, after any option such as `-C`. */
  folder: string;
  #text: string;
  #program: string;
  #unknown: string | undefined;
  #unvouchable: string | undefined;
  readonly #aliases = new Set<string>();

  constructor(line: ShellLine, words: readonly string[], cwd: string) {
    this.line = line;
    this.folder = cwd;
    this.effects = line.effectsOf(words, cwd);
    this.#text = words.join(" ");
    const { budget } = line.analysis;
    budget.spend("command");
    budget.spend("character", this.#text.length);
    budget.startCommand(this.effects);
    this.#program = words[0] ?? "";
  }

  get isUnknown(): boolean {
    return this.#unknown !== undefined;
  }

  get text(): string {
    return this.#text;
  }

  files(cwd: string): Files {
    return new Files(this.line.analysis, this.effects, cwd, (why) => this.unknown(why));
  }

  unknown(why: string): void {
    this.#unknown ??= why;
  }

  unvouchable(why: string): void {
    this.#unvouchable ??= why;
  }

  /** Sets the text that rules match. The earlier one stays as an alias. */
  spell(text: string, program = this.#program): void {
    this.#aliases.add(this.#text);
    this.#text = text;
    this.#program = program;
  }

  alias(text: string): void {
    this.#aliases.add(text);
  }

  control(note: string): void {
    this.effects.add({ kind: "control", value: shown(this.#text), confidence: "exact", action_type: CONTROL, note });
  }

  /** Adds the problem and the listed folders that came of expanding the command's words. */
  *addExpansion({ problem, listed }: Expander): Steps {
    if (problem) this.unknown(problem);
    for (const folder of listed.splice(0)) yield* this.files("/").list(folder);
  }

  /** Records the command's text and kind. */
  finish(): void {
    const text = shown(this.#text);
    const aliases = [...new Set([...this.#aliases].map(shown))].filter((alias) => alias !== text);
    const kind = this.#unknown ? "unknown" : this.#unvouchable ? "tool" : this.kind;
    const why = this.#unknown ?? this.#unvouchable;
    if (kind !== "plain" && (why || !this.isInert)) {
      this.line.hasUnseenChanges = true;
      // From inside the sandbox, a push is decided again at the door, on the branch that is checked out by then.
      const { isConfined, view } = this.line.analysis;
      if (!isConfined && !/^(git|gh)$/.test(this.#program)) refChangesOf(view).add({ kind: "code" });
    }
    this.effects.finish({
      text,
      program: shown(this.#program),
      kind,
      ...(isKnown(this.folder) && { folders: [this.folder] }),
      ...(aliases.length > 0 && { aliases }),
      ...(kind === "tool" && !why && { vouchable: true }),
      ...(why && { why: shown(why) }),
    });
  }
}

/** Reports what came of expanding the words of a construct that is not a simple command. */
export function* reportConstruct(expander: Expander, text: string, always = false): Steps {
  if (!always && !expander.problem && expander.listed.length === 0) return;
  const report = new CommandReport(expander.frame.line, [text], expander.state.folder.cwd);
  yield* report.addExpansion(expander);
  report.finish();
}
