// Which of a line's commands go through a door.
import { inSlices } from "../base/slices.ts";
import { needOf, parseGitLine } from "../confine/doors/git/arguments.ts";
import { belongsToWorkspace, repositoryFrom } from "../confine/doors/git/repository.ts";
import { type Action, type Command, type Effect, isWithin, type Places } from "../engine/action.ts";
import { expandBraces } from "../engine/patterns/commands.ts";
import type { Policy } from "../engine/policy.ts";
import { policyStage } from "../engine/stages/policy.ts";
import { effectsOf } from "../engine/verdict.ts";

/** The programs that `outside = true` rules name. */
export function outsideProgramsOf(policies: readonly Policy[]): string[] {
  const patterns = policies.flatMap(({ rules }) =>
    rules.flatMap(({ outside, commands = [] }) => (outside ? commands : [])),
  );
  return patterns.flatMap((pattern) => expandBraces(pattern) ?? []).map((pattern) => pattern.split(" ")[0] ?? "");
}

/** The commands that such a rule allows. */
export async function sentOutside(action: Action, policy: Policy): Promise<Set<Command>> {
  const rules = policy.rules.filter(({ outside }) => outside);
  if (rules.length === 0) return new Set();
  const { findings } = await inSlices(policyStage(action, policy));
  const sending = findings.filter(({ rule }) => rules.some(({ id, layer }) => id === rule?.id && layer === rule.layer));
  const effects = sending.flatMap((finding) => effectsOf(finding, action)).filter(({ kind }) => kind === "command");
  return new Set(effects.flatMap(({ command }) => action.commands[command ?? -1] ?? []));
}

/** git has no door to another project's repository, and the sandbox hides that. */
export function isOnHiddenRepository({ program, folders = [] }: Command, places: Places): boolean {
  const isShared = (path: string) =>
    isWithin(path, places.root) ||
    places.temp.some((temp) => isWithin(path, temp) && !(isWithin(path, places.home) && isWithin(places.home, temp)));
  const isHidden = (folder: string) => {
    const repository = repositoryFrom(folder);
    return repository ? !belongsToWorkspace(repository, places) && !isShared(repository.commonDir) : !isShared(folder);
  };
  return program === "git" && folders.some(isHidden);
}

/** The action's effects, less the files that a reading git command would meet. Inside, it meets their masks. */
export function withoutMaskedSweeps({ effects, commands }: Action): Effect[] {
  const reads = commands.map(
    ({ program, text }) => program === "git" && needOf(parseGitLine(text.split(" ").slice(1), "/").words) === "nothing",
  );
  return effects.filter(({ operand, swept, command }) => !(operand && swept && reads[command ?? -1]));
}
