// A native action as it arrives from outside. A misspelt key would leave a rule unchecked, so none is let through.
import type { HushSpecAction, HushSpecContext } from "../../../../proto/hushspec.ts";
import { arrayOf, flag, integer, mapOf, object, required, type Shape, string } from "./shape.ts";

const anything = mapOf((value) => value);

const described = { user: anything, deployment: anything, custom: anything, environment: string };

/** The part of the context that a policy may set. The daemon knows the rest. */
export const setContext = object(described);

export const context: Shape<HushSpecContext> = object({
  ...described,
  agent: anything,
  session: anything,
  request: anything,
  counters: mapOf(integer(0)),
  current_time: string,
});

export const origin = object({
  provider: string,
  tenant_id: string,
  space_id: string,
  space_type: string,
  visibility: string,
  external_participants: flag,
  tags: arrayOf(string),
  sensitivity: string,
  actor_role: string,
});

export const action: Shape<HushSpecAction> = object({
  type: required(string),
  target: string,
  content: string,
  args_size: integer(0),
  url: string,
  network: flag,
  timeout_ms: integer(0),
  origin,
  posture: object({ current: string, signal: string }),
  context,
});
