// The HushSpec regex profile. A pattern is checked and rewritten for RE2, which matches in time linear in the text.
// RE2's own `\s` and `(?i)` differ from the profile's, so every set of characters is written out as explicit ranges.
import { RE2JS } from "re2js";
import { messageOf } from "../../../../proto/codes.ts";

type Range = [low: number, high: number];

interface Piece {
  source: string;
  /** Holds `*`, `+` or `{n,}`. */
  unbounded?: boolean;
}

const MAX_BYTES = 2048;
const LAST_CODE_POINT = 0x10ffff;
const CASE_DISTANCE = 32;
const CONTROLS: Record<string, number> = { t: 9, n: 10, v: 11, f: 12, r: 13 };
const SHORTHANDS: Record<string, Range[]> = {
  d: [span("09")],
  w: [span("09"), span("AZ"), span("__"), span("az")],
  s: [span("\t\r"), span("  ")],
};

/** Throws an Error that says what is wrong with a pattern outside the profile. */
export function compileRegex(pattern: string): RE2JS {
  if (Buffer.byteLength(pattern) > MAX_BYTES) throw new Error(`it is longer than ${MAX_BYTES} bytes`);
  const source = new Translator(pattern).translate();
  try {
    return RE2JS.compile(source);
  } catch (cause) {
    throw new Error("it repeats or nests more than 1,000 times", { cause });
  }
}

export function regexFault(pattern: string): string | undefined {
  try {
    compileRegex(pattern);
    return undefined;
  } catch (error) {
    return `is not a HushSpec regular expression: ${messageOf(error)}`;
  }
}

/** RE2 source that matches exactly `text`. */
export function literal(text: string): string {
  return text.replace(/[^A-Za-z0-9]/gu, (char) => escaped(char.codePointAt(0) ?? 0));
}

class Translator {
  #rest: string;
  readonly #flags: string;
  readonly #names = new Set<string>();

  constructor(pattern: string) {
    this.#rest = pattern;
    this.#flags = this.#take(/^\(\?([ims]+)\)/)?.[1] ?? "";
  }

  translate(): string {
    const { source } = this.#alternatives();
    if (this.#rest) throw new Error("a `)` closes no group");
    return this.#flags.includes("m") ? `(?m:${source})` : source;
  }

  #take(token: RegExp): RegExpExecArray | null {
    const found = token.exec(this.#rest);
    if (found) this.#rest = this.#rest.slice(found[0].length);
    return found;
  }

  #alternatives(): Piece {
    const whole = { source: "", unbounded: false };
    while (this.#rest && !this.#rest.startsWith(")")) {
      const bare = this.#take(/^(?:[|^$]|\\[bB])/);
      const piece = bare ? { source: bare[0] } : this.#repeated(this.#atom());
      whole.source += piece.source;
      whole.unbounded ||= Boolean(piece.unbounded);
    }
    return whole;
  }

  #repeated(atom: Piece): Piece {
    const found = this.#take(/^([*+?]|\{\d+(?:,\d*)?\})\??/);
    if (!found) return atom;
    const quantifier = (found[1] ?? "").replace(/\d+/g, (count) => String(BigInt(count)));
    const [least = 0, most = least] = quantifier.match(/\d+/g)?.map(Number) ?? [];
    if (most < least) throw new Error(`\`${quantifier}\` counts backwards`);
    const unbounded = /[*+]|,\}/.test(quantifier);
    if (unbounded && atom.unbounded) throw new Error("an unbounded repeat holds another, as in `(a+)+`");
    return { source: atom.source + quantifier, unbounded: unbounded || atom.unbounded };
  }

  #atom(): Piece {
    if (this.#take(/^\(/)) return this.#group();
    if (this.#take(/^\[/)) return { source: this.#class() };
    if (this.#take(/^\./)) return { source: this.#flags.includes("s") ? "(?s:.)" : "." };
    if (/^\{,\d*\}/.test(this.#rest)) throw new Error("write `{0,n}` for `{,n}`");
    if (/^(?:[*+?]|\{\d+(?:,\d*)?\})/.test(this.#rest)) throw new Error("a quantifier has nothing to repeat");
    const member = this.#member();
    return { source: setOf(typeof member === "number" ? this.#folded([[member, member]]) : member) };
  }

  #group(): Piece {
    const name = this.#take(/^\?P?<([A-Za-z_]\w*)>/)?.[1];
    if (name !== undefined) {
      if (this.#names.has(name)) throw new Error(`two groups are named \`${name}\``);
      this.#names.add(name);
    } else if (!this.#take(/^\?:/) && this.#rest.startsWith("?")) {
      throw new Error("lookaround and special groups are not allowed, and flags (i, m, s) only at the very start");
    }
    const inner = this.#alternatives();
    if (!this.#take(/^\)/)) throw new Error("a `(` is never closed");
    return { ...inner, source: `(?:${inner.source})` };
  }

  #class(): string {
    const negated = this.#take(/^\^/);
    const ranges: Range[] = [];
    while (!this.#take(/^\]/)) {
      const low = this.#classMember();
      if (!this.#take(/^-(?!\])/)) {
        ranges.push(...(typeof low === "number" ? [[low, low] satisfies Range] : low));
        continue;
      }
      const high = this.#classMember();
      if (typeof low !== "number" || typeof high !== "number") throw new Error("a range must join two characters");
      if (high < low) throw new Error("a range runs backwards");
      if (high > 0xffff) throw new Error("a range ends above U+FFFF");
      ranges.push([low, high]);
    }
    if (ranges.length === 0) throw new Error("a class is empty; write `\\]` for the bracket");
    const members = this.#folded(ranges);
    return setOf(negated ? complement(members) : members);
  }

  #classMember(): number | Range[] {
    if (!this.#rest) throw new Error("a `[` is never closed");
    if (this.#rest.startsWith("[")) throw new Error("a `[` inside a class must be escaped");
    return this.#member();
  }

  /** One character, or the set that a shorthand stands for. */
  #member(): number | Range[] {
    const hex = this.#take(/^\\x([0-9A-Fa-f]{2})/)?.[1];
    if (hex) return Number.parseInt(hex, 16);
    const [, backslash, char = ""] = this.#take(/^(\\?)(.?)/su) ?? [];
    if (!backslash || /[ -/:-@[-`{-~]/.test(char)) return char.codePointAt(0) ?? 0;
    const shorthand = /[dws]/i.test(char) && SHORTHANDS[char.toLowerCase()];
    if (shorthand) return char in SHORTHANDS ? shorthand : complement(shorthand);
    const control = CONTROLS[char];
    if (control === undefined) throw new Error(`the escape \`\\${char}\` is not allowed`);
    return control;
  }

  #folded(ranges: Range[]): Range[] {
    if (!this.#flags.includes("i")) return ranges;
    const shifted = ([first, last]: Range, by: number) =>
      ranges
        .map(([low, high]): Range => [Math.max(low, first) + by, Math.min(high, last) + by])
        .filter(([low, high]) => low <= high);
    return [...ranges, ...shifted(span("AZ"), CASE_DISTANCE), ...shifted(span("az"), -CASE_DISTANCE)];
  }
}

function span(ends: string): Range {
  return [ends.charCodeAt(0), ends.charCodeAt(1)];
}

function complement(ranges: Range[]): Range[] {
  const gaps: Range[] = [];
  let next = 0;
  for (const [low, high] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (low > next) gaps.push([next, low - 1]);
    next = Math.max(next, high + 1);
  }
  return next > LAST_CODE_POINT ? gaps : [...gaps, [next, LAST_CODE_POINT]];
}

function setOf(ranges: Range[]): string {
  if (ranges.length === 0) return `[^${escaped(0)}-${escaped(LAST_CODE_POINT)}]`;
  return `[${ranges.map(([low, high]) => `${escaped(low)}-${escaped(high)}`).join("")}]`;
}

function escaped(codePoint: number): string {
  return `\\x{${codePoint.toString(16)}}`;
}
