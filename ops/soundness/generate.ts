import { BASICS } from "../../daemon/classify/programs/index.ts";
import { CHOICES, CONSTRUCTS, PROGRAM_TEMPLATES } from "./templates.ts";

/** Would wait for ever. */
const ENDLESS = /^tail (?:-[fF]|--follow|--retry)$/;
const MAX_DEPTH = 2;

export const TEMPLATES = new Map(
  Object.entries(PROGRAM_TEMPLATES).flatMap(([names, all]) => names.split(" ").map((name) => [name, all] as const)),
);

/** Programs that change or search files, where a mistake is likeliest and costs most. */
const FAVOURITES = "cat cat cat cp cp mv mv ln rm rm grep rg find find sed awk tar mkdir touch tee chmod".split(" ");

/** The programs that are judged in both orders. */
export const REORDERED = [...BASICS]
  .filter(([, { kind, options, permutes }]) => kind === "plain" && options && !options.stop && !permutes)
  .map(([name]) => name);

export class Generator {
  #seed: number;

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** One use of a program, on its own. */
  use(name: string): string {
    return `${name} ${this.#fill(this.#pick(TEMPLATES.get(name) ?? [""]), MAX_DEPTH, name)}`;
  }

  /** A use of a program with more of its options after the operands, where GNU and BSD read them differently. */
  reordered(name = this.#pick(REORDERED)): string {
    return `${this.use(name)} ${this.#options(name)}`;
  }

  line(): string {
    return this.#below(3) === 0 ? this.#simple() : this.#fill(this.#pick(CONSTRUCTS), 1);
  }

  #below(limit: number): number {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#seed / 2 ** 32) * limit);
  }

  #pick(choices: readonly string[]): string {
    return choices[this.#below(choices.length)] ?? "";
  }

  #simple(): string {
    return this.use(this.#pick(this.#below(3) === 0 ? [...TEMPLATES.keys()] : FAVOURITES));
  }

  #fill(template: string, depth: number, program = ""): string {
    return template.replace(/%([A-Z])/g, (_, letter: string) => {
      if (letter === "O") return this.#options(program);
      if (letter === "X") return this.use(this.#pick(FAVOURITES));
      if (letter === "Q") return `'${this.#fill(this.#pick(CONSTRUCTS), MAX_DEPTH).replaceAll("'", "'\\''")}'`;
      if (letter !== "C") return this.#fill(this.#pick(CHOICES[letter] ?? []), depth);
      const nests = depth < MAX_DEPTH && this.#below(4) === 0;
      return nests ? `{ ${this.#fill(this.#pick(CONSTRUCTS), depth + 1)}; }` : this.#simple();
    });
  }

  /** Drawn from the description itself, so that every option that it accepts gets tried. */
  #options(program: string): string {
    const grammar = BASICS.get(program)?.options ?? {};
    const spellings = (list = "", value = "") =>
      (list.match(/\S+/g) ?? [])
        .flatMap((entry) =>
          /^-[^-|]{2,}$/.test(entry) && !grammar.whole
            ? [...entry.slice(1)].map((letter) => `-${letter}`)
            : entry.split("|"),
        )
        .filter((option) => !ENDLESS.test(`${program} ${option}`))
        .map((option) => `${option} ${value}`);
    const all = [
      ...spellings(grammar.flags),
      ...spellings(grammar.optional),
      // A value that names a file shows an option that is wrongly thought to take one.
      ...spellings(grammar.values, this.#pick(["1", "1", "b.txt"])),
      ...spellings(grammar.settings, this.#pick(["1", "%D"])),
      ...spellings(grammar.reads, "%F"),
      ...spellings(grammar.writes, "%P"),
    ];
    return Array.from({ length: this.#below(4) }, () => this.#fill(this.#pick(all), MAX_DEPTH)).join(" ");
  }
}
