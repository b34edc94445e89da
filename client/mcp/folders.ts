import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isRecord } from "../../proto/canonical.ts";

const MAX_FOLDERS = 16;

/**
 * Every folder that the server has been given, on its command line or as one of the client's roots.
 * The filesystem server starts a relative path from one of them, so the daemon decides the path from each.
 */
export class Folders {
  readonly #seen = new Set<string>();
  #complete: boolean;

  constructor(serverArguments: string[]) {
    for (const word of serverArguments) this.#add(word);
    // With none in sight, a script or a container may be hiding them.
    this.#complete = this.#seen.size > 0;
  }

  /** Takes in a client's answer, and says whether it was to `roots/list`. */
  learn(result: unknown): boolean {
    if (!isRecord(result) || !Array.isArray(result.roots)) return false;
    for (const root of result.roots) {
      try {
        // One that does not exist yet may by the time the server looks.
        if (!this.#add(fileURLToPath(root.uri))) this.#complete = false;
      } catch {
        this.#complete = false;
      }
    }
    return true;
  }

  all(): string[] | undefined {
    return this.#complete && this.#seen.size <= MAX_FOLDERS ? [...this.#seen] : undefined;
  }

  #add(spelt: string): boolean {
    const path = resolve(spelt.replace(/^~(?=\/|$)/, homedir));
    if (!existsSync(path) || !statSync(path).isDirectory()) return false;
    this.#seen.add(path).add(realpathSync(path));
    return true;
  }
}
