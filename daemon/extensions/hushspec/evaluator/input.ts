// A native action as it arrives from outside. A misspelt key would leave a rule unchecked, so none is let through.
import type { HushSpecAction, HushSpecContext } from "../../../../proto/hushspec.ts";
import { flag, integer, listOf, mapOf, object, required, type Shape, text } from "./shape.ts";

const anything = mapOf((value) => value);

const described = { user: anything, deployment: anything, custom: anything, environment: text };

/** The part of the context that a policy may set. The daemon knows the rest. */
export const setContext = object(described);

export const context: Shape<HushSpecContext> = object({
  ...described,
  agent: anything,
  session: anything,
  request: anything,
  counters: mapOf(integer(0)),
  current_time: text,
});

export const origin = object({
  provider: text,
  tenant_id: text,
  space_id: text,
  space_type: text,
  visibility: text,
  external_participants: flag,
  tags: listOf(text),
  sensitivity: text,
  actor_role: text,
});

export const action: Shape<HushSpecAction> = object({
  type: required(text),
  target: text,
  content: text,
  args_size: integer(0),
  url: text,
  network: flag,
  timeout_ms: integer(0),
  origin,
  posture: object({ current: text, signal: text }),
  context,
});
