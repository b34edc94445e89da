// The command lines that hosts run, and how to recognise them in a settings file.
import { shellQuote } from "../base/text.ts";
import type { HookRole, Host } from "./host.ts";

/** How the hook is started. Every path is absolute. */
export type Runner =
  /** `script` is a copy of shim.pl or shim.mjs, under that name. A `socket` of - is the account's own. */
  | { kind: "perl" | "node"; interpreter: string; script: string; socket: string }
  /** Unattended and in process, trusting only `policy`. `shiin` is the words that start the CLI. */
  | { kind: "daemonless"; shiin: string[]; policy: string };

export interface HookOptions {
  runner: Runner;
  /** For a user-level hook: leave alone the folders that no policy governs. */
  ambient?: boolean;
  /** An administrator's hook, for every account. */
  managed?: boolean;
  /** Let an allow replace the host's own prompt, where `wiring.replacesPrompts`. */
  explicitAllow?: boolean;
  /** The words of `shiin daemon start`, to run when a session starts. For machines with no service manager. */
  sessionStart?: string[];
  /** The program that starts a confined command, for a plugin that tells its host to allow that. */
  launcher?: string;
}

/** The `gate` timeout leaves a person time to answer. The shim denies shortly before a timeout runs out. */
const TIMEOUT_SECONDS: Record<HookRole, number> = { gate: 900, prompt: 3600, after: 10, session: 30, settings: 10 };

export function timeoutSecondsOf({ wiring }: Host, role: HookRole): number {
  return Math.min(TIMEOUT_SECONDS[role], wiring.longestWaitSeconds ?? Number.POSITIVE_INFINITY);
}

// Most hosts run the tool when a hook crashes or is missing, and some when it exits 2 in silence.
const GUARD =
  "|| { [ $? = 2 ] || echo 'The Shiin hook could not run. Ask the person to run: shiin doctor' >&2; exit 2; }";

/** The shell line for one of a host's events. Undefined when these options have no use for the event. */
export function hookCommand(
  host: Host,
  options: HookOptions,
  { role, paired, asks }: { role: HookRole; paired?: boolean; asks?: boolean } = { role: "gate" },
): string | undefined {
  const { runner, sessionStart } = options;
  if (role === "session") return sessionStart && `${sessionStart.map(shellQuote).join(" ")} >/dev/null 2>&1 || true`;
  if ((role !== "gate" || asks) && runner.kind === "daemonless") return undefined;
  const flags = Object.entries({
    "--ambient": options.ambient,
    "--managed": options.managed,
    "--allow": options.explicitAllow && host.wiring.replacesPrompts && role === "gate",
    "--confine": host.shell && role === "gate" && runner.kind !== "daemonless",
    "--ask": asks,
    "--paired": paired,
    "--after": role === "after",
    [denialFlag(host)]: role === "gate" && runner.kind !== "daemonless",
  }).flatMap(([flag, wanted]) => (wanted ? [flag] : []));
  const { variables, words } = launch(runner, host.name);
  const line = [...words, `--timeout=${timeoutSecondsOf(host, role)}`, ...flags].map(shellQuote).join(" ");
  if (host.wiring.unguarded) return runner.kind === "perl" ? line : `/usr/bin/env ${variables} ${line}`;
  // One group, because a host may append the payload as a here-document, which goes to the line's last command.
  return `{ ${variables} ${line} ${role === "gate" ? GUARD : "|| true"}; }`;
}

/** The host's denial as JSON, which the shim prints when it gets no answer, with its reason in place of WHY. */
export function denialFlag({ protocol }: Host): string {
  return `--denial=${JSON.stringify(protocol.answer({ kind: "deny", message: "WHY" }))}`;
}

/** A project can set its hooks' environment, so the variables that would change what runs are pinned. */
function launch(runner: Runner, host: string): { variables: string; words: string[] } {
  if (runner.kind === "daemonless") {
    const words = [...runner.shiin, "hook", host, "--policy", runner.policy];
    return { variables: "NODE_OPTIONS= SHIIN_WORKSPACE= SHIIN_UNATTENDED=1", words };
  }
  const shim = [runner.script, host, runner.socket];
  // Perl warns of a locale that is not installed, and -T makes it ignore PERL5OPT and PERL5LIB.
  if (runner.kind === "perl") return { variables: "LC_ALL=C", words: [runner.interpreter, "-T", ...shim] };
  return { variables: "NODE_OPTIONS=", words: [runner.interpreter, ...shim] };
}

const SHELL_WORD = /(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;&|])+|[;&|]/g;

/** Whether a here-document that is appended to the line would reach its first command. */
export function takesHereDocument(command: string): boolean {
  const words = command.match(SHELL_WORD) ?? [];
  return (words[0] === "{" && words.at(-1) === "}") || !words.some(isOperator);
}

const isOperator = (word: string) => /^[;&|]$/.test(word);

/** Whether a hook's command is Shiin's: one that `hookCommand` wrote, or `shiin hook` as a person would write it. */
export function isOurCommand(command: string, host: Pick<Host, "name">): boolean {
  const words = command.match(SHELL_WORD) ?? [];
  const operator = words.findIndex(isOperator);
  const first = (operator < 0 ? words : words.slice(0, operator)).map((word) => word.replace(/['"]$/, ""));
  return first.some((word, index) => {
    const [next, then] = first.slice(index + 1);
    if (/\/shim\.(pl|mjs)$/.test(word)) return next === host.name;
    if (!/(^|\/)shiin(\.js)?$/.test(word)) return false;
    return (next === "hook" && then === host.name) || (next === "daemon" && then === "start");
  });
}

/** False for a hook that decides in its own process. */
export function usesShim(command: string): boolean {
  return /\/shim\.(pl|mjs)\b/.test(command);
}
