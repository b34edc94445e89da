// What the keeper is told to do with a call, or with a program that a door has started. shims/keeper.pl reads it.
import type { Plan } from "../launcher.ts";
import { stepOf } from "../launcher.ts";
import type { Environment } from "../toolchains.ts";

export type KeeperAnswer = string[];

/** A program's file, then its arguments from the zeroth on. */
export type FileAndArgv = [file: string, ...argv: string[]];

/** Thrown for a call that will not run. The message is for the agent. */
export class DoorRefusal extends Error {}

export const STAY: KeeperAnswer = ["stay"];

/** The stand-in becomes the program, with these variables changed. One that is undefined is removed. */
export function runHere(program: FileAndArgv, changes: Environment = {}): KeeperAnswer {
  const words = Object.entries(changes).map(([name, value]) => (value === undefined ? name : `${name}=${value}`));
  return ["here", String(words.length), ...words, ...program];
}

/** The keeper runs the program unconfined. */
export function runOutside(program: FileAndArgv, cwd: string, env: Environment): KeeperAnswer {
  return ["run", cwd, ...counted(assignmentsOf(env), program)];
}

/** `linkless` are the mounts in which no symlink is followed. */
export function runAtDoor(
  program: FileAndArgv,
  plan: Plan,
  env: Environment,
  umask: number,
  linkless: string[],
): KeeperAnswer {
  const lists = counted(assignmentsOf(env), program, plan.mounts.flatMap(stepOf), linkless);
  return ["door", String(plan.init), plan.network, plan.cwd, umask.toString(8), ...lists];
}

export function assignmentsOf(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
}

export function variablesIn(assignments: string[]): Environment {
  const named = assignments.filter((each) => each.indexOf("=") > 0);
  return Object.fromEntries(named.map((each) => [each.slice(0, each.indexOf("=")), each.slice(each.indexOf("=") + 1)]));
}

export function pick(env: Environment, names: RegExp): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value !== undefined && names.test(name) ? [[name, value]] : [])),
  );
}

function counted(...lists: string[][]): string[] {
  return lists.flatMap((list) => [String(list.length), ...list]);
}
