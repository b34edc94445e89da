// Edits to a JSON or TOML file that change one value, and no other byte.
import { getNodeValue, type Node } from "jsonc-parser";
import { canonicalJson } from "../../../proto/canonical.ts";
import { append, member, parseObject, remove } from "../../hosts/json-text.ts";

export type Span = [start: number, end: number];

export interface Syntax {
  /** Throws SHIIN-HST-0002, with the line. */
  parse(text: string): unknown;
  /** Where the value at this key is written, if that is all in one place. */
  spanOf(text: string, key: string[]): Span | undefined;
  /** The text with this value at the key, or with undefined, without the key. What holds the key must be there. */
  put(text: string, key: string[], value: unknown): string;
}

export const JSON_SYNTAX: Syntax = {
  parse: (text) => (text.trim() ? getNodeValue(parseObject(text)) : {}),

  spanOf(text, key) {
    const node = nodeAt(text, key);
    return node && [node.offset, node.offset + node.length];
  },

  put(text, key, value) {
    const holder = nodeAt(text, key.slice(0, -1)) as Node;
    const name = key.at(-1) ?? "";
    const old = member(holder, name);
    if (!old) return value === undefined ? text : append(text, holder, value, name);
    if (value === undefined) return remove(text, old);
    const span: Span = [old.offset, old.offset + old.length];
    return withItemsBefore(text, span, getNodeValue(old), value) ?? replaceSpan(text, span, onOneLine(value));
  },
};

export function replaceSpan(text: string, [start, end]: Span, insert: string): string {
  return text.slice(0, start) + insert + text.slice(end);
}

/** If `value` is the list at `span` with more strings in front, the text with those, so that the list keeps its comments. */
export function withItemsBefore(text: string, [start]: Span, old: unknown, value: unknown): string | undefined {
  if (!Array.isArray(old) || !Array.isArray(value) || old.length === 0 || value.length <= old.length) return undefined;
  if (canonicalJson(value.slice(-old.length)) !== canonicalJson(old)) return undefined;
  const items = onOneLine(value.slice(0, -old.length)).slice(1, -1);
  return replaceSpan(text, [start + 1, start + 1], /\s/.test(text[start + 1] ?? "") ? `${items},` : `${items}, `);
}

function nodeAt(text: string, key: string[]): Node | undefined {
  return key.reduce<Node | undefined>(member, parseObject(text));
}

function onOneLine(value: unknown): string {
  return Array.isArray(value) ? `[${value.map((item) => JSON.stringify(item)).join(", ")}]` : JSON.stringify(value);
}
