import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { isRecord } from "../../proto/canonical.ts";
import { readText } from "../base/files.ts";
import { Recent } from "../base/recent.ts";

// The parsers load on first use: most hook calls read no settings.
const require = createRequire(import.meta.url);

const LARGEST_SETTINGS_BYTES = 2 ** 21;

const parsed = new Recent<{ stamp: string; settings: unknown }>(128);

/** A host's settings folder: where its variable says, else under the home folder. */
export function folderOf(env: NodeJS.ProcessEnv, override: string | undefined, name: string): string {
  return resolve(override || join(env.HOME || homedir(), name));
}

/** One value from a host's JSON or TOML file. A file that cannot be read sets nothing, for the host either. */
export function readSetting(file: string, key: string[]): unknown {
  try {
    // An agent can put a pipe or a huge file in a project, and the daemon must not wait on either.
    const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > LARGEST_SETTINGS_BYTES) return undefined;
    const stamp = `${stats.ino}:${stats.size}:${stats.ctimeNs}`;
    const known = parsed.get(file);
    const { settings } = known?.stamp === stamp ? known : parsed.set(file, { stamp, settings: parseSettings(file) });
    return key.reduce((table, name) => (isRecord(table) ? table[name] : undefined), settings);
  } catch {
    return undefined;
  }
}

function parseSettings(file: string): unknown {
  const parser = require(file.endsWith(".toml") ? "smol-toml" : "jsonc-parser") as { parse(text: string): unknown };
  return parser.parse(readText(file));
}

/** The keys of a table in each of these files. */
export function namesIn(files: string[], key: string): string[] {
  return files.flatMap((file) => Object.keys(readSetting(file, [key]) ?? {}));
}

export function prettyJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
