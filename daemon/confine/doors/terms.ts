// What the gate and the doors say to each other.
import type { RiskSignal } from "../../../proto/policy.ts";
import type { Effect } from "../../engine/action.ts";
import type { Opening } from "../openings.ts";

/** One run of a door program, as the gate is to judge it. */
export interface DoorCall {
  argv: string[];
  cwd: string;
  /** For git: the top of the checkout that it will work on. */
  top?: string;
  /** The variables from inside that the program will get. */
  variables: Record<string, string>;
  /** It gets nothing that the sandbox lacks, so restrictions apply to it and no rule is needed. */
  isBounded?: boolean;
  /** It only does part of the work of a door call that was allowed. */
  isPart?: boolean;
  /** Signals that do not apply, because of the door call that it comes from. */
  waived?: RiskSignal[];
  /** The folder of the copies that stand for files which the caller can read. */
  copies?: string;
}

export interface DoorPass {
  /** The call as rules see it. */
  command: string;
  effects: Effect[];
  openings: Opening[];
}

/** The gate, for the calls of one confined command. `Asker` is the keeper's connection, on which a held call waits. */
export interface DoorTerms {
  /** The programs that are doors for this command, besides git, gh and docker. */
  programs: string[];
  /** Whether the call is one that a rule, or the line that was decided, sends outside. */
  goesOutside(call: DoorCall): Promise<boolean>;
  /** Whether the call is one of the line's own commands that has yet to run. */
  isOnLine(call: DoorCall): Promise<boolean>;
  /** Decides and records the call. A refusal is a sentence for the agent. */
  decide(call: DoorCall, asker?: Asker): Promise<DoorPass | { refusal: string }>;
}

/** Opaque here. The gate knows it as the way by which the call came. */
export type Asker = object;
