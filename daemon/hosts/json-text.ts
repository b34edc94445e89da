// Edits to a JSON file that leave every other byte alone. jsonc-parser's own `modify` reformats the lines it touches
// and drops the comments around what it removes.
import { createScanner, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { Code, ShiinError } from "../../proto/codes.ts";

/** The text's top-level object. Comments, trailing commas and a byte-order mark are accepted. */
export function parseObject(text: string): Node {
  const errors: ParseError[] = [];
  const root = parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error) throw faultAt(text, error.offset, `not valid JSON (${printParseErrorCode(error.error)})`);
  if (root?.type !== "object") throw faultAt(text, 0, "the settings are not a JSON object");
  return root;
}

export function faultAt(text: string, offset: number, fault: string): ShiinError {
  const line = text.slice(0, offset).split("\n").length;
  return new ShiinError(Code.hostSettings, `line ${line}: ${fault}.`, {
    remedy: "Correct the file and try again. It was not changed.",
  });
}

/** An object's value for a key. Of a repeated key the last counts, as it does for the hosts. */
export function member(object: Node | undefined, key: string): Node | undefined {
  if (object?.type !== "object") return undefined;
  return object.children?.findLast((property) => property.children?.[0]?.value === key)?.children?.[1];
}

/** Adds a last element to an array or, with `key`, a last member to an object, in the file's own style. */
export function append(text: string, parent: Node, value: unknown, key?: string): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const label = key === undefined ? "" : `${JSON.stringify(key)}: `;
  const last = parent.children?.at(-1);
  const close = endOf(parent) - 1;
  const tail = text.slice(0, close).trimEnd().length;
  const closesOnNewLine = text.slice(tail, close).includes("\n");
  if (last && !closesOnNewLine) return splice(text, endOf(last), endOf(last), `, ${label}${JSON.stringify(value)}`);

  const outer = indentAt(text, parent.offset);
  const inner = eol + (last ? indentAt(text, last.offset) : outer + unit);
  const item = inner + label + JSON.stringify(value, null, unit).replaceAll("\n", inner);
  if (!last) return splice(text, tail, tail, closesOnNewLine ? item : item + eol + outer);
  if (commaAfter(text, endOf(last)) !== undefined) return splice(text, tail, tail, `${item},`);
  return splice(text, endOf(last), tail, `,${text.slice(endOf(last), tail)}${item}`);
}

/** Takes a value out of its array, or with its key out of its object. The inverse of `append`. */
export function remove(text: string, value: Node): string {
  const item = value.parent?.type === "property" ? value.parent : value;
  const siblings = item.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(item) - 1];
  const ownComma = commaAfter(text, endOf(item));
  const comma = ownComma ?? (previous && commaAfter(text, endOf(previous)));
  const head = text.slice(0, item.offset).trimEnd();
  // What follows the item must not slide into a line comment above it.
  const slides =
    /\/\/.*$/.test(head.slice(head.lastIndexOf("\n") + 1)) && !/^,?[ \t]*\r?\n/.test(text.slice(endOf(item)));
  const start = slides ? item.offset : head.length;
  const blanked = comma === undefined ? text : splice(text, comma, comma + 1, "\0");
  return splice(blanked, start, endOf(item), "").replace("\0", "");
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, from: number, to: number, insert: string): string {
  return text.slice(0, from) + insert + text.slice(to);
}
