import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** The names of the files under a folder in whose bytes this text appears. */
export function filesContaining(folder, text) {
  return readdirSync(folder, { recursive: true }).filter((name) => {
    const path = join(folder, name);
    // A running daemon may rename a temporary file meanwhile.
    return statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text);
  });
}
