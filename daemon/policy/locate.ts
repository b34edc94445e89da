// Where things are written in a policy file. The parser that keeps positions is several times slower than the one that
// reads the values, so it is loaded only when a position is asked for.
import { createRequire } from "node:module";
import type { AST, parseTOML } from "toml-eslint-parser";
import { attempt } from "../base/disk.ts";

/** A place in a TOML document: table names, keys and array indexes. */
export type KeyPath = (string | number)[];

/** Lines count from 1. */
export class Locator {
  readonly #lines: string[];
  #starts: Map<string, number> | undefined;

  constructor(readonly text: string) {
    this.#lines = text.split("\n");
  }

  /** The line of a string in the list at `path`, else of that key, else of the nearest key that encloses it. */
  lineOf(path: KeyPath, item?: string): number {
    this.#starts ??= startsIn(this.text);
    const whole = item === undefined ? path : [...path, item];
    for (let depth = whole.length; depth > 0; depth--) {
      const line = this.#starts.get(keyOf(whole.slice(0, depth)));
      if (line !== undefined) return line;
    }
    return 1;
  }

  /** Where each of the file's rules starts. Every load needs this, so the usual layout is read without the parser. */
  ruleLines(count: number): number[] {
    const headers = this.#lines.flatMap((line, index) => (line.startsWith("[[rule]]") ? index + 1 : []));
    if (headers.length === count && !/"""|'''/.test(this.text)) return headers;
    return Array.from({ length: count }, (_, index) => this.lineOf(["rule", index]));
  }

  textOf(line: number): string {
    return this.#lines[line - 1] ?? "";
  }
}

function startsIn(text: string): Map<string, number> {
  const parser = createRequire(import.meta.url)("toml-eslint-parser") as { parseTOML: typeof parseTOML };
  const starts = new Map<string, number>();

  function note(path: KeyPath, { loc }: AST.TOMLNode): void {
    // A dotted key or a header also starts each table that it is the first to name.
    for (let depth = path.length; depth > 0 && !starts.has(keyOf(path.slice(0, depth))); depth--) {
      starts.set(keyOf(path.slice(0, depth)), loc.start.line);
    }
  }

  function visit(node: AST.TOMLNode, path: KeyPath): void {
    if (node.type === "TOMLKeyValue") {
      const named = [...path, ...node.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value))];
      note(named, node);
      visit(node.value, named);
    } else if (node.type === "TOMLArray") {
      node.elements.forEach((element, index) => {
        const at = [...path, element.type === "TOMLValue" && element.kind === "string" ? element.value : index];
        note(at, element);
        visit(element, at);
      });
    } else if (node.type === "TOMLTable") {
      note(node.resolvedKey, node);
      for (const each of node.body) visit(each, node.resolvedKey);
    } else if ("body" in node) for (const each of node.body) visit(each, path);
  }

  // The other parser says what is valid. Where this one disagrees, only the positions are lost.
  attempt(() => visit(parser.parseTOML(text, { tomlVersion: "1.1" }), []));
  return starts;
}

function keyOf(path: KeyPath): string {
  return JSON.stringify(path);
}
