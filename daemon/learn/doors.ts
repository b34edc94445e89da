// The rule that makes a door of a program which an agent had to run with `shiin outside`.
import { DOOR_PROGRAMS } from "../classify/needs.ts";
import { findDescription } from "../classify/programs/index.ts";
import { findDoorProgram } from "../confine/doors/stand-ins.ts";
import type { Action, Command } from "../engine/action.ts";
import type { HoldWithExcerpt } from "../store/holds.ts";
import { isSafeCommand } from "./commands.ts";
import { patternsOf } from "./patterns.ts";

/** Subcommands that only look, of programs whose others run commands. */
const LOOKS = /^tmux (?:ls|list-(?:sessions|windows|panes|clients)|has-session|display-message|capture-pane)(?= |$)/;
/** Build tools run the project's files, whatever their subcommand, and confined code writes those. */
const BUILDS =
  /^(?:cmake|ctest|ninja|meson|bazel\w*|buck2?|composer|zig|stack|cabal|dune|lein|forge|nix[\w-]*|dbt|hugo|mkdocs|vagrant|packer|gcc|g\+\+|cc|clang.*)$/;
const RUNS_PROJECT = /^\S+ (?:\S+ )?(?:test|build|check|lint|start|serve|dev|bundle|make)\b/;
/** Described tools that work on an account and not on the project. */
const CLIENTS = /^(?:kubectl|oc|aws|gcloud|gsutil|az|doctl|glab|heroku|systemctl|launchctl)$/;

export interface DoorRequest {
  /** The action as it is when the agent leaves out `shiin outside`. */
  held: HoldWithExcerpt;
  /** By index into its commands. */
  patterns: Map<number, string>;
}

/** Undefined unless it is such a hold, and each program of the line that is not read whole can have a door. */
export function doorRequestOf(held: HoldWithExcerpt, isExact: boolean): DoorRequest | undefined {
  const { action, findings, partial } = held;
  if (partial || !action.effects.some(({ kind }) => kind === "outside")) return undefined;
  const patterns = new Map<number, string>();
  for (const [index, command] of action.commands.entries()) {
    if (command.kind === "plain") continue;
    const pattern = patternFor(command, action, isExact);
    if (pattern === undefined) return undefined;
    patterns.set(index, pattern);
  }
  if (patterns.size === 0) return undefined;
  // Findings refer to effects by index, so the request keeps its place, as an effect that needs no rule.
  const effects = action.effects.map((effect) => (effect.kind === "outside" ? { ...effect, kind: "command" } : effect));
  const isKept = ({ cause }: { cause: string }) => cause !== "confine.outside";
  const direct = { ...action, effects, objections: action.objections?.filter(isKept) };
  return { held: { ...held, action: direct, findings: findings.filter(isKept) }, patterns };
}

function patternFor(command: Command, { line, places }: Action, isExact: boolean): string | undefined {
  const { text, program, vouchable } = command;
  if (!vouchable || DOOR_PROGRAMS.includes(program) || !findDoorProgram(program, process.env, places)) return undefined;
  const { exact, general } = patternsOf(command, line);
  const looking = LOOKS.exec(text)?.[0];
  if (looking) return isExact ? exact : `${looking}{, *}`;
  const isClient = CLIENTS.test(program) || (!findDescription(program) && !BUILDS.test(program));
  if (!isClient || !isSafeCommand(text) || RUNS_PROJECT.test(text)) return undefined;
  return isExact ? exact : general;
}
