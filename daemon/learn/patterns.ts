// The command patterns that a learned rule may hold, from the narrowest to the widest.
import { mayLeadToPackage } from "../classify/needs.ts";
import type { Command } from "../engine/action.ts";
import { ANY_NUMBER } from "../engine/patterns/commands.ts";
import { mayHoldCredential } from "../policy/credentials.ts";
import { mayPrintSecrets, printsSecrets } from "../policy/secret-output.ts";
import { isSafeCommand } from "./commands.ts";

/** Each is undefined where no pattern can say it safely. None holds a title, a body or a message. */
export interface Patterns {
  exact: string | undefined;
  /** With other arguments, where those are unlikely to change what the person agreed to. */
  general: string | undefined;
  /** The same subcommand with any arguments. */
  similar: string | undefined;
}

const SUBCOMMAND = /^[a-z][a-z:-]*$/;
/** After one of these, any further argument can choose more code to run. */
const TAKES_CODE = /^(exec|x|dlx|eval|shell|i|install|add)$/;
/** After one of these, the next word chooses what runs or what is revealed. */
const OPEN_ENDED = /^(run|run-script|get|read|config|show|cat|api|tool|compose)$/;
/** Their verb comes after any number of groups, so two words may stand for many subcommands. */
const NESTS_GROUPS = /^(?:gcloud|az|doctl)$/;
/** The operands of these say what is lost, what comes in or what goes live. */
const CONSEQUENTIAL =
  /(^|[ :_/-])(delete|del|destroy|rm|rmi|remove|uninstall|install|drop|prune|purge|reset|flush\w*|kill|stop|down|clean|deploy|release|publish|push|apply|migrate|cp|sync)($|[ :_.-])/;
/** These only propose or discuss a change, and their arguments are different each time. */
const DISCUSSES = /^(?:gh|glab) (?:pr|mr|issue) (?:create|comment|note|edit|ready)(?= |$)/;
/** The same through the API: a new issue or pull request, and comments, replies and reactions. */
const DISCUSSES_BY_API = new RegExp(
  String.raw`^(gh api (?:(?:-X|--method) (?:POST|PATCH) )?/?repos/(?:[\w.-]+|\{owner\})/(?:[\w.-]+|\{repo\})/)` +
    String.raw`((?:issues|pulls)(?:/\d+/comments(?:/\d+/replies)?|/comments/\d+(?:/replies|/reactions)?)?)(?= |$)`,
);
const DISCUSSES_BY_MUTATION =
  /^gh api graphql .*\(mutation(?: (?:(?:add|update)\w*(?:Comment|Reply)|addReaction|(?:un)?resolveReviewThread|create(?:Issue|Discussion)))+\)$/s;
/** What follows the match goes to one named script, service or package, and chooses no other. */
const NAMED_TARGET = new RegExp(
  `^(?:${[
    String.raw`(?:npm|pnpm|yarn|bun|mise) run [\w:.-]*\w`,
    String.raw`(?:npx|bunx|uvx|pnpm dlx)(?: -y| --yes| --from [\w.=-]+)? [\w@][\w@/.-]*(?: [a-z][a-z:-]*)?`,
    String.raw`uv run(?: -q| --quiet| --no-project| --with[ =]\w[\w.,=<>[\]-]*)+ [a-z][\w.-]*`,
    String.raw`go run \w[\w./-]*@[\w.-]+`,
    String.raw`(?:(?:python[\d.]*|node|tsx|bun|ruby|bash|sh) (?!-)|\./)[\w./-]*\w\.(?:py|[cm]?[jt]s|rb|sh)(?: [a-z][a-z:-]*)?`,
    "docker compose (?:up|build|ps|logs|pull|restart)",
  ].join("|")})(?= )`,
);

const PROSE = "title|subject|body|message|notes|description|comment|text";
const PROSE_OPTION = new RegExp(` (?:--(?:${PROSE})[ =]|(?:-[fF]|--(?:raw-)?field) (?:${PROSE})=)`);
const SHORT_PROSE_OPTIONS: [programs: RegExp, option: RegExp][] = [
  [/^(?:git|hg|jj|svn|npm version)(?: |$)/, / -[a-z]{0,2}m ?/],
  [/^(?:gh|glab) (?:pr|mr|issue|release|gist) /, / -[tbndcm] /],
  [/^(?:gh|glab) repo /, / -d /],
];
/** All that follows is a command for another machine or user, so nothing may be left open. */
const RUNS_ARGUMENTS = /^(?:ssh|su|mosh)$/;
const SENDS_DATA = /^(?:curl|wget|https?|xh)$/;
const QUOTED_PHRASE = /'([^']*)'|"((?:[^"\\]|\\.)*)"/gs;

/** `line` is the shell line that the command is in, which still has its quotes. */
export function patternsOf(command: Command, line = ""): Patterns {
  const { text, kind, vouchable } = command;
  const start = beforeProse(command);
  const isNameable = (kind === "plain" || (kind === "tool" && vouchable)) && !(start ?? text).includes(ANY_NUMBER);
  if (!isNameable || printsSecrets(start ?? text)) return { exact: undefined, general: undefined, similar: undefined };

  const mutations = /^gh api graphql .*\(mutation ([\w ]+)\)$/s.exec(text)?.[1];
  if (mutations !== undefined) {
    const byName = `gh api graphql * (mutation ${mutations})`;
    return { exact: undefined, general: discusses(command) ? byName : undefined, similar: byName };
  }
  const whole = isSavable(text) && !sendsPhrase(command, line) ? text : undefined;
  const exact = start === undefined ? whole : opened(RUNS_ARGUMENTS.test(command.program) ? undefined : start, "*");
  const stem = stemOf({ ...command, text: start ?? text });
  const target = mayHoldCredential(start ?? text) ? undefined : NAMED_TARGET.exec(text)?.[0];
  const usual = target ?? (kind === "tool" && stem !== text && isSafeCommand(start ?? text) ? stem : undefined);
  const general = discussionOf(text) ?? (usual && !CONSEQUENTIAL.test(usual) ? usual : undefined);
  return { exact, general: opened(general) ?? exact, similar: opened(stem ?? general) ?? exact };
}

/** Whether the command only proposes or discusses a change, although it writes to another machine. */
export function discusses({ text }: Command): boolean {
  return discussionOf(text) !== undefined || DISCUSSES_BY_MUTATION.test(text);
}

function discussionOf(text: string): string | undefined {
  const [, repository, endpoint] = DISCUSSES_BY_API.exec(text) ?? [];
  return endpoint ? repository + endpoint.replace(/\d+/g, () => ANY_NUMBER) : DISCUSSES.exec(text)?.[0];
}

/** Why the command's own words cannot go into a rule, if that is for the sake of a secret. */
export function secrecyOf(command: Command): string | undefined {
  const text = beforeProse(command) ?? command.text;
  if (printsSecrets(text)) return "The command may print secrets.";
  return mayHoldCredential(text) ? "An argument may be a credential, and policies are usually committed." : undefined;
}

/** The text up to its first title, body or message. Where that ends cannot be told, since the quotes are gone. */
function beforeProse({ text }: Command): string | undefined {
  const short = SHORT_PROSE_OPTIONS.filter(([programs]) => programs.test(text)).map(([, option]) => option);
  const ends = [PROSE_OPTION, ...short].flatMap((option) => {
    const found = option.exec(text);
    return found ? found.index + found[0].length : [];
  });
  return ends.length > 0 ? text.slice(0, Math.min(...ends)) : undefined;
}

function sendsPhrase({ program, text }: Command, line: string): boolean {
  if (!SENDS_DATA.test(program)) return false;
  const phrases = [...line.matchAll(QUOTED_PHRASE)].map(([, single, double]) => single ?? double ?? "");
  return phrases.some((phrase) => /\s/.test(phrase) && !/^[\w-]+: \S+$/.test(phrase) && text.includes(phrase));
}

function opened(start: string | undefined, rest = "{, *}"): string | undefined {
  return start && isSavable(start.trimEnd()) && !mayPrintSecrets(start + rest) ? start + rest : undefined;
}

/** A pattern has no escape for `*` and braces. gh's `{owner}` offers no choice, and so stands for itself. */
function isSavable(text: string): boolean {
  return !/[*{}]/.test(text.replace(/\{(?:owner|repo)\}/g, "")) && text === text.trim() && !mayHoldCredential(text);
}

/** The program and subcommand after which any arguments may be allowed. */
function stemOf({ text, program, kind }: Command): string | undefined {
  if (kind === "plain") return program;
  // A password that is a lowercase word looks like a subcommand.
  if (mayHoldCredential(text)) return undefined;
  if (NESTS_GROUPS.test(program)) return /^\S+(?: [a-z][a-z-]*)+? (?:list|describe)(?= |$)/.exec(text)?.[0];
  const words = text.slice(program.length + 1).split(" ", 2);
  const end = words.findIndex((word) => !SUBCOMMAND.test(word));
  const stem = [program, ...(end < 0 ? words : words.slice(0, end))];
  const isOpen = stem.length === 1 || OPEN_ENDED.test(stem.at(-1) ?? "") || stem.some((word) => TAKES_CODE.test(word));
  return isOpen || mayLeadToPackage(stem.join(" ")) ? undefined : stem.join(" ");
}
