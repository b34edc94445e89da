import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { readText } from "./files.ts";

/** A JSON file that a person wrote, which may have comments and trailing commas. */
export function readHandwrittenJson(path: string): unknown {
  try {
    const text = readText(path);
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true });
    const [first] = errors;
    if (!first) return root && structuredClone(getNodeValue(root));
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(`${printParseErrorCode(first.error)} at line ${line}.`);
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `${path} could not be read as JSON: ${messageOf(cause)}`, { cause });
  }
}
