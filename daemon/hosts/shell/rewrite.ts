// How a host's shell line is rewritten so that it runs confined. The rewritten line starts the launcher and exits, and
// the launcher runs the line that the daemon decided. The original stays in the text only to be read.
import { shellQuote } from "../../base/text.ts";
import type { Opening } from "../../confine/openings.ts";
import type { Action } from "../../engine/action.ts";
import type { Fields, Machine } from "../host.ts";

/** What a host's module says about its shell tools. */
export interface ShellTools {
  /** Where the payload holds a shell tool's arguments, with dots between keys. Undefined for any other tool. */
  argumentsKey(payload: Fields): string | undefined;
  /** What in the host's settings would let the original line run, or keep the rewritten one from running. */
  hindrance(machine: ShellMachine): Hindrance | undefined;
  /** How to rewrite this call once it is decided, or why the call itself cannot be confined. */
  plan(call: ShellCall): Rewriter | Hindrance;
  /** For a host whose shell does more than run the line: the text that does the same inside, and the files it needs. */
  inside?(line: string, shell: HostShell): { text: string; files: Opening[] };
  /** How much of a line the quoted form may show, for a host that would not parse more, and so not exempt it. */
  longestQuoted?: number;
  settings: LauncherSetting[];
}

export interface ShellMachine extends Machine {
  launcher: string;
  /** The commands of other hooks that the person says never rewrite a call. */
  harmlessHooks: readonly string[];
}

export interface ShellCall extends ShellMachine {
  payload: Fields;
  line: string;
  /** The hook's process. */
  pid: number;
  /** The person lets Shiin answer the host's prompts, and the host is in a state to show one. */
  mayWaivePrompt: boolean;
}

/** Why a host's commands are not confined, for the person. */
export interface Hindrance {
  message: string;
  remedy: string;
}

export type Rewriter = (action: Action) => Rewrite;

export interface Rewrite {
  /**
   * visible: the original follows on lines of its own, so the host's rules judge it as before.
   * quoted: it is one argument. Only this form leaves a host's own sandbox, and the host's rules do not see into it.
   */
  form: "visible" | "quoted";
  /** Stands in for what the host's own rules would have said of the original. */
  hostWouldSay?: "allow" | "ask";
  /** The line cannot be rewritten safely. This is what the agent is told. */
  refusal?: string;
}

/** The process that the host started to run the rewritten line. */
export interface HostShell {
  program: string;
  /** What it was given with `-c`. */
  text: string;
  /** The executable of the process that started it. */
  hostProgram: string | undefined;
}

/** A host's setting that lets the launcher start. `folder` is the host's folder of user-level settings. */
export interface LauncherSetting {
  /** Present when the setting changes what the host's own sandbox covers, and so needs consent. */
  question?: string;
  done: string;
  isMissing(machine: ShellMachine): boolean;
  apply(machine: ShellMachine): void;
  /** Gives the file that it changed, if any. */
  revert(folder: string): string | undefined;
}

/** A host's rules allow the launcher only with this word, which keeps its other uses out of reach. */
export const RUN_WORD = "run";

const LAUNCH = String.raw`(?:'(?:[^'\n]|'\\'')*/runtime/confine'|[^\s']*/runtime/confine) ${RUN_WORD} [0-9a-f]{24}`;
const OPENING = new RegExp(String.raw`^${LAUNCH}(?:; exit;?\n| '(?=[^]*'; exit$))`);
const MENTION = new RegExp(`/runtime/confine'? ${RUN_WORD} [0-9a-f]{24}`);
/** Codex's rules read this spelling of a quote, and not the shorter one. */
const QUOTE = `'"'"'`;

export function launchPrefix(launcher: string): string {
  return `${shellQuote(launcher)} ${RUN_WORD}`;
}

export function rewrittenLine(line: string, form: Rewrite["form"], launcher: string, token: string): string {
  const launch = `${launchPrefix(launcher)} ${token}`;
  // The last semicolon keeps `exit` a command of its own, should a host join the lines.
  if (form === "visible") return `${launch}; exit;\n${line}`;
  // Claude Code will not read a line with certain backslashes, even in quotes.
  const escaped = line.replace(/%(?=25|5C)|\\/g, encodeURIComponent);
  return `${launch} '${escaped.replaceAll("'", QUOTE)}'; exit`;
}

/** The line that was rewritten into this one. A line that was not rewritten is its own original. */
export function originalLine(line: string): string {
  const opening = OPENING.exec(line)?.[0];
  if (opening === undefined) return line;
  if (opening.endsWith("\n")) return line.slice(opening.length);
  return line
    .slice(opening.length, -"'; exit".length)
    .replaceAll(QUOTE, "'")
    .replace(/%25|%5C/g, decodeURIComponent);
}

export function startsLauncher(line: string): boolean {
  return MENTION.test(line);
}
