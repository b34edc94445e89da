// "Allow similar actions": the narrowest scope that covers a held action.

import { dirname } from "node:path";
import type { GrantScope } from "../../proto/action.ts";
import { type Action, type Command, type Effect, isWithin, temporaryFolderOf } from "../engine/action.ts";
import { covers, unsettledEffects } from "../engine/grants.ts";
import { patternsForBranches } from "../engine/patterns/branches.ts";
import { narrowHostPattern } from "../engine/patterns/names.ts";
import { escapeGlob } from "../engine/patterns/paths.ts";
import { mayBeCredential, mayHoldCredential } from "../policy/credentials.ts";
import { mayPrintSecrets } from "../policy/secret-output.ts";
import type { Excerpt } from "../store/holds.ts";

/** The most commands or hosts in a proposed scope, so that a person can read it before answering. */
const MAX_PATTERNS = 4;

/** What a command pattern would read as a wildcard. There is no way to escape it. */
const COMMAND_MAGIC = /[*{}]/;

/** Null when nothing short of a far wider scope would cover the action. */
export function similarScope({ action, findings, partial }: Excerpt, { wholeFolder = false } = {}): GrantScope | null {
  const effects = unsettledEffects(action, findings);
  const paths = effects.filter(({ kind }) => kind === "path");
  const network = effects.filter(({ action_type }) => action_type.startsWith("net."));
  const others = effects.filter((effect) => !paths.includes(effect) && !network.includes(effect));
  const isRun = effects.every(({ command }) => command !== undefined);
  // With no command in the scope, an effect that is no path or host is narrow enough only if it is a tool call.
  if (partial || (!isRun && others.some(({ kind }) => kind !== "tool"))) return null;

  const commands = isRun ? distinct(effects.map((effect) => patternOf(effect, action, effects))) : undefined;
  const hosts = network.length > 0 ? distinct(network.map(hostOf)) : undefined;
  const resource = paths.length > 0 ? resourceOf(paths, action, wholeFolder) : "*";
  if (commands === null || (hosts === null && !commands) || resource === null) return null;

  // The same words push another branch after a switch.
  const sent = network.flatMap(({ branches = [] }) => branches);
  const branches = sent.length > 0 ? patternsForBranches(sent) : undefined;
  const isPush = network.some((effect) => effect.branches && action.commands[effect.command ?? -1]?.program === "git");
  if (isPush && !branches) return null;

  const risks = findings.filter(({ stage }) => stage === "risk");
  const scope: GrantScope = {
    agent: action.agent.id,
    action_types: [...new Set(effects.flatMap(typesLike))].sort(),
    resource,
    workspace: action.places.root,
    ...(commands && { commands }),
    ...(hosts && { hosts }),
    ...(isPush && { branches }),
    signals: [...new Set(risks.map(({ cause }) => cause.replace("risk.", "")))],
  };
  return scopeCovers(scope, { action, findings }) ? scope : null;
}

export function scopeCovers(scope: GrantScope, { action, findings }: Pick<Excerpt, "action" | "findings">): boolean {
  const work = covers(scope, action, findings);
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}

/**
 * A plain command does nothing beyond its effects, which the scope names, so its arguments may vary. Any other
 * command's arguments decide what it does, so they may not.
 */
function patternOf(effect: Effect, action: Action, held: Effect[]): string | undefined {
  const { text, program, kind } = action.commands[effect.command ?? -1] as Command;
  const isPinned = (other: Effect) => other.command !== effect.command || other.kind === "path" || hostOf(other);
  const mayVary = kind === "plain" && text !== program && held.every(isPinned);
  if (COMMAND_MAGIC.test(mayVary ? program : text)) return undefined;
  const pattern = mayVary ? `${program} *` : text;
  const isCredential = ({ kind, value }: Effect) => kind === "path" && mayBeCredential(value, text);
  return mayPrintSecrets(pattern) || mayHoldCredential(pattern) || held.some(isCredential) ? undefined : pattern;
}

function hostOf({ host, port, remote }: Effect): string | undefined {
  if (host === undefined) return remote ? "$REMOTES" : undefined;
  return /^\$|\*/.test(host) ? undefined : narrowHostPattern(host, port);
}

/** A scope that may create a file may also write it, which is usually the next step. */
function typesLike({ action_type }: Effect): string[] {
  return action_type === "fs.create" ? ["fs.create", "fs.write"] : [action_type];
}

/** The one file, or else the deepest folder that holds them all, unless that is as wide as the home folder. */
function resourceOf(paths: Effect[], { places }: Action, wholeFolder: boolean): string | null {
  const [first] = paths as [Effect];
  let common = first.value;
  for (const { value } of paths)
    while (common !== dirname(common) && !isWithin(value, common)) common = dirname(common);
  let isOneFile = paths.every(({ value, tree }) => value === common && !tree);
  if (isOneFile && wholeFolder) [common, isOneFile] = [dirname(common), false];
  const isTooWide = isWithin(places.home, common) || (dirname(common) === "/" && !temporaryFolderOf(common, places));
  if (!isOneFile && isTooWide) return null;

  const anchors = { ".": places.root, "~": places.home };
  const [anchor, folder] = Object.entries(anchors).find(([, folder]) => isWithin(common, folder)) ?? ["", ""];
  const rest = common.slice(folder.length);
  if (/[{}]/.test(rest)) return null;
  return `${anchor}${escapeGlob(rest)}${isOneFile ? "" : "/**"}`;
}

function distinct(patterns: (string | undefined)[]): string[] | null {
  const unique = [...new Set(patterns)];
  return unique.length > MAX_PATTERNS || unique.includes(undefined) ? null : (unique as string[]);
}
