// What of an effect may be logged. Everything is left out unless it is named here.
import type { RequestEffect } from "../../proto/action.ts";
import { sha256 } from "../../proto/canonical.ts";
import type { LoggedEffect } from "../../proto/evidence.ts";
import { passwordsIn } from "../base/passwords.ts";
import { isWithin } from "../engine/action.ts";
import { HAS_SUBCOMMANDS, PROGRAMS_WITH_DIGITS, SUBCOMMANDS } from "./vocabulary.ts";

const MAX_NAME = 128;
const MAX_PATH = 512;
const MAX_REMEMBERED_LINE = 4096;
const MAX_SUBCOMMAND_WORDS = 3;

const PROGRAM_NAME = /^[a-z][a-z+_-]{0,15}$|^[.:[]$|^python3\.\d+$/;
const PROGRAM_PATH = /^\.{0,2}\/[\w./-]+$|^[\w./-]+\.(sh|py|js|rb|pl)$/;
/** What follows these is the name of one of the project's scripts or targets. */
const RUNS_SCRIPT = /^((npm|pnpm|yarn|bun) run|deno task|make|just|rake)$/;
const SCRIPT_NAME = /^[a-z]{1,16}([:_-]([a-z]{1,16}|e2e|i18n)){0,3}$/;
const HOST_NAME = /^[\w.-]+$|^\[?[\da-f:]+\]?$/i;

const TOKEN_PREFIX = /\b(?:gh[opsur]_|github_pat_|glpat-|xox[a-z]-|[spr]k[-_]|npm_|hf_|AKIA|ASIA|AIza|eyJ)[\w-]{16,}/gi;
const LONG_WORD = /[a-z\d]{16,}/gi;
/** A URL or an assignment that became a file's name, as in `wget 'https://host/file?token=…'`. */
const PASTED = /(:\/|[?=]).+/s;
const PASSWORD_AT_HOST = /:[^/:@]+@/g;
/** The bare word after `--password` or `TOKEN=`. One with a dot or slash is more likely a file. */
const LABELLED =
  /(?:pass\w{0,6}|token|secret|key|auth|bearer|credentials?)(?:=|(?<=\s-[\w-]{1,40})\s+)["']?([^\s"'./;|&=]+)(?![^\s"';|&])/gi;

/** Where an action's effects are: its workspace, which is never masked, and the words that its line labels as secret. */
export interface Surroundings {
  root: string;
  secrets: ReadonlySet<string>;
}

/** One action asks several times in a row. */
let last: { root: string; text: string; around: Surroundings } | undefined;

/** The value of an option that we do not know may be taken for a file, a host or a program. Its label gives it away. */
export function surroundingsOf(root: string, line: unknown): Surroundings {
  const text = typeof line === "string" ? line : "";
  if (last?.root === root && last.text === text) return last.around;
  const labelled = Array.from(text.matchAll(LABELLED), ([, word = ""]) => word);
  // Taken for a path or an address, a password falls into parts.
  const passwords = passwordsIn(text).flatMap((password) => [...password.split("/"), ...password.split(/[/:@?#]/)]);
  const secrets = new Set([...labelled, ...passwords].filter(Boolean).map((word) => word.toLowerCase()));
  if (text.length <= MAX_REMEMBERED_LINE) last = { root, text, around: { root, secrets } };
  return { root, secrets };
}

/** Well-formed text of a bounded length. */
export function clip(text: string, maxLength = MAX_NAME): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toWellFormed();
}

/** `effect.action_type` defaults to `actionType`. */
export function redactEffect(effect: RequestEffect, actionType: string, around: Surroundings): LoggedEffect {
  const { kind, value, confidence } = effect;
  const shown = readablePart(effect, around);
  const value_digest = shown.value === value ? undefined : sha256(value);
  return { action_type: clip(effect.action_type ?? actionType), confidence, kind: clip(kind), value_digest, ...shown };
}

function readablePart({ kind, value }: RequestEffect, around: Surroundings): Partial<LoggedEffect> {
  switch (kind) {
    case "path":
      return value.startsWith("/") ? { value: maskPath(value, around) } : {};
    case "count":
      return /^\d{1,9}$/.test(value) ? { value } : {};
    case "swept":
      return { value: /^\d{1,9}(?= sha256:)/.exec(value)?.[0] };
    case "command":
      return nameCommand(value, around);
    case "url":
      return { host: URL.canParse(value) ? maskHost(new URL(value).hostname, around) : undefined };
    case "host":
      return { host: maskHost(value, around) };
    default:
      return {};
  }
}

/** The program and subcommand that a command starts with, as far as they cannot be secrets. */
export function nameCommand(text: string, { secrets }: Surroundings): Pick<LoggedEffect, "program" | "subcommand"> {
  const [program = "", ...operands] = text.split(" ", 1 + MAX_SUBCOMMAND_WORDS);
  if (program.length > MAX_NAME || secrets.has(program)) return {};
  const isName = PROGRAM_NAME.test(program) || PROGRAMS_WITH_DIGITS.has(program);
  if (!isName && !PROGRAM_PATH.test(program)) return {};
  if (!HAS_SUBCOMMANDS.has(program.slice(program.lastIndexOf("/") + 1))) return { program: maskTokens(program) };
  // `python -m pytest` names its module that way.
  const firstOther = operands.findIndex((word, index) => !SUBCOMMANDS.has(word) && !(word === "-m" && index === 0));
  const known = operands.slice(0, firstOther < 0 ? undefined : firstOther);
  const next = operands[known.length] ?? "";
  const isScript = RUNS_SCRIPT.test([program, ...known].join(" ")) && SCRIPT_NAME.test(next) && !secrets.has(next);
  const subcommand = [...known, ...(isScript ? [next] : [])].join(" ");
  return { program: maskTokens(program), subcommand: subcommand || undefined };
}

/** An absolute path, less any part that could be a credential. */
export function maskPath(path: string, { root, secrets }: Surroundings): string {
  const kept = isWithin(path, root) ? root.length : 0;
  const names = path.slice(kept, kept + 2 * MAX_PATH).split("/");
  const rest = names.map((name) => (secrets.has(name.toLowerCase()) ? "…" : name)).join("/");
  return clip(path.slice(0, kept) + maskTokens(rest.replace(PASTED, "$1…").replace(PASSWORD_AT_HOST, ":…@")), MAX_PATH);
}

export function maskBranch(name: string, { secrets }: Surroundings): string {
  const parts = name.split("/").map((part) => (secrets.has(part.toLowerCase()) ? "…" : part));
  return clip(maskTokens(parts.join("/").replace(PASTED, "$1…")));
}

export function maskHost(host: string, { secrets }: Surroundings): string | undefined {
  return host.length <= 253 && HOST_NAME.test(host) && !secrets.has(host.toLowerCase()) ? maskTokens(host) : undefined;
}

/** Hides what has a well-known token's prefix, and long words in which digits and letters alternate. */
function maskTokens(text: string): string {
  const isRandom = (word: string) => (word.match(/\d[a-z]/gi)?.length ?? 0) >= 2;
  return text.replace(TOKEN_PREFIX, "…").replace(LONG_WORD, (word) => (isRandom(word) ? "…" : word));
}
