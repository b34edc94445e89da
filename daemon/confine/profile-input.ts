// What a profile is made from, and which of that can change its answers.
import type { AgentIdentity, Grant, Task } from "../../proto/action.ts";
import { digestOf } from "../../proto/canonical.ts";
import type { Places } from "../engine/action.ts";
import type { Policy } from "../engine/policy.ts";

export interface ProfileInput {
  policies: readonly Policy[];
  places: Places;
  agent: AgentIdentity;
  session: string;
  /** The active task. */
  task: Task | null;
  grants: Grant[];
  /** Globs: the files from which a host runs commands, and those that hold its credentials. */
  hostFiles: { commands: string[]; credentials: string[] };
}

export function profileKeyOf(input: ProfileInput): string {
  const { policies, places, agent, session, task } = input;
  const isNamed = policies.some(({ rules }) => rules.some(({ sessions }) => sessions?.includes(session)));
  return digestOf([
    policies.map(({ digest }) => digest),
    places,
    input.hostFiles.commands,
    agent,
    isNamed ? session : null,
    task,
    pathGrantsOf(input).map(({ id }) => id),
  ]);
}

/** The standing grants that let any command at some paths. */
export function pathGrantsOf({ grants }: ProfileInput): (Grant & { kind: "scoped" })[] {
  const scoped = grants.filter((grant) => grant.kind === "scoped");
  return scoped.filter(({ scope }) => !scope.commands && scope.action_types.some((type) => type.startsWith("fs.")));
}
