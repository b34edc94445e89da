// Works out the allow rules that an interrupted action lacked.

import { dirname } from "node:path";
import { stringify } from "smol-toml";
import { ACCEPTABLE_SIGNALS, type RiskSignal, type Rule } from "../../proto/policy.ts";
import { type Action, type Command, type Effect, isWithin, temporaryFolderOf } from "../engine/action.ts";
import { unsettledEffects } from "../engine/grants.ts";
import { narrowHostPattern } from "../engine/patterns/names.ts";
import { effectsOf, type Finding } from "../engine/verdict.ts";
import { mayBeCredential, mayHoldCredential } from "../policy/credentials.ts";
import { mayPrintSecrets, printsSecrets } from "../policy/secret-output.ts";

export type Selection = Pick<Rule, "action_types" | "resources" | "commands" | "hosts" | "accepts">;

/** One effect that lacks a rule. */
export interface Need {
  effect: Effect;
  command: Command | undefined;
  /** Undefined where no pattern can say it. */
  exact: Selection | undefined;
  /** Also the same subcommand with other arguments, or the other files of the folder. */
  similar: Selection | undefined;
  /** Why the command's own words cannot go into a rule, if that is for the sake of a secret. */
  secrecy?: string | undefined;
}

const SUBCOMMAND = /^[a-z][a-z:-]*$/;
/** After one of these, any further argument can choose more code to run. */
const TAKES_CODE = /^(exec|x|dlx|eval|shell|i|install|add)$/;
/** After one of these, the next word chooses what runs or what is revealed. */
const OPEN_ENDED = /^(run|run-script|get|read|config|show|cat|api|tool|compose)$/;

export function needsOf(action: Action, findings: Finding[]): Need[] {
  const accepts = new Map<Effect, RiskSignal[]>();
  for (const signal of ACCEPTABLE_SIGNALS) {
    const raised = findings.filter(({ cause }) => cause === `risk.${signal}`).flatMap((f) => effectsOf(f, action));
    for (const effect of raised) accepts.set(effect, [...(accepts.get(effect) ?? []), signal]);
  }
  return unsettledEffects(action, findings).map((effect) => {
    const command = action.commands[effect.command ?? -1];
    const select = (similar: boolean) => {
      // A plain program's download needs only a host. One that sends data keeps its exact arguments.
      const isBounded = effect.host !== undefined && !accepts.has(effect);
      const selection = selectionFor(effect, command, action, similar || (isBounded && command?.kind === "plain"));
      return selection && { action_types: typesLike(effect), ...selection, accepts: accepts.get(effect) };
    };
    return {
      effect,
      command,
      exact: select(false),
      similar: select(true),
      secrecy: command && secrecyOf(command.text),
    };
  });
}

function selectionFor(effect: Effect, command: Command | undefined, action: Action, similar: boolean) {
  if (effect.kind === "tool") return effect.action_type.includes("*") ? undefined : {};
  if (effect.confidence === "opaque" && effect.kind !== "command") return undefined;
  if (effect.kind === "path") {
    if (command && mayBeCredential(effect.value, command.text)) return undefined;
    const resource = resourceOf(effect, action, similar);
    return resource === undefined ? undefined : { resources: [resource] };
  }
  const pattern = command && patternOf(command, similar);
  if (command && pattern === undefined) return undefined;
  const commands = pattern === undefined ? undefined : [pattern];
  if (effect.remote) return { commands, hosts: ["$REMOTES"] };
  if (effect.host !== undefined)
    return /^[\w.:-]+$/.test(effect.host)
      ? { commands, hosts: [narrowHostPattern(effect.host, effect.port)] }
      : undefined;
  return commands && { commands };
}

/** Creating and writing go together, since an agent usually edits the file that it made. */
function typesLike({ action_type }: Effect): string[] {
  return action_type === "fs.create" || action_type === "fs.write" ? ["fs.write", "fs.create"] : [action_type];
}

function secrecyOf(text: string): string | undefined {
  if (printsSecrets(text)) return "The command may print secrets.";
  return mayHoldCredential(text) ? "An argument may be a credential, and policies are usually committed." : undefined;
}

function patternOf(command: Command, similar: boolean): string | undefined {
  const { text, kind, vouchable } = command;
  if (kind === "unknown" || (kind === "tool" && !vouchable) || printsSecrets(text)) return undefined;
  const stem = similar ? stemOf(command) : undefined;
  if (stem && isLiteral(stem) && !mayPrintSecrets(`${stem} *`)) return `${stem}{, *}`;
  return isLiteral(text) && !mayHoldCredential(text) ? text : undefined;
}

/** A pattern has no escape for these characters. */
function isLiteral(text: string): boolean {
  return !/[*{}]/.test(text) && text === text.trim();
}

/** The program and subcommand after which any arguments may be allowed. */
function stemOf({ text, program, kind }: Command): string | undefined {
  if (kind === "plain") return program;
  // A password that is a lowercase word looks like a subcommand.
  if (mayHoldCredential(text)) return undefined;
  const words = text.slice(program.length + 1).split(" ", 2);
  const end = words.findIndex((word) => !SUBCOMMAND.test(word));
  const stem = [program, ...(end < 0 ? words : words.slice(0, end))];
  const isOpen = stem.length === 1 || OPEN_ENDED.test(stem.at(-1) ?? "") || stem.some((word) => TAKES_CODE.test(word));
  return isOpen ? undefined : stem.join(" ");
}

function resourceOf(effect: Effect, { effects, places }: Action, similar: boolean): string | undefined {
  const holds = ({ kind, swept, value }: Effect) => kind === "path" && !swept && isWithin(effect.value, value);
  const named = effect.swept ? (effects.find(holds)?.value ?? dirname(effect.value)) : effect.value;
  const isFolder = effect.swept || effect.tree;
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
  const glob = anchor + rest.replace(/[*?[\]\\]/g, "\\$&");
  if (isFolder || widens) return `${glob}/**`;
  // `./` alone would mean all that is in the folder.
  return rest === "" && anchor ? `${glob}/.` : glob;
}

/** Allow rules for these selections, without repeats, and with ids that are not `taken`. */
export function rulesOf(selections: Selection[], taken: Iterable<string>, reason?: string): Rule[] {
  const merged = new Map<string, Selection>();
  for (const selection of selections) {
    const list = (["resources", "hosts", "commands"] as const).find((key) => selection[key]) ?? "action_types";
    const key = JSON.stringify({ ...selection, [list]: [] });
    const values = [...(merged.get(key)?.[list] ?? []), ...(selection[list] ?? [])];
    merged.set(key, { ...selection, [list]: [...new Set(values)] });
  }
  const ids = new Set(taken);
  return [...merged.values()].map((selection) => {
    const subject = (selection.hosts ?? selection.commands ?? selection.resources ?? selection.action_types)?.[0] ?? "";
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
