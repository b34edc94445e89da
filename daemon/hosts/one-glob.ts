// Narrowing a search for a host that hands ripgrep one glob.
import { texts } from "./fields.ts";
import type { Fields } from "./host.ts";

/** The arguments with a glob at `key` that skips these. Undefined if the agent's own glob is there. */
export function skipping(input: Fields, key: string, globs: string[]): Fields | undefined {
  if (texts(input, key).some(Boolean)) return undefined;
  return { ...input, [key]: globs.length === 1 ? `!${globs[0]}` : `!{${globs.join(",")}}` };
}
