import type { Call } from "../../program.ts";
import { UNKNOWN, unmarked } from "../../words.ts";

/** Takes standard input. The result is its text only if `isKnown`. */
export function stdinOf(call: Call): string {
  return call.stdinFile === undefined ? call.stdin() : textOf(call, call.stdinFile);
}

/** Reports a read of the file, or takes standard input for `-`. The result is the text only if `isKnown`. */
export function textOf(call: Call, file: string): string {
  if (file === "-") return stdinOf(call);
  if (file.startsWith("/dev/")) return call.stdin();
  call.read(file);
  const path = call.followsChanges ? undefined : call.resolve(file);
  return unmarked((path && call.disk.text(path)) ?? UNKNOWN, UNKNOWN);
}

/** The same for a program that reads standard input when it is given no file. */
export function textsOf(call: Call, files: readonly string[]): string[] {
  return (files.length > 0 ? files : ["-"]).map((file) => textOf(call, file));
}
