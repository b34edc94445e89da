// Patterns and rules that are well formed, and still cannot do what their author meant.

import { ACTION_TYPES } from "../../proto/action.ts";
import { Code } from "../../proto/codes.ts";
import { ACCEPTABLE_SIGNALS, type Rule } from "../../proto/policy.ts";
import { hostFacts } from "../base/host-facts.ts";
import { didYouMean, nearest } from "../base/suggest.ts";
import { DEFAULT_BRANCH, FEATURE_BRANCHES } from "../engine/patterns/branches.ts";
import { expandBraces, MAX_ALTERNATIVES, MAX_PATTERN_LENGTH } from "../engine/patterns/commands.ts";
import { HOST_SETS, MAX_PORT, matchesType, splitHostPattern } from "../engine/patterns/names.ts";
import { WORKTREES } from "../engine/patterns/paths.ts";
import { HOST_PATH_NAMES } from "./host-paths.ts";
import type { PolicyProblem } from "./reader.ts";

const MAX_ADVICE = 500;
const OPEN_NAMESPACES = ["mcp.tool.", "mcp.resource.", "x-"];
const OWN_NAMESPACES = /^(fs|shell|net|db|agent|mcp)(\.|$)/i;
const PROGRAM_NAME = /^\w[\w.+-]*(?: |$)/;
const HOST_TOOLS: Record<string, string> = {
  bash: "shell.exec",
  read: "fs.read",
  write: "fs.write",
  edit: "fs.write",
  webfetch: "net.fetch",
};

const neverMatches = (message: string, fix?: string): PolicyProblem => ({ code: Code.ruleNeverMatches, message, fix });
const mayNotMatch = (message: string, fix?: string): PolicyProblem => ({
  ...neverMatches(message, fix),
  severity: "warning",
});
const badGlob = (message: string, fix?: string): PolicyProblem => ({ code: Code.invalidGlob, message, fix });

export function checkActionType(pattern: string): PolicyProblem | undefined {
  if (pattern.slice(0, -1).includes("*"))
    return badGlob(`In the action type \`${pattern}\`, \`*\` may only come last.`);
  const isOpen = (namespace: string) => pattern.startsWith(namespace) || matchesType(pattern, namespace);
  if (OPEN_NAMESPACES.some(isOpen) || ACTION_TYPES.some((type) => matchesType(pattern, type))) return undefined;

  const message = `\`${pattern}\` is not an action type, so this can never match.`;
  const tool = /^mcp__(.+?)__(.+)$/.exec(pattern);
  const meant = tool
    ? `mcp.tool.${tool[1]}.${tool[2]}`
    : (HOST_TOOLS[pattern.toLowerCase()] ?? nearest(pattern, ACTION_TYPES));
  if (meant) return neverMatches(message, `Did you mean \`${meant}\`?`);
  if (OWN_NAMESPACES.test(pattern) || !pattern.includes("."))
    return neverMatches(message, didYouMean(pattern, ACTION_TYPES));
  const warning = `\`${pattern}\` is not one of Shiin's action types. Only a custom agent that sends it can match.`;
  return mayNotMatch(warning);
}

/** A rule may also name the hosts' own folders, and the project's other worktrees. */
export function checkRuleResource(glob: string, alternatives = expandBraces(glob)): PolicyProblem | undefined {
  if (glob.startsWith(WORKTREES)) return checkResource(`./${glob.slice(WORKTREES.length)}`);
  if (!glob.startsWith("$HOST_")) return checkResource(glob, alternatives);
  if (HOST_PATH_NAMES.includes(glob)) return undefined;
  return neverMatches(`\`${glob}\` names no hosts' folders, so it can never match.`, didYouMean(glob, HOST_PATH_NAMES));
}

export function checkNotSecret(glob: string, alternatives = expandBraces(glob)): PolicyProblem | undefined {
  if (glob.startsWith("./")) return checkResource(glob, alternatives);
  return badGlob(
    `\`${glob}\` is not in the workspace, and only a file there can be declared not secret.`,
    "Start it with `./`.",
  );
}

export function checkResource(glob: string, alternatives = expandBraces(glob)): PolicyProblem | undefined {
  if (glob.length > MAX_PATTERN_LENGTH) return tooLong();
  const unclosed = /\[[^\]]*$|\{[^}]*$/.exec(glob.replace(/\\./g, ""))?.[0][0];
  if (unclosed)
    return badGlob(
      `\`${glob}\` has an unclosed \`${unclosed}\`.`,
      `Close it, or write '\\${unclosed}' for the character.`,
    );
  if (/\{[^{},]*\.\.[^{},]*\}/.test(glob))
    return badGlob(`\`${glob}\` has a range in braces.`, "Use a class such as [0-9].");
  if (glob.startsWith("!")) return badGlob(`\`${glob}\` is negated.`, "Put it in `except`, without the `!`.");
  if (!alternatives) return tooManyAlternatives();
  if (alternatives.some((each) => each.split("/").includes(".."))) {
    return neverMatches(
      `\`${glob}\` can never match: paths are resolved first, and have no \`..\`.`,
      "Start it with `~/` or `/`.",
    );
  }
  if (alternatives.every((each) => /^(\.\/|~\/|\/|\*\*(\/|$)|\$TMPDIR\/)/.test(each))) return checkBrackets(glob);
  const message = `\`${glob}\` does not say where it starts, so it can never match.`;
  if (glob.includes("://")) return neverMatches(message, "Resources are paths. For a URL, put its host in `hosts`.");
  if (glob.startsWith("$HOME/")) return neverMatches(message, `Write \`~/${glob.slice("$HOME/".length)}\`.`);
  return neverMatches(message, `Write \`./${glob}\` for the workspace, or \`**/${glob}\` for any folder.`);
}

/** Web frameworks name folders so, and a deny rule that is meant for one would miss it. */
function checkBrackets(glob: string): PolicyProblem | undefined {
  const name = /\/\[(\[?\.\.\.\w+\]?|[a-z]\w+)\](?=\/|$)/i.exec(glob)?.[1];
  if (name === undefined) return undefined;
  const warning = `In \`${glob}\`, \`[${name}]\` is any one of those characters, and not a name in brackets.`;
  return mayNotMatch(warning, "For the name, write each `[` as `[[]`.");
}

export function checkCommand(pattern: string, alternatives = expandBraces(pattern)): PolicyProblem | undefined {
  if (pattern.length > MAX_PATTERN_LENGTH && pattern.includes("{")) return tooLong();
  if (!alternatives) return tooManyAlternatives();
  if (pattern !== pattern.trim())
    return neverMatches(`\`${pattern}\` starts or ends with a space, and no command does.`, "Remove the space.");
  if (/^Bash\(.*\)$/.test(pattern)) {
    const fix = "Write only the command, or convert such rules with `shiin policy import`.";
    return mayNotMatch(`\`${pattern}\` is a rule in Claude Code's syntax.`, fix);
  }
  if (!/^[\w-]+( [\w-]+)*:\*$/.test(pattern)) return undefined;
  const warning = `\`${pattern}\` matches only commands with a colon there.`;
  return mayNotMatch(warning, `For any arguments, write \`${pattern.slice(0, -2)}*\`.`);
}

export function checkHost(pattern: string): PolicyProblem | undefined {
  const { host, port } = splitHostPattern(pattern);
  if (!isHost(host)) {
    const [, named] = /^([^/]+):[^:/]*$/.exec(pattern) ?? [];
    if (named && isHost(named)) {
      const fix = `Write one entry for each port, or \`${named}\` for any port.`;
      return neverMatches(`In \`${pattern}\`, the port is not a number, so it can never match.`, fix);
    }
    const meant = /^(?:\w+:\/\/)?((?:\*\.)?[\w.-]+(?::\d+)?)(?:[:/]|$)/.exec(pattern)?.[1];
    return neverMatches(
      `\`${pattern}\` is not a host name, so it can never match.`,
      meant ? `Write \`${meant}\`.` : `Write a name in ASCII, \`*.example.com\`, \`*\`, ${HOST_SETS.join(" or ")}.`,
    );
  }
  if (port !== undefined && (port < 1 || port > MAX_PORT)) {
    return neverMatches(`\`${pattern}\` can never match: a port is from 1 to ${MAX_PORT}.`);
  }
  if (!/^::1:\d+$/.test(pattern)) return undefined;
  const fix = `For a port of \`::1\`, write \`[::1]${pattern.slice("::1".length)}\`.`;
  return mayNotMatch(`\`${pattern}\` is read as one IPv6 address, with any port.`, fix);
}

function isHost(text: string): boolean {
  return HOST_SETS.includes(text) || /^(\*|(\*\.)?[\w.-]+|\[?[\da-f]*:[\da-f]*:[\da-f:.]*\]?)$/i.test(text);
}

export function checkBranch(pattern: string, alternatives = expandBraces(pattern)): PolicyProblem | undefined {
  const sets = [DEFAULT_BRANCH, FEATURE_BRANCHES];
  if (sets.includes(pattern)) return undefined;
  if (!alternatives) return tooManyAlternatives();
  if (pattern.includes("$"))
    return neverMatches(
      `\`${pattern}\` names no set of branches.`,
      `Write ${sets.join(" or ")}, as an entry of its own.`,
    );
  if (pattern.startsWith("!")) return badGlob(`\`${pattern}\` is negated.`, "Name that branch in a deny rule instead.");
  if (/[\s:?^~[\\]/.test(pattern))
    return neverMatches(`No branch can be called \`${pattern}\`.`, "Only `*` and `{a,b}` are patterns here.");
  const short = /^(refs\/heads|refs\/remotes\/origin|origin)\/(.+)/.exec(pattern)?.[2];
  if (short === undefined) return undefined;
  return neverMatches(`A branch goes by its own name, so \`${pattern}\` would miss it.`, `Write \`${short}\`.`);
}

export function checkAgent(id: string): PolicyProblem | undefined {
  const meant = nearest(id, hostFacts().names);
  if (meant === undefined || meant === id) return undefined;
  const warning = `\`${id}\` is no host's name. Only a custom agent with that id can match.`;
  return mayNotMatch(warning, `Did you mean \`${meant}\`?`);
}

export function checkAccepted(signal: string): PolicyProblem | undefined {
  if (ACCEPTABLE_SIGNALS.some((name) => name === signal)) return undefined;
  const message = `\`${signal}\` is not a signal that a rule can accept.`;
  return { code: Code.policyValue, message, fix: didYouMean(signal, ACCEPTABLE_SIGNALS) };
}

/** Problems with how a rule's selectors combine, each with the key that it is about. */
export function checkRule(rule: Rule): [key: string, problem: PolicyProblem][] {
  const problems: [string, PolicyProblem][] = [];
  const has = (key: "resources" | "except" | "hosts" | "commands" | "branches") => Boolean(rule[key]?.length);
  const never = (why: string, fix: string) => neverMatches(`Rule \`${rule.id}\` can never match: ${why}.`, fix);
  // A restriction also matches by the request's own type, so `shell.exec` lets it see a command's paths and hosts.
  const reaches = (foreign: RegExp) =>
    !rule.action_types?.length ||
    rule.action_types.some(
      (type) => !foreign.test(type) || (rule.effect !== "allow" && /^(shell|mcp|x-|db\.(schema_change|\*))/.test(type)),
    );

  if (has("except") && !has("resources")) {
    const message = "`except` carves paths out of `resources`, which this rule does not have.";
    problems.push([
      "except",
      { code: Code.policyValue, message, fix: 'Add resources = ["/**"] to start from every path.' },
    ]);
  }
  if (rule.accepts && rule.effect !== "allow") {
    const message = "Only an allow rule can accept a signal.";
    problems.push(["accepts", { code: Code.policyValue, message, fix: "Remove `accepts`." }]);
  }
  const spelt = ((rule.outside && rule.commands) || []).flatMap((pattern) => expandBraces(pattern) ?? []);
  if (
    rule.outside &&
    (rule.effect !== "allow" || spelt.length === 0 || !spelt.every((each) => PROGRAM_NAME.test(each)))
  ) {
    const message =
      "`outside` needs an allow rule, each of whose `commands` starts with the name of an installed program.";
    const fix = 'Name the program without a folder or a wildcard, as in `commands = ["kubectl get *"]`.';
    problems.push(["outside", { code: Code.policyValue, message, fix }]);
  }
  if (rule.overrides && rule.effect !== "allow") {
    const message = "Only an allow rule can override another.";
    problems.push(["overrides", { code: Code.policyValue, message, fix: "Remove `overrides`." }]);
  }
  if (rule.advice !== undefined && rule.effect === "allow") {
    const message = "Only a deny or pending rule can give `advice`.";
    problems.push(["advice", { code: Code.policyValue, message, fix: "Move it to the rule that stops the agent." }]);
  } else if ((rule.advice?.length ?? 0) > MAX_ADVICE) {
    const message = `\`advice\` may have at most ${MAX_ADVICE} characters.`;
    problems.push(["advice", { code: Code.policyValue, message, fix: "Shorten it." }]);
  }
  if (has("branches") && has("resources")) {
    problems.push(["branches", never("no effect has both a path and a branch", "Split it into two rules.")]);
  }
  if (has("resources") && has("hosts")) {
    problems.push(["hosts", never("no effect has both a path and a host", "Split it into two rules.")]);
  } else if (has("resources") && !reaches(/^(shell|net|db|agent|mcp)\./)) {
    problems.push([
      "resources",
      never("only `fs.*` effects have paths", "Remove `resources`, or name `fs.*` action types."),
    ]);
  } else if (has("hosts") && !reaches(/^(shell|fs|agent|mcp)\./)) {
    problems.push(["hosts", never("only `net.*` effects have hosts", "Remove `hosts`, or name `net.*` action types.")]);
  }
  if (has("resources") && rule.resources?.every((glob) => rule.except?.includes(glob))) {
    problems.push(["except", never("`except` removes all of `resources`", "Narrow `except`.")]);
  }
  for (const [key, value] of Object.entries(rule)) {
    if (!Array.isArray(value) || value.length > 0 || ["except", "accepts", "overrides"].includes(key)) continue;
    const warning = `An empty \`${key}\` is no constraint: rule \`${rule.id}\` matches as if it were left out.`;
    problems.push([
      key,
      { code: Code.policyValue, severity: "warning", message: warning, fix: "Fill it, or remove it." },
    ]);
  }
  return problems;
}

function tooManyAlternatives(): PolicyProblem {
  return badGlob(`The braces spell more than ${MAX_ALTERNATIVES} alternatives.`, "Use `*`, or several patterns.");
}

function tooLong(): PolicyProblem {
  return badGlob(`A glob, or a command pattern with braces, may have at most ${MAX_PATTERN_LENGTH} characters.`);
}
