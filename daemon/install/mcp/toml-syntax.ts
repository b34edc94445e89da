import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { isRecord } from "../../../proto/canonical.ts";
import { faultAt } from "../../hosts/json-text.ts";
import { replaceSpan, type Span, type Syntax, withItemsBefore } from "./syntax.ts";

/** A table's header, or a key with its value. */
interface Statement {
  key: string[];
  /** The key of the table that it is in, or that it starts. */
  table: string[];
  span: Span;
  value?: AST.TOMLContentNode;
}

export const TOML_SYNTAX: Syntax = {
  parse: (text) => getStaticTOMLValue(treeOf(text)),

  spanOf(text, key) {
    const all = statementsOf(text);
    const isOwn = (each: Statement) => startsWith(each.key, key);
    const run = all.slice(all.findIndex(isOwn), all.findLastIndex(isOwn) + 1);
    const [first, last] = [run[0], run.at(-1)];
    return first && last && run.every(isOwn) ? [first.span[0], endOfLine(text, last.span[1])] : undefined;
  },

  put(text, key, value) {
    const all = statementsOf(text);
    const holder = all.find((each) => each.value && startsWith(key, each.key));
    if (holder?.value && (value !== undefined || holder.key.length < key.length)) {
      const { range } = holder.value;
      const old = getStaticTOMLValue(holder.value);
      const now = withValue(old, key.slice(holder.key.length), value);
      return withItemsBefore(text, range, old, now) ?? replaceSpan(text, range, inline(now));
    }
    const own = all.filter((each) => startsWith(each.key, key));
    const rest = withoutStatements(text, own, key.slice(0, -1));
    return value === undefined ? rest : withStatement(rest, key, value);
  },
};

function treeOf(text: string): AST.TOMLProgram {
  try {
    return parseTOML(text.replace(/^\uFEFF/, " "), { tomlVersion: "1.1" });
  } catch (thrown) {
    throw thrown instanceof ParseError ? faultAt(text, thrown.index, `not valid TOML (${thrown.message})`) : thrown;
  }
}

function statementsOf(text: string): Statement[] {
  const namesOf = ({ keys }: AST.TOMLKey) => keys.map((each) => (each.type === "TOMLBare" ? each.name : each.value));
  const pair = (table: string[], { key, value, range }: AST.TOMLKeyValue): Statement => ({
    key: [...table, ...namesOf(key)],
    table,
    span: range,
    value,
  });
  return treeOf(text).body[0].body.flatMap((node) => {
    if (node.type === "TOMLKeyValue") return pair([], node);
    const table = namesOf(node.key);
    const end = text.indexOf("]", node.key.range[1]) + (node.kind === "array" ? 2 : 1);
    const header: Statement = { key: table, table, span: [node.range[0], end] };
    return [header, ...node.body.map((each) => pair(table, each))];
  });
}

/** Adds a line after the last one of the table that holds the key. */
function withStatement(text: string, key: string[], value: unknown): string {
  const last = lastOf(text, key.slice(0, -1));
  const end = endOfLine(text, last.span[1]);
  const line = `${key.slice(last.table.length).map(keyText).join(".")} = ${inline(value)}`;
  return replaceSpan(text, [end, end], lineBreakAt(text, last) + line);
}

/** Takes out their lines. The comments on and between those move into the table that held them. */
function withoutStatements(text: string, own: Statement[], parent: string[]): string {
  const all = statementsOf(text);
  const spans = own.map(({ span: [start, end], table }): Span => {
    const before = all.findLast(({ span }) => span[1] <= start);
    // Within a table that goes as a whole, a line takes what stands above it along.
    const from = before && table.length > parent.length ? endOfLine(text, before.span[1]) : startOfBreak(text, start);
    return [from, endOfLine(text, end)];
  });
  const rest = spans.reduceRight((edited, span) => replaceSpan(edited, span, ""), text);
  const comments = treeOf(text).comments.filter(({ range: [at] }) => spans.some(([from, to]) => from <= at && at < to));
  if (comments.length === 0) return rest;
  const last = lastOf(rest, parent);
  const moved = comments.map(({ range }) => text.slice(...range).trimEnd() + lineBreakAt(rest, last));
  return replaceSpan(rest, [last.span[0], last.span[0]], moved.join(""));
}

/** The last statement that is directly in this table. */
function lastOf(text: string, table: string[]): Statement {
  const last = statementsOf(text).findLast((each) => startsWith(each.key, table) && startsWith(table, each.table));
  if (!last) throw new Error("Its table has no line of its own.");
  return last;
}

/** The file's line ending, and this statement's indent. */
function lineBreakAt(text: string, { span: [start] }: Statement): string {
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", start) + 1, start))?.[0];
  return `${text.includes("\r\n") ? "\r\n" : "\n"}${indent}`;
}

/** Where the line ending before this offset starts. */
function startOfBreak(text: string, offset: number): number {
  const newline = text.lastIndexOf("\n", offset);
  return newline < 0 ? offset : newline - Number(text[newline - 1] === "\r");
}

function withValue(table: unknown, [name, ...deeper]: string[], value: unknown): unknown {
  if (name === undefined) return value;
  const members = isRecord(table) ? table : {};
  return { ...members, [name]: withValue(members[name], deeper, value) };
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{ ${members.map(([name, each]) => `${keyText(name)} = ${inline(each)}`).join(", ")} }`;
}

const keyText = (name: string) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));
const startsWith = (key: string[], start: string[]) => start.every((name, at) => key[at] === name);
const endOfLine = (text: string, offset: number) => offset + text.slice(offset).search(/\r?\n|$/);
