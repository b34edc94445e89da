// What the handler of a builtin is given, and what it returns.
import type { Steps } from "../steps.ts";
import type { Frame } from "./context.ts";
import type { CommandReport } from "./report.ts";
import type { Branch, State, Variable } from "./state.ts";

export interface Declared extends Variable {
  name: string;
}

export interface Invocation {
  name: string;
  words: string[];
  /** The same words, but with assignments taken apart. */
  variables: (string | Declared)[];
  report: CommandReport;
  state: State;
  frame: Frame;
}

export type Builtin = (invocation: Invocation) => Branch[] | Steps<Branch[]>;
