// Recognizes commands that would change or stop Shiin, or reach its keys. A built-in rule denies them.
import { basename, dirname, join, relative } from "node:path";
import { DOCUMENTS_KEY } from "../../../../proto/policy.ts";
import { isWithin } from "../../../engine/action.ts";
import type { Call } from "../../program.ts";
import { isKnown } from "../../words.ts";
import { packageAt } from "./manifest.ts";

/** Every other subcommand is taken to change state, so a new one is protected from the start. */
export const HARMLESS_COMMANDS = [
  ...["help", "check", "explain", "why", "log", "status", "stats", "verify", "doctor", "outside"],
  ...["task show", "daemon status", "team status", "key public", "mcp list"],
  ...["policy validate", "policy test", "policy compile"],
  // The command for a policy's documents has the name of the key that lists them.
  ...["validate", "resolve", "eval", "test", "verify"].map((verb) => `${DOCUMENTS_KEY} ${verb}`),
];

const READ_ONLY = new RegExp(`^(${HARMLESS_COMMANDS.join("|")})( |$)`);
const HELP = /^(?!exec |conformance )([a-z][a-z-]* ){0,2}(--help|-h)$|^(--version|-V)$|^$/;

const BINARY = /^(shiin|shiind|shiin-mcp-proxy)(\.[cm]?[jt]s|@.*)?$/i;
const WORD = /[\w@./~$\ufdd0-\ufdd5-]+/g;

const LEADS_IN = /^(exec|env|command|sudo|nohup|then|do|else|npx|bunx|pnpm|yarn|node|-.*)$/;

/** Shiin's state, socket, library and keys, as code would name them. */
const NAMED_IN_CODE =
  /(?<![\w-])\.shiin\b|\bshiind\.(sock|pid|service)|\bSHIIN_(HOME|SOCKET)\b|["'`]shiin\/client|node_modules\/shiin\/|\bsecret-tool\b|\bkeyring(\.[gs]et_|\.delete_|["'`])|org\.freedesktop\.secrets|\w-generic-password/i;

/** Whether running one of Shiin's binaries with these words could change its state. */
export function changesState(binary: string, words: readonly string[]): boolean {
  const text = words.join(" ");
  if (!/^shiin(\.|@|$)/i.test(binary)) return !/^(--help|-h|--version|-V)$/.test(text);
  // An agent may read of its own project, but not of the others.
  if (/^(log|stats) /.test(text) && words.some((word) => word === "--all" || !isKnown(word))) return true;
  // An argument with a space in it is not two arguments, but Shiin refuses it anyway.
  return !READ_ONLY.test(text) && !(HELP.test(text) && words.every(isKnown));
}

/** Whether text that will run, but that we cannot follow, spells such a command. It errs towards yes. */
export function mentionsControl(text: string): boolean {
  if (NAMED_IN_CODE.test(text)) return true;
  return [text, text.replace(/["'\\]/g, "")].some((spelling) => {
    const words = /shiin/i.test(spelling) ? (spelling.replace(/\\[nt]/g, " ").match(WORD) ?? []) : [];
    return words.some((word, at) => isBinary(word) && changesState(basename(word), words.slice(at + 1, at + 4)));
  });
}

/** A project's folder may be called shiin too, so a path counts only where programs are kept. */
function isBinary(word: string): boolean {
  const name = basename(word);
  return BINARY.test(name) && (name.toLowerCase() !== "shiin" || /^\.$|bin$|\$|[\ufdd0-\ufdd5]/.test(dirname(word)));
}

export function noticeMention(call: Call, text: string): void {
  if (mentionsControl(text)) call.control("It spells a command that changes Shiin, or names Shiin's state or keys.");
}

/** For a script that the project keeps, where only what stands in a command's place counts, and not prose. */
export function noticeCommands(call: Call, script: string): void {
  if (!/shiin/i.test(script)) return;
  const lines = script.split("\n").filter((line) => !/^\s*(#|\/\/|\/?\*)/.test(line));
  const commands = lines.flatMap((line) => line.split(/[;&|(]/)).map((text) => text.match(WORD) ?? []);
  for (const words of commands) {
    const [program = "", ...rest] = words.slice(words.findIndex((word) => !LEADS_IN.test(word)));
    if (isBinary(program) && rest.length > 0 && changesState(basename(program), rest)) {
      call.control("It runs a script that changes Shiin.");
    }
  }
}

/** For a program spelt as a path, which may be one of ours under another name. */
export function noticeShiin(call: Call): void {
  noticeScript(call, call.program, call.words);
}

/** For a file that is about to be run with these words. */
export function noticeScript(call: Call, script: string, words: readonly string[]): void {
  const path = call.resolve(script) ?? script;
  const binary = binaryAt(call, path);
  if (binary && changesState(binary, words)) call.control("It runs one of Shiin's own files.");
  if (binary) return;
  noticeCommands(call, call.disk.text(path) ?? "");
  // The line may have just written the script.
  if (call.followsChanges && call.line.split(basename(script)).length > 2) noticeMention(call, call.line);
}

/** For a file that is loaded into another program, whose words it then takes for its own. */
export function noticeLoaded(call: Call, file: string): void {
  if (file.includes("/") && binaryAt(call, call.resolve(file) ?? file))
    call.control("It runs one of Shiin's own files.");
}

/** For a package manager's words, when it installs or removes packages. */
export function noticeReplaced(call: Call): void {
  const isOurs =
    call.words.some((word) => /^(-g|--global|global|--location.*)$/.test(word)) ||
    isWithin(call.places.install, call.places.root);
  if (isOurs && call.words.some((word) => /^shiin(@|$)/.test(word))) call.control("It removes or replaces Shiin.");
}

/** The binary that a file is, or is part of. */
function binaryAt(call: Call, path: string): string | undefined {
  const name = basename(path);
  if (BINARY.test(name) && call.kindOf(path) !== "folder") return name;
  if (isWithin(path, call.places.state)) return "shim";
  const root = [...path.matchAll(/\/(?=(dist|daemon|shims|client)\/)/g)]
    .map(({ index }) => path.slice(0, index))
    .find((folder) => folder === call.places.install || packageAt(call, folder)?.name === "shiin");
  if (root === undefined) return undefined;
  return relative(root, path) === join("daemon", "cli", "main.ts") ? "shiin" : "shim";
}

/** For a Unix socket that is about to be connected to. */
export function noticeSocket(call: Call, socket: string): void {
  const path = call.resolve(socket) ?? call.line;
  if (isWithin(path, call.places.state) || /shiind?\.sock|SHIIN_SOCKET|\.shiin\//.test(`${socket} ${path}`)) {
    call.control("It talks to Shiin's daemon.");
  }
}
