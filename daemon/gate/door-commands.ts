// Which of a line's commands go through a door.
import { dirname } from "node:path";
import { realDisk } from "../base/disk.ts";
import { inSlices } from "../base/slices.ts";
import { gitNeedOf } from "../confine/doors/git/arguments.ts";
import { belongsToWorkspace, repositoryFrom } from "../confine/doors/git/repository.ts";
import type { DoorCall } from "../confine/doors/terms.ts";
import { type Action, type Command, type Effect, isWithin, type Places } from "../engine/action.ts";
import { expandBraces } from "../engine/patterns/commands.ts";
import { isLoopback } from "../engine/patterns/names.ts";
import type { Policy } from "../engine/policy.ts";
import { policyStage } from "../engine/stages/policy.ts";
import { effectsOf } from "../engine/verdict.ts";
import type { Context } from "./context.ts";

/** No preset's rule allows this action type, so it is held. */
const BRING_COMMITS = "x-shiin.bring_commits";
/** A merge that puts one tree into a folder of another. */
const SHIFTS_TREE = /^(?:-[sX]|--strategy[-a-z]*=)?subtree(?:=|$)/;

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

/**
 * The action's effects, as they are with doors. A reading git command meets only masks, so its sweep is left out. And
 * a checkout may replace guarded files, so commits that confined code could have shaped come in only with a person's leave.
 */
export function effectsAtDoors({ effects, commands }: Action): Effect[] {
  const lines = commands.map(({ program, text }) => (program === "git" ? text.split(" ").slice(1) : undefined));
  const reads = lines.map((words) => words && gitNeedOf(words) === "nothing");
  const shaped = lines.flatMap((words = [], command): Effect | [] => {
    const fetches = /^(?:fetch|pull)$/.test(words[0] ?? "");
    const isLocal = effects.some((effect) => effect.command === command && isLocalSource(effect, commands[command]));
    if (!(fetches && isLocal) && !(gitNeedOf(words) === "checkout" && words.some((word) => SHIFTS_TREE.test(word))))
      return [];
    const note = "It brings files that confined code could have placed, a host's settings among them.";
    return {
      kind: "commits",
      value: `git ${words[0]}`,
      confidence: "exact",
      action_type: BRING_COMMITS,
      command,
      note,
    };
  });
  return [...effects.filter(({ operand, swept, command }) => !(operand && swept && reads[command ?? -1])), ...shaped];
}

/** A folder, a bundle or a server of this machine that is no configured remote. git finds `x.git` by the name `x`. */
function isLocalSource(effect: Effect, command: Command | undefined): boolean {
  const { kind, value, host, remote, operand, confidence } = effect;
  if (kind === "path") return !operand && !command?.folders?.includes(value);
  return remote ? confidence === "inferred" : host !== undefined && isLoopback(host);
}

/** Confined code can make a repository between the call's folder and the one that the door will use. */
export function withRepositoryOf({ cwd, top }: DoorCall, context: Context): Context {
  if (top === undefined || cwd === top) return context;
  const disk = context.disk ?? realDisk;
  const isBetween = (folder: string) => folder !== top && isWithin(folder, top) && isWithin(cwd, folder);
  const isMarker = (path: string) => /\/(?:\.git|HEAD)$/.test(path) && isBetween(dirname(path));
  const kind = (path: string) => (isBetween(path) ? "folder" : isMarker(path) ? undefined : disk.kind(path));
  return { ...context, disk: { ...disk, kind } };
}
