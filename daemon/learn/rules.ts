// Works out the allow rules that an interrupted action lacked.

import { dirname } from "node:path";
import { stringify } from "smol-toml";
import { ACCEPTABLE_SIGNALS, type Rule } from "../../proto/policy.ts";
import { findRepository } from "../classify/git/repository.ts";
import {
  type Action,
  type Command,
  type Effect,
  type GitBranch,
  isChange,
  isWithin,
  temporaryFolderOf,
} from "../engine/action.ts";
import { unsettledEffects } from "../engine/grants.ts";
import { branchesOf, FEATURE_BRANCHES, patternsForBranches } from "../engine/patterns/branches.ts";
import { narrowHostPattern } from "../engine/patterns/names.ts";
import { escapeGlob } from "../engine/patterns/paths.ts";
import { effectsOf, type Finding } from "../engine/verdict.ts";
import { mayBeCredential } from "../policy/credentials.ts";
import { discusses, type Patterns, patternsOf, secrecyOf } from "./patterns.ts";

export type Selection = Pick<
  Rule,
  "action_types" | "resources" | "commands" | "hosts" | "branches" | "accepts" | "overrides" | "outside"
>;

/**
 * exact: only what was done. general: also a harmless command's other arguments, and reading the rest of a repository.
 * similar: any subcommand's other arguments, and the other files of the folder.
 */
export type Width = keyof Patterns;

/** One effect that lacks a rule. A selection is undefined where no pattern can say it. */
export interface Need extends Record<Width, Selection | undefined> {
  effect: Effect;
  command: Command | undefined;
  /** Why the command's own words cannot go into a rule, if that is for the sake of a secret. */
  secrecy?: string | undefined;
}

const GIT_OWN_FILE = /\.git\/|gitconfig$/;

export function needsOf(action: Action, findings: Finding[]): Need[] {
  const holding = findings.filter(({ result }) => result === "pending");
  const accepts = byEffect(holding, action, ({ cause }) => ACCEPTABLE_SIGNALS.find((name) => cause === `risk.${name}`));
  const overrides = byEffect(holding, action, ({ rule }) => (rule?.preset ? rule.id : undefined));
  const isWeighty = (effect: Effect) =>
    accepts.has(effect) || overrides.has(effect) || effect.action_type.startsWith("db.");
  const weighty = new Set(action.effects.filter(isWeighty).map(({ command }) => command));
  const patterns = action.commands.map((command) => patternsOf(command, action.line));

  return unsettledEffects(action, findings).map((effect) => {
    const command = action.commands[effect.command ?? -1];
    const sent = branchesOf(effect, action);
    const own = sent ? action.effects.filter((each) => each.command === effect.command) : [];
    const select = (asked: Width) => {
      // A plain program's download needs only a host. One that sends data keeps its exact arguments.
      const isDownload = effect.host !== undefined && !isWeighty(effect) && command?.kind === "plain";
      const staysExact = asked === "general" && weighty.has(effect.command) && !(command && discusses(command));
      const width = isDownload ? "similar" : staysExact ? "exact" : asked;
      const selection = selectionFor(effect, action, width, patterns[effect.command ?? -1]?.[width]);
      const lifts = { accepts: accepts.get(effect), overrides: overrides.get(effect) };
      const wider = asked === "exact" || isWeighty(effect) || !selection ? undefined : folderFor(effect, action);
      const usual = selection && { action_types: typesLike(effect), ...selection, ...wider, ...lifts };
      return sent ? selectionForPush(sent, own, usual, asked, command) : usual;
    };
    return {
      effect,
      command,
      exact: select("exact"),
      general: select("general"),
      similar: select("similar"),
      secrecy: command && secrecyOf(command),
    };
  });
}

/**
 * An ordinary push or pull request to the repository's own remotes gets a rule by branches alone. Any other push keeps
 * its `usual` selection, narrowed to its branches, since the same words push another one after a switch.
 */
function selectionForPush(
  sent: GitBranch[],
  effects: Effect[],
  usual: Selection | undefined,
  width: Width,
  command: Command | undefined,
): Selection | undefined {
  const isOrdinary =
    command?.vouchable &&
    effects.some(({ branches }) => branches) &&
    effects.every(({ branches, remote, signals = [] }) => (branches ? remote : signals.length === 0));
  const branches = patternsForBranches(sent, width === "exact" || !isOrdinary);
  const isPush = command?.program === "git" && effects.some((each) => each.branches);
  const isGeneral = branches?.join() === FEATURE_BRANCHES;
  if (isOrdinary && branches && (isPush || isGeneral)) return { branches, accepts: ["remote_write"] };
  return isPush ? usual && branches && { ...usual, branches } : usual;
}

/** The rule that `setup` offers, and that `shiin allow` proposes for a push of a feature branch. */
export const FEATURE_BRANCH_RULE: Selection = { branches: [FEATURE_BRANCHES], accepts: ["remote_write"] };

/** For each effect, the names that `nameOf` gives to the findings about it. */
function byEffect<Name>(findings: Finding[], action: Action, nameOf: (finding: Finding) => Name | undefined) {
  const names = new Map<Effect, Name[]>();
  for (const finding of findings) {
    const name = nameOf(finding);
    if (name === undefined) continue;
    for (const effect of effectsOf(finding, action))
      names.set(effect, [...new Set([...(names.get(effect) ?? []), name])]);
  }
  return names;
}

function selectionFor(effect: Effect, action: Action, width: Width, pattern: string | undefined) {
  const command = action.commands[effect.command ?? -1];
  if (effect.kind === "tool") return effect.action_type.includes("*") ? undefined : {};
  if (effect.confidence === "opaque" && effect.kind !== "command") return undefined;
  if (effect.kind === "path") {
    if (command && mayBeCredential(effect.value, command.text)) return undefined;
    const resource = resourceOf(effect, action, width === "similar");
    if (resource === undefined) return undefined;
    // git's settings can name a program to run, so leave to change one of them must not open their file.
    if (command?.program !== "git" || !isChange(effect) || !GIT_OWN_FILE.test(effect.value))
      return { resources: [resource] };
    return pattern === undefined ? undefined : { commands: [pattern], resources: [resource] };
  }
  if (command && pattern === undefined) return undefined;
  const commands = pattern === undefined ? undefined : [pattern];
  if (effect.remote) return { commands, hosts: ["$REMOTES"] };
  if (effect.host !== undefined)
    return /^[\w.:-]+$/.test(effect.host)
      ? { commands, hosts: [narrowHostPattern(effect.host, effect.port)] }
      : undefined;
  return commands && { commands };
}

/** Whoever reads a file of another repository goes on to read others, and one new worktree is followed by more. */
function folderFor(effect: Effect, action: Action): Selection | undefined {
  const { kind, value, action_type: type } = effect;
  const { root } = action.places;
  const globOf = (folder: string) =>
    isWithin(folder, root) || isWithin(root, folder) || folder.includes("/.")
      ? undefined
      : resourceOf({ ...effect, value: folder, swept: undefined, tree: true }, action, false);
  if (kind !== "path" || isWithin(value, root)) return undefined;
  if (type === "fs.read" || type === "fs.list") {
    const top = findRepository(value)?.top ?? (effect.deep && type === "fs.read" ? value : undefined);
    const glob = top && globOf(top);
    return glob ? { action_types: ["fs.read", "fs.list"], resources: [glob] } : undefined;
  }
  if (type !== "fs.create" || !action.commands[effect.command ?? -1]?.text.startsWith("git worktree add "))
    return undefined;
  // Only beside the project, and under its name: any folder of the home could be one that a shell or a tool loads.
  const start = ["-", "_", "."].map((mark) => root + mark).find((each) => value.startsWith(each));
  const stem = start && resourceOf({ ...effect, value: start, swept: undefined, tree: undefined }, action, false);
  return stem ? { commands: ["git worktree add *"], resources: [`${stem}*/**`] } : undefined;
}

/** Creating and writing go together, since an agent usually edits the file that it made. */
function typesLike({ action_type }: Effect): string[] {
  return action_type === "fs.create" || action_type === "fs.write" ? ["fs.write", "fs.create"] : [action_type];
}

function resourceOf(effect: Effect, { effects, places }: Action, similar: boolean): string | undefined {
  const holds = ({ kind, swept, value }: Effect) => kind === "path" && !swept && isWithin(effect.value, value);
  const named = effect.swept ? (effects.find(holds)?.value ?? dirname(effect.value)) : effect.value;
  const isFolder = effect.swept || effect.tree || effect.deep;
  const isWide = (folder: string) =>
    isWithin(places.home, folder) || dirname(folder) === "/" || folder === temporaryFolderOf(folder, places);
  if (isFolder && isWide(named)) return undefined;
  // The settings folders in a home hold credentials beside harmless files.
  const widens = similar && !isFolder && !isWide(dirname(named)) && !named.startsWith(`${places.home}/.`);
  const path = widens ? dirname(named) : named;

  const anchors = Object.entries({ ".": places.root, "~": places.home, $TMPDIR: temporaryFolderOf(path, places) });
  const [anchor = "", folder = ""] = anchors.find(([, each]) => each && isWithin(path, each)) ?? [];
  const rest = path.slice(folder.length);
  if (/[{}]/.test(rest)) return undefined;
  const glob = anchor + escapeGlob(rest);
  if (isFolder || widens) return `${glob}/**`;
  // `./` alone would mean all that is in the folder.
  return rest === "" && anchor ? `${glob}/.` : glob;
}

/** Allow rules for these selections, without repeats, and with ids that are not `taken`. */
export function rulesOf(selections: Selection[], taken: Iterable<string>, reason?: string): Rule[] {
  const merged = new Map<string, Selection>();
  for (const selection of selections) {
    const list =
      (["resources", "hosts", "commands", "branches"] as const).find((key) => selection[key]) ?? "action_types";
    const key = JSON.stringify({ ...selection, [list]: [] });
    const values = [...(merged.get(key)?.[list] ?? []), ...(selection[list] ?? [])];
    merged.set(key, { ...selection, [list]: [...new Set(values)] });
  }
  const ids = new Set(taken);
  return [...merged.values()].map((selection) => {
    const subject =
      (selection.hosts ?? selection.commands ?? selection.resources ?? selection.action_types)?.[0] ??
      `${selection.branches?.[0]} branches`;
    const words = subject.toLowerCase().match(/[a-z\d]+/g) ?? [];
    const base = ["allow", ...(selection.resources ? words.slice(-3) : words.slice(0, 3))].join("-").slice(0, 48);
    let id = base;
    for (let count = 2; ids.has(id); count++) id = `${base}-${count}`;
    ids.add(id);
    return { id, effect: "allow", ...selection, reason };
  });
}

/** Rules as they stand in a policy file. Control characters are escaped, so the text is safe to print. */
export function tomlOf(rules: Rule[]): string {
  const escaped = (char: string) => `\\U${char.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return stringify({ rule: rules })
    .replace(/^(\w+ = \[) (.*) \]$/gm, "$1$2]")
    .replace(/[^\P{C}\n]|[\p{Zl}\p{Zp}]/gu, escaped);
}
