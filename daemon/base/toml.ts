import { parse, TomlError } from "smol-toml";
import { readText } from "./files.ts";
import { withPlainLineEnds } from "./text.ts";

/** A file of settings. The parser's own error quotes the lines around a fault, which may hold a token. */
export function readToml(path: string): Record<string, unknown> {
  try {
    return parse(withPlainLineEnds(readText(path)));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause] = error.message.replace("Invalid TOML document: ", "").split("\n");
    throw new Error(`Not valid TOML, at line ${error.line}, column ${error.column}: ${cause}.`);
  }
}
