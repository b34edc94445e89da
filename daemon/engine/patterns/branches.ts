// The `branches` selector.
import type { Action, Effect, GitBranch } from "../action.ts";
import { CommandIndex } from "./commands.ts";

export const DEFAULT_BRANCH = "$DEFAULT";
export const FEATURE_BRANCHES = "$FEATURE";

const ROLES: Record<string, GitBranch["role"]> = { [DEFAULT_BRANCH]: "default", [FEATURE_BRANCHES]: "feature" };

/** `maybe`: that cannot be told beforehand. */
type Match = "yes" | "maybe" | "no";

/** What a push's or pull request's own effect and its connections send. Undefined for every other effect. */
export function branchesOf(effect: Effect, { effects, commands }: Action): GitBranch[] | undefined {
  const program = effect.kind === "command" ? commands[effect.command ?? -1]?.program : undefined;
  if (program === undefined || !/(^|\/)(git|gh)$/.test(program)) return effect.branches;
  const sent = effects.flatMap(({ command, branches = [] }) => (command === effect.command ? branches : []));
  if (sent.length > 0) return sent;
  // `git subtree push` and its kind.
  return program.endsWith("git") && effect.signals?.includes("remote_write") ? [{}] : undefined;
}

/** For an allow: whether the patterns are sure to take in every branch. */
export function coversBranches(patterns: readonly string[], branches: GitBranch[]): boolean {
  return branches.every((branch) => patterns.some((pattern) => match(pattern, branch) === "yes"));
}

/** For a restriction: whether the patterns take in any. */
export function reachesBranches(patterns: readonly string[], branches: GitBranch[]): Match {
  const matches = branches.flatMap((branch) =>
    patterns
      .map((pattern) => match(pattern, branch))
      .map((found) => (found === "yes" && branch.maybe ? "maybe" : found)),
  );
  return matches.includes("yes") ? "yes" : matches.includes("maybe") ? "maybe" : "no";
}

/** Patterns that cover these branches, if any can. Unless `exact`, one feature branch stands for them all. */
export function patternsForBranches(branches: GitBranch[], exact = false): string[] | undefined {
  const patterns = branches.map(({ name, role }) => {
    if (role === "feature" && !exact) return FEATURE_BRANCHES;
    return name === undefined || /[{}$]/.test(name) ? undefined : name;
  });
  return patterns.every((pattern) => pattern !== undefined) ? [...new Set(patterns)] : undefined;
}

/** A ref that is no branch goes by its full name, and only a pattern that starts with `refs/` matches it. */
function match(pattern: string, { name, role }: GitBranch): Match {
  if (name === undefined) return "maybe";
  if (name.startsWith("refs/") !== pattern.startsWith("refs/")) return "no";
  const wanted = Object.hasOwn(ROLES, pattern) ? ROLES[pattern] : undefined;
  if (wanted) return role === undefined ? "maybe" : role === wanted ? "yes" : "no";
  if (new CommandIndex<true>().add(pattern, true).match(name).length > 0) return "yes";
  return name.endsWith("*") && pattern.startsWith(name.slice(0, -1)) ? "maybe" : "no";
}
