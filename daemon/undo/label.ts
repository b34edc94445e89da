// An action in a few words, for the list of changes. A command may hold a password, so only what cannot is kept.
import { resolve } from "node:path";
import { maskPath, nameCommand, surroundingsOf } from "../audit/redact.ts";
import { attempt } from "../base/disk.ts";
import { canonicalPath } from "../base/paths.ts";
import type { Action } from "../engine/action.ts";

const MAX_LENGTH = 120;
const MAX_READ = 2000;
const MAX_EFFECTS = 256;

/** An operator, or a word with its quotes. */
const TOKEN = /\d?[<>]+&?\d?|[;&|()]+|(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\.|[^\s;&|()<>"'\\])+/g;
/** Syntax, and options too short or too plain to have a value attached. */
const HARMLESS = /^(?:\d?[<>]+&?\d?|[;&|()]+|--?|-[a-zA-Z]{1,2}|--[a-z-]{1,20}|[*.]|for|in|do|done|if|then|else|fi)$/;
const SYSTEM_PROGRAM = /\/s?bin\/([^/]+)$/;

/** Whether the line may leave a job running when it ends. */
const DETACHES = /(?<![&>|<])&(?![&>])|\b(?:nohup|setsid|disown|coproc|tmux|screen|daemonize)\b/;

export function labelOf(action: Action): string {
  const { line, places, cwd = places.root } = action;
  if (line === undefined) return action.host.tool?.slice(0, MAX_LENGTH) ?? action.action_type.slice(0, MAX_LENGTH);
  const folder = attempt(() => canonicalPath(cwd)) ?? cwd;
  const around = surroundingsOf(places.root, line.slice(0, MAX_READ));
  const names = action.commands.slice(0, MAX_EFFECTS).map(({ text }) => nameCommand(text, around));
  const known = new Set(names.flatMap(({ program, subcommand = "" }) => [program, ...subcommand.split(" ")]));
  // An operand is only a guess at a path, but it is one that exists.
  const paths = new Set(action.effects.slice(0, MAX_EFFECTS).flatMap(({ value, spelt }) => [value, spelt]));
  const [first = "", ...rest] = line.slice(0, MAX_READ).trim().split("\n");
  const words = (first.match(TOKEN) ?? []).map((token) => {
    const word = token.replace(/["'\\]/g, "");
    if (around.secrets.has(word.toLowerCase())) return "…";
    if (HARMLESS.test(token) || (word && known.has(word))) return token;
    const program = SYSTEM_PROGRAM.exec(word)?.[1];
    if (program && known.has(program)) return program;
    const path = resolve(folder, word);
    return paths.has(path) && maskPath(path, around) === path ? token : "…";
  });
  const label = [...words, ...(rest.length > 0 ? ["…"] : [])]
    .join(" ")
    .replace(/\u2026(?: \u2026)+/g, "…")
    .replace(/ ;/g, ";");
  return label.length > MAX_LENGTH ? `${label.slice(0, MAX_LENGTH - 1)}…` : label;
}

export function mayDetach({ line = "" }: Action): boolean {
  return DETACHES.test(line);
}
