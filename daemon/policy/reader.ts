import { isRecord } from "../../proto/canonical.ts";
import { Code, type ErrorCode } from "../../proto/codes.ts";
import { type Diagnostic, DOCUMENTS_KEY } from "../../proto/policy.ts";
import { didYouMean } from "../base/suggest.ts";
import { expandBraces, MAX_ALTERNATIVES } from "../engine/patterns/commands.ts";
import { type KeyPath, Locator } from "./locate.ts";

/** Written at the end of a file, they fall into its last table. */
const LEADING_KEYS = ["version", "extends", "disable", DOCUMENTS_KEY];
const MAX_QUOTED = 200;
/** For all patterns together, each counted once for every alternative that its braces spell. */
const MAX_SPELT_OUT = 16 * 2 ** 20;

export interface PolicyProblem {
  code: ErrorCode;
  message: string;
  fix?: string;
  severity?: "warning";
}

/** Reads typed values out of a parsed policy. A wrong value is reported and skipped, so that one pass finds them all. */
export class Reader {
  readonly diagnostics: Diagnostic[] = [];
  readonly locator: Locator;
  #speltOut = 0;

  constructor(
    readonly file: string,
    text: string,
    readonly checksPatterns = true,
  ) {
    this.locator = new Locator(text);
  }

  /** `item` is the string, in the list at that key, that the problem is about. */
  report(at: KeyPath | number, problem: PolicyProblem, item?: string): undefined {
    const { locator } = this;
    // Looked up when read: a hook that loads a policy with warnings never shows them.
    this.diagnostics.push({
      severity: "error",
      ...problem,
      file: this.file,
      get line() {
        return typeof at === "number" ? at : locator.lineOf(at, item);
      },
      get text() {
        return locator.textOf(this.line).slice(0, MAX_QUOTED);
      },
    });
  }

  invalid(path: KeyPath, expected: string, fix?: string): undefined {
    const name = path.findLast((key) => typeof key === "string");
    this.report(path, { code: Code.policyValue, message: `\`${name}\` must be ${expected}.`, fix });
  }

  /** A table, or an empty one where it is absent. With `keys`, any other key is an error, and is left out. */
  table(value: unknown, path: KeyPath, keys?: readonly string[]): Record<string, unknown> {
    if (value === undefined) return {};
    if (!isRecord(value)) return this.invalid(path, "a table", `Write it as [${path.join(".")}].`) ?? {};
    for (const key of Object.keys(value)) {
      if (!keys || keys.includes(key)) continue;
      const message = `Unknown key \`${key}\`${path.length > 0 ? ` in ${nameOf(path)}` : ""}.`;
      const fix = LEADING_KEYS.includes(key) ? "Move it above the first table of the file." : didYouMean(key, keys);
      this.report([...path, key], { code: Code.policyUnknownKey, message, fix });
    }
    return keys ? Object.fromEntries(Object.entries(value).filter(([key]) => keys.includes(key))) : value;
  }

  /** A table whose keys the author chooses, with each value read by `read`. */
  entries<T>(value: unknown, path: KeyPath, read: (value: unknown, path: KeyPath, key: string) => T | undefined) {
    const entries = Object.entries(this.table(value, path)).flatMap(([key, each]): [string, T][] => {
      const result = read(each, [...path, key], key);
      return result === undefined ? [] : [[key, result]];
    });
    return Object.fromEntries(entries);
  }

  text(value: unknown, path: KeyPath): string | undefined {
    if (value === undefined || (typeof value === "string" && value !== "")) return value;
    return this.invalid(path, "text in quotes, and not empty");
  }

  choice<T extends string>(value: unknown, path: KeyPath, choices: readonly T[]): T | undefined {
    if (value === undefined || choices.includes(value as T)) return value as T | undefined;
    const meant = typeof value === "string" ? didYouMean(SYNONYMS[value] ?? value, choices) : undefined;
    return this.invalid(
      path,
      choices.map((choice) => `"${choice}"`).join(" or "),
      meant?.startsWith("Did") ? meant : undefined,
    );
  }

  /** A list of texts, each of which must pass `check`. */
  list(value: unknown, path: KeyPath, check?: (item: string) => PolicyProblem | undefined): string[] | undefined {
    if (value === undefined) return undefined;
    if (!Array.isArray(value) || !value.every((item) => typeof item === "string" && item !== "")) {
      const fix = typeof value === "string" ? `Write ${path.at(-1)} = [${JSON.stringify(value)}].` : undefined;
      return this.invalid(path, "a list of texts in quotes, none of them empty", fix);
    }
    for (const item of value as string[]) {
      const problem = check?.(item);
      if (problem) this.report(path, problem, item);
    }
    return value;
  }

  /**
   * A list of globs or command patterns. Braces could make a small file fill the memory, so they share a limit. Past it
   * the policy is not valid, and each list is cut to its first item, so that no later check spells out the rest.
   */
  patterns(value: unknown, path: KeyPath, check: (item: string, alternatives?: string[]) => PolicyProblem | undefined) {
    if (!this.checksPatterns) return this.list(value, path);
    const items = this.list(value, path, (item) => {
      if (this.#speltOut > MAX_SPELT_OUT) return undefined;
      const alternatives = expandBraces(item);
      this.#speltOut += item.length * (alternatives?.length ?? MAX_ALTERNATIVES);
      const problem = check(item, alternatives);
      if (this.#speltOut <= MAX_SPELT_OUT || (problem && !problem.severity)) return problem;
      const message = `With their braces spelt out, the patterns pass the limit of ${MAX_SPELT_OUT / 2 ** 20} MiB.`;
      return { code: Code.tooLarge, message, fix: "Use `*` in place of some braces." };
    });
    return this.#speltOut > MAX_SPELT_OUT ? items?.slice(0, 1) : items;
  }
}

/** What other tools call our decisions. */
const SYNONYMS: Record<string, string> = {
  ask: "pending",
  prompt: "pending",
  block: "deny",
  forbid: "deny",
  permit: "allow",
  pass: "allow",
};

function nameOf(path: KeyPath): string {
  return typeof path.at(-1) === "number" ? `[[${path.slice(0, -1).join(".")}]]` : `[${path.join(".")}]`;
}
