// HushSpec's YAML profile: one document of YAML 1.2 Core, with nothing that makes two readers see different data.
import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseAllDocuments,
  type YAMLError,
} from "yaml";
import { Code, type ErrorCode } from "../../../proto/codes.ts";
import type { Diagnostic } from "../../../proto/policy.ts";
import { withPlainLineEnds } from "../../base/text.ts";
import type { Path, ShapeProblem } from "./evaluator/shape.ts";

export const MAX_DOCUMENT_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
const MAX_NODES = 100_000;
const MAX_QUOTED_LINE = 200;

/** A file that cannot be used, and why. */
export class Refusal extends Error {
  constructor(readonly diagnostics: Diagnostic[]) {
    super(diagnostics[0]?.message);
  }
}

/** A YAML file's data, and where each part of it was written. */
export class YamlFile {
  readonly value: unknown;
  readonly #lines = new LineCounter();
  readonly #text: string;
  readonly #root: unknown;
  #nodes = 0;

  /** Throws a Refusal for text outside the profile. */
  constructor(
    text: string,
    readonly file: string,
  ) {
    this.#text = withPlainLineEnds(text.replace(/^\uFEFF/, ""));
    // The library's own check for duplicate keys takes quadratic time.
    const options = { schema: "core", resolveKnownTags: false, merge: false, uniqueKeys: false, intAsBigInt: true };
    const [document, second] = parseAllDocuments(this.#text, {
      ...options,
      prettyErrors: false,
      lineCounter: this.#lines,
    });
    if (!document) throw this.#refusal(0, "The file is empty.", 'Start it with `hushspec: "1.0.0"`.');
    if (second) throw this.#refusal(second.range[0], "A file may hold only one YAML document.");
    const fault = document.errors[0] ?? document.warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
    if (fault) throw this.#refusal(fault.pos[0], `Not valid YAML: ${fault.message}.`, this.#fixFor(fault));
    this.#root = document.contents;
    this.value = this.#read(document.contents, 1);
  }

  /** Points at the line of the problem's path, or of as much of it as is written here. */
  diagnose(
    { path, message, fix }: ShapeProblem,
    severity: Diagnostic["severity"] = "error",
    code: ErrorCode = Code.hushSpecInvalid,
  ): Diagnostic {
    return { severity, code, message, ...this.#place(this.#offsetOf(path)), fix };
  }

  #read(node: unknown, depth: number): unknown {
    if (!isNode(node)) return null;
    const refuse = (message: string, fix?: string) => this.#refusal(startOf(node), message, fix);
    if (++this.#nodes > MAX_NODES) throw refuse("The document has more than 100,000 nodes.");
    if (isAlias(node) || node.anchor)
      throw refuse("Anchors and aliases are not allowed.", "Put a value that starts with `*` or `&` in quotes.");
    if (isScalar(node)) {
      const value = typeof node.value === "bigint" ? Number(node.value) : node.value;
      const isExact = typeof node.value === "bigint" ? Number.isSafeInteger : Number.isFinite;
      if (typeof value === "number" && !isExact(value))
        throw refuse("A number must be finite, and a whole one below 2^53.");
      if (typeof value === "string" && !value.isWellFormed()) throw refuse("A string holds half of a surrogate pair.");
      return value;
    }
    if (depth > MAX_DEPTH) throw refuse(`The document nests more than ${MAX_DEPTH} deep.`);
    if (isSeq(node)) return node.items.map((item) => this.#read(item, depth + 1));
    const members = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      const name = this.#read(key, depth + 1);
      const offset = startOf(isNode(key) ? key : node);
      if (typeof name !== "string") throw this.#refusal(offset, "A key must be a string.", "Put it in quotes.");
      if (name === "<<") throw this.#refusal(offset, "Merge keys (`<<`) are not allowed.", "Use `extends`.");
      if (members.has(name)) throw this.#refusal(offset, `The key \`${name}\` appears twice.`);
      members.set(name, this.#read(value, depth + 1));
    }
    return Object.fromEntries(members);
  }

  #offsetOf(path: Path): number {
    let node = this.#root;
    let offset = startOf(node);
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      if (pair || node) offset = startOf(pair?.key ?? node);
    }
    return offset;
  }

  #place(offset: number): Pick<Diagnostic, "file" | "line" | "text"> {
    const line = Math.max(1, this.#lines.linePos(offset).line);
    const start = this.#lines.lineStarts[line - 1] ?? 0;
    const [text = ""] = this.#text.slice(start, start + MAX_QUOTED_LINE).split("\n", 1);
    return { file: this.file, line, text };
  }

  #fixFor({ code, pos }: YAMLError): string | undefined {
    if (code === "BAD_DQ_ESCAPE") return "Put a regular expression in single quotes, where a backslash is ordinary.";
    return /[-:] +\*/.test(this.#place(pos[0]).text) ? "Put a pattern that starts with `*` in quotes." : undefined;
  }

  #refusal(offset: number, message: string, fix?: string): Refusal {
    return new Refusal([{ severity: "error", code: Code.hushSpecInvalid, message, ...this.#place(offset), fix }]);
  }
}

function startOf(node: unknown): number {
  return (node as Node | null)?.range?.[0] ?? 0;
}
