// The one option parser behind every program description.
import { takesPassword } from "../base/passwords.ts";
import { isKnown, isSingle, mayBeOption, NUMBER, shown } from "./words.ts";

/**
 * A program's options. Each field lists options separated by spaces, with an option's spellings joined by `|`:
 * `"-r|-R|--recursive -f|--force"`. `-abc` declares three short options, unless `whole` is set.
 */
export interface Grammar {
  /** Take no value. */
  flags?: string;
  /** Take a value only when it is attached: `--color=always`, `-i.bak`. */
  optional?: string;
  /** Take a value that is mere data, so it may be unknown. */
  values?: string;
  /** Take a password, which is a path only if some file has that name. */
  passwords?: string;
  /** Take a value that the description looks at, so it must be known. */
  settings?: string;
  /** Take two values. */
  pairs?: string;
  /** Take a file that the program reads, or `-`. */
  reads?: string;
  /** Take a file that the program writes, or `-`. */
  writes?: string;
  /** Change what runs: the command is unknown. */
  refused?: string;
  /** An undeclared option is taken for a flag. Otherwise it makes the command unknown. */
  open?: boolean;
  /** A long option may be cut short, as with `git push --forc`. */
  abbreviated?: boolean;
  /** Options are whole words even after one dash, and two dashes mean the same, as in Go. */
  whole?: boolean;
  /** The first operand ends the options: wrappers, and programs with subcommands. */
  stop?: boolean;
  /** `-20` is an option, found under the name `-#`. */
  numeric?: boolean;
}

const ROLES = ["flags", "optional", "values", "passwords", "settings", "pairs", "reads", "writes", "refused"] as const;
type Role = (typeof ROLES)[number];

export interface Option {
  /** Every spelling of the option. */
  names: readonly string[];
  /** `flags` for an undeclared one. */
  role: Role;
  value?: string;
  second?: string;
}

export class Args {
  /** In the order given. */
  readonly options: Option[] = [];
  readonly operands: string[] = [];
  /** How many operands came before `--`, if it was given. */
  dashes: number | undefined;
  /** The words after the first operand that were taken for options or their values. To a BSD program they are operands. */
  readonly late: string[] = [];
  /** Why the words cannot be understood, if they cannot. */
  problem: string | undefined;

  /** Whether any of these options was given, in any of its spellings. */
  has(...names: string[]): boolean {
    return this.options.some((option) => isOneOf(option, names));
  }

  /** The last value given. */
  value(...names: string[]): string | undefined {
    return this.values(...names).at(-1);
  }

  values(...names: string[]): string[] {
    return this.options.flatMap((option) => (isOneOf(option, names) ? (option.value ?? []) : []));
  }

  /** Whichever of these options came last, for options that override each other. */
  last(...names: string[]): string | undefined {
    const option = this.options.findLast((given) => isOneOf(given, names));
    return names.find((name) => option?.names.includes(name));
  }
}

function isOneOf(option: Option, names: string[]): boolean {
  return option.names.some((name) => names.includes(name));
}

const tables = new WeakMap<Grammar, Map<string, Option>>();

function tableOf(grammar: Grammar): Map<string, Option> {
  let table = tables.get(grammar);
  if (table) return table;
  table = new Map();
  for (const role of ROLES) {
    for (const entry of grammar[role]?.match(/\S+/g) ?? []) {
      const isCluster = !grammar.whole && /^-[^-|]{2,}$/.test(entry);
      const groups = isCluster ? [...entry.slice(1)].map((letter) => [`-${letter}`]) : [entry.split("|")];
      for (const names of groups) for (const name of names) table.set(name, { names, role });
    }
  }
  tables.set(grammar, table);
  return table;
}

const NUMERIC = new RegExp(`^-[\\d${NUMBER}]+$`);

/** Declare a grammar once, as a constant: its table is built on first use and kept. */
export function parseOptions(words: readonly string[], grammar: Grammar, stop = grammar.stop === true): Args {
  return new Parser(words, grammar).parse(stop);
}

class Parser {
  readonly #args = new Args();
  readonly #words: readonly string[];
  readonly #grammar: Grammar;
  readonly #table: Map<string, Option>;
  #next = 0;

  constructor(words: readonly string[], grammar: Grammar) {
    this.#words = words;
    this.#grammar = grammar;
    this.#table = tableOf(grammar);
  }

  parse(stop: boolean): Args {
    const args = this.#args;
    let ended = false;
    for (let word = this.#take(); word !== undefined; word = this.#take()) {
      const [first, operands] = [this.#next - 1, args.operands.length];
      if (ended) args.operands.push(word);
      else if (word === "--") {
        args.dashes = args.operands.length;
        ended = true;
      } else if (word.length > 1 && word.startsWith("-")) this.#option(word);
      else {
        if (mayBeOption(word)) this.#complain("an argument is decided at run time");
        args.operands.push(word);
        ended = stop;
      }
      if (operands > 0 && operands === args.operands.length) args.late.push(...this.#words.slice(first, this.#next));
    }
    return args;
  }

  #take(): string | undefined {
    return this.#words[this.#next++];
  }

  #complain(problem: string): void {
    this.#args.problem ??= problem;
  }

  #option(word: string): void {
    if (this.#grammar.numeric && NUMERIC.test(word)) {
      this.#args.options.push({ names: ["-#"], role: "flags", value: word.slice(1) });
    } else if (word.startsWith("--") || this.#grammar.whole) {
      const equals = word.indexOf("=");
      if (equals < 0) this.#add(this.#find(word), undefined);
      else this.#add(this.#find(word.slice(0, equals)), word.slice(equals + 1));
    } else this.#cluster(word);
  }

  #cluster(word: string): void {
    for (let at = 1; at < word.length; at++) {
      const option = this.#find(`-${word[at]}`);
      const takesRest = option.role !== "flags";
      this.#add(option, (takesRest && word.slice(at + 1)) || undefined);
      if (takesRest) return;
    }
  }

  #find(name: string): Option {
    const { whole, open } = this.#grammar;
    const otherDashes = name.startsWith("--") ? name.slice(1) : `-${name}`;
    const declared = this.#table.get(name) ?? (whole ? this.#table.get(otherDashes) : this.#completed(name));
    if (declared) return declared;
    if (!isKnown(name)) this.#complain("an option is decided at run time");
    else if (!open && name !== "--help" && name !== "--version") {
      this.#complain(`the option ${shown(name)} is not understood`);
    }
    // The command is unknown by now, so the next word is kept from being taken for a path.
    const isPassword = !open && takesPassword(name) && !this.#words[this.#next]?.startsWith("-");
    return { names: [name], role: isPassword ? "passwords" : "flags" };
  }

  #completed(name: string): Option | undefined {
    if (!this.#grammar.abbreviated || !name.startsWith("--")) return undefined;
    const fits = [...this.#table].filter(([full]) => full.startsWith(name)).map(([, option]) => option);
    return fits.find((option) => option.role === "refused") ?? fits[0];
  }

  #add({ names, role }: Option, attached: string | undefined): void {
    if (role === "refused") this.#complain(`the option ${names[0]} changes what runs`);
    const needsValue = role !== "flags" && role !== "optional" && role !== "refused";
    const value = attached ?? (needsValue ? this.#take() : undefined);
    const second = role === "pairs" ? this.#take() : undefined;
    const isSettled = role === "values" || role === "passwords" || role === "pairs" ? isSingle : isKnown;
    if (!isSettled(value ?? "") || !isSettled(second ?? "")) {
      this.#complain(`the value of ${names[0]} is decided at run time`);
    }
    this.#args.options.push({ names, role, value, second });
  }
}
