// Claude Code's permission lists as Shiin rules. Where a meaning is uncertain, an allow is read narrowly
// and a restriction widely.
import type { DecisionValue } from "../../proto/action.ts";
import { isRecord } from "../../proto/canonical.ts";
import { toolActionType } from "../../proto/mcp.ts";
import type { Rule } from "../../proto/policy.ts";
import { isLauncherEntry } from "../hosts/shell/settings.ts";
import { mayHoldCredential } from "../policy/credentials.ts";
import { checkActionType, checkCommand, checkHost, checkResource } from "../policy/lint.ts";
import { printsSecrets, secretPrintersWithin } from "../policy/secret-output.ts";
import { mentionsSecret } from "./commands.ts";
import { rulesOf, type Selection } from "./rules.ts";

export interface Settings {
  permissions: unknown;
  /** The glob for the folder that a rule's leading `/` means: `.` for a project's file, `~/.claude` for the user's. */
  base: string;
}

export interface Permission {
  list: string;
  entry: string;
  effect: DecisionValue;
  selection: Selection & Pick<Rule, "except">;
  /** What an allowed command needs besides, such as its host. */
  implied?: Selection[] | undefined;
}

export interface Skipped {
  list: string;
  entry: string;
  why: string;
}

const LISTS = { deny: "deny", ask: "pending", allow: "allow" } as const;
const CREDENTIAL = "An argument may be a credential.";
const MAX_KEPT_WORDS = 8;
const CHANGES = ["fs.write", "fs.create", "fs.delete", "fs.move"];
const FILE_TOOLS: Record<string, string[]> = {
  Read: ["fs.read", "fs.list"],
  Grep: ["fs.read", "fs.list"],
  Glob: ["fs.list"],
  LS: ["fs.list"],
  Edit: ["fs.write", "fs.create"],
  MultiEdit: ["fs.write", "fs.create"],
  Write: ["fs.write", "fs.create"],
  NotebookEdit: ["fs.write", "fs.create"],
};

/** Each entry as a selection, or why it has none. */
export function importPermissions(files: Settings[]): { permissions: Permission[]; skipped: Skipped[] } {
  const converted: Permission[] = [];
  const skipped: Skipped[] = [];
  for (const { permissions, base } of files) {
    for (const [list, given] of Object.entries(isRecord(permissions) ? permissions : {})) {
      const effect = Object.hasOwn(LISTS, list) ? LISTS[list as keyof typeof LISTS] : undefined;
      for (const value of [given].flat().filter((each, at, all) => !isLauncherEntry(each, all[at - 1]))) {
        const entry = typeof value === "string" ? value.toWellFormed() : JSON.stringify(value);
        const selection = effect
          ? checked(convert(entry.trim(), effect, base))
          : "Only allow, ask and deny are imported.";
        if (typeof selection === "string") skipped.push({ list, entry: withoutCredential(entry), why: selection });
        else if (effect) converted.push({ list, entry, effect, selection });
      }
    }
  }
  return { permissions: converted, skipped };
}

export function rulesFrom(permissions: Permission[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const { list, effect, selection } of permissions) {
    add(rules, `claude-${list}-${kindOf(selection)}`, effect, selection);
    const printers = effect === "allow" ? selection.commands?.flatMap(secretPrintersWithin) : undefined;
    if (printers?.length) add(rules, "hold-printing-secrets", "pending", shellCommands(printers));
  }
  const implied = permissions.flatMap(({ implied = [] }) => implied);
  return [...rules.values(), ...rulesOf(implied, rules.keys())];
}

/** A selection, or why there is none. */
function convert(entry: string, effect: DecisionValue, base: string): Selection | string {
  const [, tool = "", given = "*"] = /^([^()]+)(?:\((.*)\))?$/s.exec(entry) ?? [];
  const specifier = given.trim() || "*";
  if (tool === "Bash") return commandsOf(specifier, effect);
  if (tool === "WebSearch") return { action_types: ["net.fetch"], hosts: ["web-search.invalid"] };
  if (tool === "WebFetch") {
    const host = specifier === "*" ? "*" : /^domain:(.+)/.exec(specifier)?.[1];
    return host ? { action_types: ["net.fetch"], hosts: [host] } : "WebFetch takes domain:HOST.";
  }
  if (tool.startsWith("mcp__")) return specifier === "*" ? mcpToolOf(tool) : "A rule cannot match a tool's arguments.";
  const types = Object.hasOwn(FILE_TOOLS, tool) ? FILE_TOOLS[tool] : undefined;
  if (!types) return tool ? "Shiin has no action type for this tool alone." : "It is not a permission rule.";
  if (specifier.startsWith("!")) return "Put the pattern in `except` of the rule that it carves from.";
  if (effect === "allow") return { action_types: types, resources: pathsOf(specifier, base, false) };
  // Restricting a listing would stop `ls` beside the file.
  const restricted = types.includes("fs.write") ? CHANGES : types.slice(0, 1);
  return { action_types: restricted, resources: pathsOf(specifier, base, true) };
}

function commandsOf(specifier: string, effect: DecisionValue): Selection | string {
  if (effect === "allow" && /^["' ]*:?\*/.test(specifier)) return "Shiin allows a tool only by its name.";
  if (effect === "allow" && /[|;&<>`]|\$\(/.test(specifier)) return "Shiin decides each command of a line by itself.";
  if (/[{}]/.test(specifier)) return "Braces mean a choice in a Shiin pattern.";
  const words = specifier.replace(/:\*$/, " *").replace(/["']/g, "");
  if (mayHoldCredential(words)) return effect === "allow" ? CREDENTIAL : restrictionWithout(words);
  if (effect === "allow" && printsSecrets(words.replaceAll("*", "").trim())) return "The command may print secrets.";
  const pattern = specifier.replace(/(?::| )\*$/, "{, *}");
  // Shiin matches a command without its quotes, and a restriction also the line as it was typed.
  const unquoted = pattern.replace(/["']/g, "");
  if (unquoted === "") return "It names no command.";
  return shellCommands(effect === "allow" ? [unquoted] : [unquoted, pattern]);
}

function shellCommands(commands: string[]): Selection {
  return { action_types: ["shell.exec"], commands };
}

/** A restriction that holds a credential is widened to the words before it. */
function restrictionWithout(text: string): Selection | string {
  const words = text.split(/\s+/, MAX_KEPT_WORDS);
  const length = words.findIndex((_, index) => mayHoldCredential(words.slice(0, index + 1).join(" ")));
  const kept = length < 0 ? words : words.slice(0, length);
  return kept.length > 0 ? shellCommands([`${kept.join(" ")} *`]) : CREDENTIAL;
}

/** Skipped entries are printed with the rules, and so end up in the policy as comments. */
function withoutCredential(entry: string): string {
  const [, tool = "", specifier = entry] = /^(\w+)\((.*)\)$/s.exec(entry.trim()) ?? [];
  const commands = specifier
    .replace(/["']/g, "")
    .replace(/:\*$/, "")
    .split(/[|;&]+/);
  const isPiped = commands.length > 1 && (mentionsSecret(specifier) || /\bsudo .*(?:-\w*S|--stdin)/.test(specifier));
  if (!isPiped && !commands.some((command) => mayHoldCredential(command))) return entry;
  return `${tool}(${/^[a-z][a-z-]* /.exec(specifier)?.[0] ?? ""}…)`;
}

function mcpToolOf(name: string): Selection | string {
  const [, server, tool = "*"] = /^mcp__([^*]+?)(?:__(.+))?$/.exec(name) ?? [];
  if (!server) return name === "mcp__*" ? { action_types: ["mcp.*"] } : "A server must be named in full.";
  const type = toolActionType(server, tool.replace(/\*$/, ""));
  return { action_types: [tool.endsWith("*") ? `${type}*` : type] };
}

/** These are gitignore patterns: one with no slash matches at any depth, and a folder stands for all in it. */
function pathsOf(specifier: string, base: string, restricts: boolean): string[] {
  if (specifier === "*") return [restricts ? "/**" : "./**"];
  const relative = specifier.replace(/^\.\//, "");
  const anyDepth = !relative.replace(restricts ? /\/(\*\*)?$/ : /\/$/, "").includes("/");
  let globs = [`./${anyDepth && (restricts || relative === specifier) ? "**/" : ""}${relative}`];
  if (specifier.startsWith("//")) globs = [specifier.slice(1)];
  else if (specifier.startsWith("~/")) globs = [specifier];
  // People often mean an absolute path by one slash, and Claude Code does not.
  else if (specifier.startsWith("/")) globs = restricts ? [base + specifier, specifier] : [base + specifier];
  return globs.map((glob) => (glob.endsWith("**") || !restricts ? glob : `${glob.replace(/\/$/, "")}/**`));
}

function checked(selection: Selection | string): Selection | string {
  if (typeof selection === "string") return selection;
  const { action_types = [], resources = [], commands = [], hosts = [] } = selection;
  const problems = [
    action_types.map(checkActionType),
    resources.map((glob) => checkResource(glob)),
    commands.map((pattern) => checkCommand(pattern)),
    hosts.map(checkHost),
  ];
  return problems.flat().find((problem) => problem !== undefined)?.message ?? selection;
}

function kindOf({ commands, hosts, resources, action_types: [type = ""] = [] }: Selection): string {
  if (resources) return type.replace("fs.", "");
  return commands ? "commands" : hosts ? "hosts" : "mcp";
}

function add(rules: Map<string, Rule>, id: string, effect: DecisionValue, selection: Permission["selection"]): void {
  const rule: Rule = rules.get(id) ?? { id, effect };
  for (const key of ["action_types", "resources", "except", "commands", "hosts"] as const) {
    if (selection[key]) rule[key] = [...new Set([...(rule[key] ?? []), ...selection[key]])];
  }
  rules.set(id, rule);
}
