// Collects the effects, commands and written text that one classification finds.
import type { RiskSignal } from "../../proto/policy.ts";
import type { Classification, Command, Content, Effect } from "../engine/action.ts";
import { tooLargeToExamine } from "./budget.ts";

// These bound memory. Past either, the action is refused.
const MAX_EFFECTS = 400_000;
const MAX_CHARACTERS = 40 << 20;
/** A command's text is kept as its key, its words, its effect and an alias. */
const COPIES_OF_A_COMMAND = 4;
const STRICTNESS = ["plain", "tool", "unknown"];

export class Collector {
  readonly effects: Effect[] = [];
  readonly commands: Command[] = [];
  readonly contents: Content[] = [];
  /** The files counted as deleted, so that none counts twice. */
  readonly deleted = new Set<string>();
  /** For effects that belong to no command. */
  readonly withoutCommand = new EffectSet(this);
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
  markUnfinished(why: string): void {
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
export class EffectSet {
  readonly collector: Collector;
  protected readonly index: number | undefined;
  /** By value, which is cheap to look up: few effects share one. */
  readonly #added = new Map<string, Effect[]>();
  #count: Effect | undefined;

  constructor(collector: Collector, index?: number) {
    this.collector = collector;
    this.index = index;
  }

  /** Adds `effect` itself, not a copy. Returns it, or the equal one that was added before. */
  add(effect: Effect): Effect {
    if (this.index !== undefined) effect.command = this.index;
    const others = this.#added.get(effect.value);
    const twin = others?.find((other) => other.action_type === effect.action_type && isTwin(other, effect));
    if (twin) return twin;
    if (this.collector.effects.length > MAX_EFFECTS) throw tooLargeToExamine("it has too many effects to list");
    if (!effect.swept) this.collector.retain(effect.value.length);
    this.collector.effects.push(effect);
    if (!others?.push(effect)) this.#added.set(effect.value, [effect]);
    return effect;
  }

  countDeleted(file: string): void {
    if (this.collector.deleted.has(file)) return;
    this.collector.deleted.add(file);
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

/** The effects of one simple command. It is analysed once for each state of the shell, and keeps the strictest kind. */
export class CommandEffects extends EffectSet {
  readonly effect: Effect;
  readonly #command: Command;
  #isFinished = false;

  constructor(collector: Collector, words: string[]) {
    super(collector, collector.commands.length);
    const text = words.join(" ");
    collector.retain(text.length * COPIES_OF_A_COMMAND);
    this.#command = { text, program: words[0] ?? "", kind: "unknown", why: "it was not examined" };
    collector.commands.push(this.#command);
    this.effect = this.add({ kind: "command", value: text, confidence: "opaque", action_type: "shell.exec" });
  }

  finish(seen: Command): void {
    const command = this.#command;
    const isNew = (text: string) => text !== command.text && !command.aliases?.includes(text);
    for (const text of [seen.text, ...(seen.aliases ?? [])]) if (isNew(text)) this.collector.retain(text.length);
    if (!this.#isFinished) {
      delete command.why;
      Object.assign(command, seen);
    } else if (seen.text !== command.text && seen.kind !== "plain") {
      this.#finishSeparately(seen);
      return;
    } else this.#merge(seen);
    this.#isFinished = true;
    this.effect.value = command.text;
    this.effect.confidence = command.kind === "plain" ? "exact" : "opaque";
    if (command.why && !this.effect.signals) this.effect.note = command.why;
  }

  readonly #others = new Map<string, CommandEffects>();

  /** A tool that may run under another text needs a rule for that text too. */
  #finishSeparately(seen: Command): void {
    const other = this.#others.get(seen.text) ?? new CommandEffects(this.collector, [seen.text]);
    this.#others.set(seen.text, other);
    other.finish(seen);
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
