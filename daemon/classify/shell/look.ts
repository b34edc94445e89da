import { CONTROL } from "../../engine/action.ts";
import { Files } from "../files/files.ts";
import type { CommandLedger } from "../findings.ts";
import type { Steps } from "../steps.ts";
import { isKnown, shown } from "../words.ts";
import type { Line } from "./context.ts";
import type { Expander } from "./expand.ts";

/** One look at one simple command, through all its wrappers. */
export class Look {
  readonly line: Line;
  readonly ledger: CommandLedger;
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

  constructor(line: Line, words: readonly string[], cwd: string) {
    this.line = line;
    this.folder = cwd;
    this.ledger = line.ledger(words, cwd);
    line.inquiry.budget.startCommand(this.ledger);
    this.#text = words.join(" ");
    this.#program = words[0] ?? "";
  }

  get isUnknown(): boolean {
    return this.#unknown !== undefined;
  }

  get text(): string {
    return this.#text;
  }

  files(cwd: string): Files {
    return new Files(this.line.inquiry, this.ledger, cwd, (why) => this.unknown(why));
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
    this.ledger.add({ kind: "control", value: shown(this.#text), confidence: "exact", action_type: CONTROL, note });
  }

  /** Takes over what expanding the command's words found. */
  *adopt({ problem, listed }: Expander): Steps {
    if (problem) this.unknown(problem);
    for (const folder of listed.splice(0)) yield* this.files("/").list(folder);
  }

  settle(): void {
    const text = shown(this.#text);
    const aliases = [...new Set([...this.#aliases].map(shown))].filter((alias) => alias !== text);
    const kind = this.#unknown ? "unknown" : this.#unvouchable ? "tool" : this.kind;
    const why = this.#unknown ?? this.#unvouchable;
    if (kind !== "plain" && (why || !this.isInert)) this.line.isClouded = true;
    this.ledger.settle({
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
  const look = new Look(expander.frame.line, [text], expander.state.folder.cwd);
  yield* look.adopt(expander);
  look.settle();
}
