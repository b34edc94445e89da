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
/** It stays, and the keeper asks again when it exits. */
export const WATCH: KeeperAnswer = ["watch"];

/** The stand-in becomes the program, with these variables changed. One that is undefined is removed. */
export function runHere(program: FileAndArgv, changes: Environment = {}): KeeperAnswer {
  const words = Object.entries(changes).map(([name, value]) => (value === undefined ? name : `${name}=${value}`));
  return ["here", String(words.length), ...words, ...program];
}

/** The keeper runs the program unconfined. */
export function runOutside(program: FileAndArgv, cwd: string, env: Environment): KeeperAnswer {
  return ["run", cwd, ...counted(assignmentsOf(env), program)];
}

/** The words from which the keeper makes a door's view of the disk. */
export function spaceWordsOf({ init, network, mounts }: Plan): string[] {
  return [String(init), network, ...mounts.flatMap(stepOf)];
}

/** The keeper makes these mounts while the call is decided, and runs nothing there unless the answer has the same. */
export function prepareDoor(place: string[]): KeeperAnswer {
  return ["prepare", ...place];
}

/** `linkless` are the mounts in which no symlink is followed. */
export function runAtDoor(
  program: FileAndArgv,
  place: string[],
  { cwd, env, umask, linkless }: { cwd: string; env: Environment; umask: number; linkless: string[] },
): KeeperAnswer {
  return ["door", ...counted(place), cwd, umask.toString(8), ...counted(assignmentsOf(env), program, linkless)];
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
