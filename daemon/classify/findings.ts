// What one classification has found so far.
import type { RiskSignal } from "../../proto/policy.ts";
import type { Classification, Command, Content, Effect } from "../engine/action.ts";
import { tooLargeToExamine } from "./budget.ts";

// These bound memory. Past either, the action is refused.
const MAX_EFFECTS = 400_000;
const MAX_CHARACTERS = 40 << 20;
/** A command's text is kept as its key, its words, its effect and an alias. */
const COPIES_OF_A_COMMAND = 4;
const STRICTNESS = ["plain", "tool", "unknown"];

export class Findings {
  readonly effects: Effect[] = [];
  readonly commands: Command[] = [];
  readonly contents: Content[] = [];
  /** The files counted as deleted, so that none counts twice. */
  readonly deleted = new Set<string>();
  /** For effects that belong to no command. */
  readonly loose = new Ledger(this);
  #unfinished = false;
  #characters = 0;

  get isUnfinished(): boolean {
    return this.#unfinished;
  }

  /** Counts text that stays in memory until the action is decided. */
  retain(characters: number): void {
    this.#characters += characters;
    if (this.#characters > MAX_CHARACTERS) throw tooLargeToExamine("it expands to too much text");
  }

  /** Makes the action opaque because classification had to stop short. */
  giveUp(why: string): void {
    if (this.#unfinished) return;
    this.#unfinished = true;
    this.effects.push({ kind: "unfinished", value: why, confidence: "opaque", action_type: "shell.exec" });
  }

  result(line: string | undefined): Classification {
    const { effects, commands, contents } = this;
    return { effects, commands, ...(line === undefined ? {} : { line }), ...(contents.length ? { contents } : {}) };
  }
}

/** A set of effects without repeats. */
export class Ledger {
  readonly findings: Findings;
  protected readonly index: number | undefined;
  /** By value, which is cheap to look up: few effects share one. */
  readonly #added = new Map<string, Effect[]>();
  #count: Effect | undefined;

  constructor(findings: Findings, index?: number) {
    this.findings = findings;
    this.index = index;
  }

  /** Takes over `effect`, and returns it or its earlier twin. */
  add(effect: Effect): Effect {
    if (this.index !== undefined) effect.command = this.index;
    const others = this.#added.get(effect.value);
    const twin = others?.find((other) => other.action_type === effect.action_type && isTwin(other, effect));
    if (twin) return twin;
    if (this.findings.effects.length > MAX_EFFECTS) throw tooLargeToExamine("it has too many effects to list");
    if (!effect.swept) this.findings.retain(effect.value.length);
    this.findings.effects.push(effect);
    if (!others?.push(effect)) this.#added.set(effect.value, [effect]);
    return effect;
  }

  countDeleted(file: string): void {
    if (this.findings.deleted.has(file)) return;
    this.findings.deleted.add(file);
    this.#count ??= this.add({ kind: "count", value: "0", confidence: "exact", action_type: "fs.delete" });
    this.#count.value = String(Number(this.#count.value) + 1);
  }
}

function isTwin(one: Effect, other: Effect): boolean {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function addSignal(effect: Effect, signal: RiskSignal, note?: string): void {
  if (!effect.signals?.includes(signal)) effect.signals = [...(effect.signals ?? []), signal];
  if (note) effect.note = note;
}

/** One simple command. It may be looked at several times, in each state the shell could be in; the strictest stands. */
export class CommandLedger extends Ledger {
  readonly effect: Effect;
  readonly #command: Command;
  #isSettled = false;

  constructor(findings: Findings, words: string[]) {
    super(findings, findings.commands.length);
    const text = words.join(" ");
    findings.retain(text.length * COPIES_OF_A_COMMAND);
    this.#command = { text, program: words[0] ?? "", kind: "unknown", why: "it was not examined in time" };
    findings.commands.push(this.#command);
    this.effect = this.add({ kind: "command", value: text, confidence: "opaque", action_type: "shell.exec" });
  }

  settle(seen: Command): void {
    const command = this.#command;
    const isNew = (text: string) => text !== command.text && !command.aliases?.includes(text);
    for (const text of [seen.text, ...(seen.aliases ?? [])]) if (isNew(text)) this.findings.retain(text.length);
    if (!this.#isSettled) {
      delete command.why;
      Object.assign(command, seen);
    } else if (seen.text !== command.text && seen.kind !== "plain") {
      this.#settleApart(seen);
      return;
    } else this.#merge(seen);
    this.#isSettled = true;
    this.effect.value = command.text;
    this.effect.confidence = command.kind === "plain" ? "exact" : "opaque";
    if (command.why && !this.effect.signals) this.effect.note = command.why;
  }

  readonly #others = new Map<string, CommandLedger>();

  /** A tool that may run under another text needs a rule for that text too. */
  #settleApart(seen: Command): void {
    const other = this.#others.get(seen.text) ?? new CommandLedger(this.findings, [seen.text]);
    this.#others.set(seen.text, other);
    other.settle(seen);
  }

  #merge(seen: Command): void {
    const command = this.#command;
    const aliases = new Set([...(command.aliases ?? []), seen.text, ...(seen.aliases ?? [])]);
    aliases.delete(command.text);
    if (aliases.size > 0) command.aliases = [...aliases];
    if (seen.folders) command.folders = [...new Set([...(command.folders ?? []), ...seen.folders])];
    const stricter = STRICTNESS.indexOf(seen.kind) - STRICTNESS.indexOf(command.kind);
    if (stricter < 0 || (stricter === 0 && (seen.vouchable || !command.vouchable))) return;
    command.kind = seen.kind;
    if (seen.why) command.why = seen.why;
    if (seen.vouchable) command.vouchable = true;
    else delete command.vouchable;
  }
}
