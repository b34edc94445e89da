import { isRecord } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { isSecureUrl } from "../../proto/urls.ts";
import { checkExportSettings, type ExportSettings } from "./export-settings.ts";
import { stampOf } from "./files.ts";
import type { Home } from "./home.ts";
import { didYouMean } from "./suggest.ts";
import { readToml } from "./toml.ts";

/** The user's settings that are not policy. Only `config.toml` in their Shiin folder sets them, never a project. */
export interface Config {
  mode: "enforce" | "monitor";
  evidence: { enabled: boolean; key_store: "keyring" | "file"; retention_days: number; max_megabytes: number };
  log: { segment_megabytes: number; retention_days: number };
  export: Required<ExportSettings> & { ca_file: string; client_file: string };
  approvals: { wait_seconds: number };
  /** An empty URL is off. */
  notify: { desktop: boolean; webhook: string; ntfy: string };
  remote: { server: string; token: string; page: string; away_after_seconds: number; request_seconds: number };
  confine: { enabled: boolean; idle_seconds: number; harmless_hooks: string[] };
  undo: {
    enabled: boolean;
    retention_days: number;
    max_megabytes: number;
    max_file_megabytes: number;
    exclude: string[];
  };
}

const DEFAULTS: Config = {
  mode: "enforce",
  evidence: { enabled: false, key_store: "keyring", retention_days: 90, max_megabytes: 500 },
  log: { segment_megabytes: 50, retention_days: Number.POSITIVE_INFINITY },
  export: { otlp: "", otlp_headers: [], syslog: "", ca_file: "", client_file: "" },
  approvals: { wait_seconds: 300 },
  notify: { desktop: false, webhook: "", ntfy: "" },
  remote: { server: "", token: "", page: "", away_after_seconds: 60, request_seconds: 3600 },
  confine: { enabled: true, idle_seconds: 300, harmless_hooks: [] },
  undo: { enabled: true, retention_days: 7, max_megabytes: 2000, max_file_megabytes: 100, exclude: [] },
};

const CHOICES: Record<string, string[]> = { mode: ["enforce", "monitor"], "evidence.key_store": ["keyring", "file"] };

const WEB_ADDRESSES = ["notify.webhook", "notify.ntfy", "remote.server", "remote.page"];

/** Node fires a timer of 25 days or more at once. */
const MAX_SECONDS = 24 * 86_400;

const cache = new Map<string, { stamp: string; config: Config }>();

/** The current settings. Cheap enough to call for every action, so that a change needs no restart. */
export function readConfig(home: Home): Config {
  const stamp = stampOf(home.config);
  if (stamp === undefined) return DEFAULTS;
  const cached = cache.get(home.config);
  if (cached?.stamp === stamp) return cached.config;
  try {
    const config = overlay(DEFAULTS, readToml(home.config), "") as Config;
    checkExportSettings(config.export);
    cache.set(home.config, { stamp, config });
    return config;
  } catch (cause) {
    throw new ShiinError(Code.invalidConfig, `${home.config}: ${messageOf(cause).trim()}`, {
      remedy: "Correct the file, or remove it to use the defaults.",
      cause,
    });
  }
}

/** The settings as they last were valid in this process, for reporting that they no longer are. */
export function lastValidConfig(home: Home): Config {
  try {
    return readConfig(home);
  } catch {
    return cache.get(home.config)?.config ?? DEFAULTS;
  }
}

/** A setting has the type of its default. */
function overlay(fallback: unknown, given: unknown, key: string): unknown {
  if (isRecord(fallback)) {
    if (!isRecord(given)) throw new Error(`\`${key}\` must be a table, as in [${key}].`);
    const merged = { ...fallback };
    for (const [name, value] of Object.entries(given)) {
      const path = key ? `${key}.${name}` : name;
      if (!Object.hasOwn(fallback, name))
        throw new Error(`Unknown key \`${path}\`. ${didYouMean(name, Object.keys(fallback))}`);
      merged[name] = overlay(fallback[name], value, path);
    }
    return merged;
  }
  const choices = CHOICES[key];
  if (choices && !choices.includes(given as string)) throw new Error(`\`${key}\` must be "${choices.join('" or "')}".`);
  if (typeof fallback === "string" && typeof given !== "string") throw new Error(`\`${key}\` must be a string.`);
  // The message leaves the URL out, because it may be a secret.
  if (WEB_ADDRESSES.includes(key) && given !== "" && !isSecureUrl(given as string)) {
    throw new Error(`\`${key}\` must be an HTTPS URL, or HTTP on loopback, with no user name or password.`);
  }
  if (typeof fallback === "boolean" && typeof given !== "boolean") throw new Error(`\`${key}\` must be true or false.`);
  if (Array.isArray(fallback) && !(Array.isArray(given) && given.every((each) => each && typeof each === "string"))) {
    throw new Error(`\`${key}\` must be a list of strings, none of them empty.`);
  }
  if (typeof fallback === "number" && !(typeof given === "number" && given > 0)) {
    throw new Error(`\`${key}\` must be a number above zero.`);
  }
  return key.endsWith("_seconds") ? Math.min(given as number, MAX_SECONDS) : given;
}
