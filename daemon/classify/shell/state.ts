// What a shell remembers. A line is followed through every state that it could be in.
import { isDeepStrictEqual } from "node:util";
import type { Function as Definition } from "unbash";
import { tooLargeToExamine } from "../budget.ts";
import type { RefChange } from "../git/ref-changes.ts";
import { isNumeric, NUMBER, type Output, SECRET, UNKNOWN, WORDS } from "../words.ts";
import { isInherited } from "./variables.ts";

export interface Folder {
  /** Canonical, or `UNKNOWN`. */
  cwd: string;
  /** As the shell spells it, links and all. */
  pwd: string;
  /** It does not exist, so the shell gets there only if a tool makes it first. */
  isMissing?: true;
}

export const NOWHERE: Folder = { cwd: UNKNOWN, pwd: UNKNOWN };

export interface Variable {
  /** None when it is unset, and one unless it is an array. */
  values: readonly string[];
  isArray?: boolean;
  exported?: boolean;
  readonly?: boolean;
}

export interface State {
  readonly folder: Folder;
  /** Where `cd -` leads. */
  readonly previous: Folder;
  /** Where `popd` leads, last first. */
  readonly pushed: readonly Folder[];
  /** Only those that the line sets. */
  readonly variables: ReadonlyMap<string, Variable>;
  /** What `local` has hidden in the function that is running. */
  readonly hidden: ReadonlyMap<string, Variable | undefined>;
  /** Undefined for a name that may mean several things. */
  readonly functions: ReadonlyMap<string, Definition | undefined>;
  /** From `$1` on. */
  readonly args: readonly string[];
  /** The last `git switch` or `checkout` that is known to have succeeded. */
  readonly switched?: RefChange;
}

/** One way in which the line may have gone so far. */
export interface Branch {
  readonly state: State;
  readonly status: "ok" | "failed" | "any";
  /** What has been printed, where something reads it. */
  readonly printed: Output;
  /** Set while commands are being skipped. */
  readonly jump?: { to: "break" | "continue" | "return" | "exit"; levels: number };
}

const MAX_BRANCHES = 16;
const MAX_DISTINCT_BRANCHES = 64;
/** Each state has its own copy of the variables and functions, so their number bounds memory. */
const MAX_NAMES = 1024;

export function freshState(folder: Folder, env: ReadonlyMap<string, string>, args: readonly string[]): State {
  const variables = new Map([...env].map(([name, value]) => [name, { values: [value], exported: true }]));
  const [hidden, functions] = [new Map(), new Map()];
  return { folder, previous: NOWHERE, pushed: [], variables, hidden, functions, args };
}

export function startBranch(state: State): Branch {
  return { state, status: "ok", printed: "" };
}

export function withVariable(state: State, name: string, change: Partial<Variable>): State {
  const variable = { values: [UNKNOWN], ...state.variables.get(name), ...change };
  return { ...state, variables: withEntry(state.variables, name, variable) };
}

/** A copy of a state's variables or functions, with one set. */
export function withEntry<T>(entries: ReadonlyMap<string, T>, name: string, value: T): Map<string, T> {
  if (entries.size > MAX_NAMES) throw tooLargeToExamine(`it sets more than ${MAX_NAMES} variables or functions`);
  return new Map(entries).set(name, value);
}

/** The state after code that cannot be seen has run in the shell itself. */
export function forgotten(state: State): State {
  const variables = [...state.variables].map(([name, old]) => [name, { ...old, values: [UNKNOWN] }] as const);
  return { ...state, folder: NOWHERE, previous: NOWHERE, pushed: [], variables: new Map(variables), args: [WORDS] };
}

/** The variables of the line that reach a program. */
export function exportedVariables({ variables }: State): Map<string, string> {
  const env = new Map<string, string>();
  for (const [name, { values, exported, isArray }] of variables) {
    if (exported || isInherited(name)) env.set(name, isArray ? UNKNOWN : (values[0] ?? UNKNOWN));
  }
  return env;
}

export function isSame(one: State, other: State): boolean {
  if (one === other) return true;
  // Most states differ in one of these, which is far quicker to see.
  if (one.folder.cwd !== other.folder.cwd || one.variables.size !== other.variables.size) return false;
  for (const [name, { values }] of one.variables) if (values[0] !== other.variables.get(name)?.values[0]) return false;
  return isDeepStrictEqual(one, other);
}

/** A state that covers both: what differs becomes unknown. Returns `one` itself if it already covers `other`. */
export function join(one: State, other: State): State {
  if (one === other) return one;
  const agreed = <T>(a: T, b: T, otherwise: T) => (isDeepStrictEqual(a, b) ? a : otherwise);
  const joined: State = {
    folder: agreed(one.folder, other.folder, NOWHERE),
    previous: agreed(one.previous, other.previous, NOWHERE),
    pushed: agreed(one.pushed, other.pushed, []),
    variables: joinMaps(one.variables, other.variables, joinVariables),
    hidden: joinMaps<Variable | undefined>(one.hidden, other.hidden, joinVariables),
    functions: joinMaps(one.functions, other.functions, () => undefined),
    args: agreed(one.args, other.args, [WORDS]),
    ...(one.switched && one.switched === other.switched && { switched: one.switched }),
  };
  return isSame(joined, one) ? one : joined;
}

function joinMaps<T>(one: ReadonlyMap<string, T>, other: ReadonlyMap<string, T>, mix: (a?: T, b?: T) => T) {
  if (one === other) return one;
  const joined = new Map<string, T>();
  for (const [name, value] of [...one, ...other]) {
    const isAgreed = one.has(name) && other.has(name) && isDeepStrictEqual(one.get(name), other.get(name));
    joined.set(name, isAgreed ? value : mix(one.get(name), other.get(name)));
  }
  return joined;
}

function joinVariables(one?: Variable, other?: Variable): Variable {
  const values = [one, other].map((variable) => variable?.values.join(" ") ?? UNKNOWN);
  const isArray = one?.isArray || other?.isArray;
  const value = values.join().includes(SECRET) ? SECRET : values.every(isNumeric) ? NUMBER : UNKNOWN;
  return {
    values: [isArray ? WORDS : value],
    isArray,
    exported: one?.exported || other?.exported,
    readonly: one?.readonly || other?.readonly,
  };
}

/** Drops repeats. Past a limit it joins branches, except those with a folder or a value that would be lost. */
export function mergeBranches(branches: Branch[]): Branch[] {
  if (branches.length < 2) return branches;
  const kept: Branch[] = [];
  // Where the joined branches are in `kept`: one for each kind of jump.
  const joined: number[] = [];
  for (const branch of branches) {
    const jumpsAlike = (other?: Branch) => other?.jump === branch.jump || isDeepStrictEqual(other?.jump, branch.jump);
    let at = kept.findLastIndex((other) => jumpsAlike(other) && isSame(other.state, branch.state));
    const isCrowded = at < 0 && kept.length >= MAX_BRANCHES;
    if (isCrowded && (kept.length >= MAX_DISTINCT_BRANCHES || isCovered(branch, kept, joined))) {
      at = joined.find((index) => jumpsAlike(kept[index])) ?? -1;
      if (at < 0) joined.push(kept.length);
    }
    const twin = kept[at];
    if (!twin) kept.push(branch);
    else {
      const status = twin.status === branch.status ? twin.status : "any";
      kept[at] = { ...twin, state: join(twin.state, branch.state), status, printed: printedBy([twin, branch]) };
    }
  }
  return kept;
}

/** Whether its folder, unless missing, and each of its values is also in some branch that stays as it is. */
function isCovered({ state }: Branch, kept: Branch[], joined: number[]): boolean {
  const others = kept.filter((_, at) => !joined.includes(at)).map((branch) => branch.state);
  return (
    (state.folder.isMissing || others.some(({ folder }) => folder.cwd === state.folder.cwd)) &&
    [...state.variables].every(([name, { values }]) =>
      others.some(({ variables }) => variables.get(name)?.values[0] === values[0]),
    )
  );
}

export function printedBy([first, ...others]: Branch[]): Output {
  return first && others.every(({ printed }) => isDeepStrictEqual(printed, first.printed)) ? first.printed : UNKNOWN;
}

/** Those that are not skipping commands, and may have this status. */
export function having(status: "ok" | "failed", branches: Branch[]): Branch[] {
  const fitting = branches.filter((branch) => !branch.jump && (branch.status === status || branch.status === "any"));
  return fitting.map((branch) => ({ ...branch, status }));
}

export function jumping(branches: Branch[]): Branch[] {
  return branches.filter((branch) => branch.jump);
}
