import { parse, TomlError } from "smol-toml";
import { readText } from "./files.ts";
import { withPlainLineEnds } from "./text.ts";

/** A file of settings. */
export function readToml(path: string): Record<string, unknown> {
  try {
    return parse(withPlainLineEnds(readText(path)));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Error(`Not valid TOML, at line ${error.line}, column ${error.column}: ${tomlFaultOf(error)}.`);
  }
}

/** The cause alone. The parser's own message also quotes the lines around a fault, which may hold a token. */
export function tomlFaultOf({ message }: TomlError): string {
  return message.replace("Invalid TOML document: ", "").replace(/\n.*/s, "");
}
