// The posture, origins and detection extensions, as a document writes them.
import { allowOrBlock } from "./rules.ts";
import {
  arrayOf,
  checked,
  flag,
  integer,
  mapOf,
  object,
  oneOf,
  required,
  scalar,
  string,
  textLike,
  uniqueBy,
  withDefault,
} from "./shape.ts";

const SIGNALS = [
  "user_approval",
  "user_denial",
  "critical_violation",
  "any_violation",
  "timeout",
  "budget_exhausted",
  "pattern_match",
] as const;
export type Signal = (typeof SIGNALS)[number];

const names = arrayOf(string);
const count = integer(0);
const no = withDefault(flag, false);
const yes = withDefault(flag, true);

const state = object({ description: string, capabilities: names, budgets: mapOf(count) });
const transition = object({
  from: required(string),
  to: required(checked(string, (name) => name === "*" && "must name one state")),
  on: required(oneOf(...SIGNALS)),
  after: textLike(/^\d+[smhd]$/, "a duration such as 30s, 5m, 1h or 7d"),
});
const posture = object({
  initial: required(string),
  states: required(checked(mapOf(state), (states) => Object.keys(states).length === 0 && "needs at least one state")),
  transitions: required(
    arrayOf(checked(transition, ({ on, after }) => on === "timeout" && !after && "is a timeout, and needs `after`")),
  ),
});

const space = {
  provider: string,
  space_type: oneOf("channel", "group", "dm", "thread", "issue", "ticket", "pull_request", "email_thread"),
  visibility: oneOf("private", "internal", "public", "external_shared"),
  tags: names,
};
const overlay = { allow: names, block: names, default: allowOrBlock };
const profile = object(
  {
    id: required(string),
    match: object({
      ...space,
      tenant_id: string,
      space_id: string,
      external_participants: flag,
      sensitivity: string,
      actor_role: string,
    }),
    posture: string,
    tool_access: object({ ...overlay, require_confirmation: names, max_args_size: integer(1) }),
    egress: object(overlay),
    data: object({ allow_external_sharing: no, redact_before_send: no, block_sensitive_outputs: no }),
    budgets: object({ tool_calls: count, egress_calls: count, shell_commands: count }),
    bridge: object({ allow_cross_origin: no, allowed_targets: arrayOf(object(space)), require_approval: no }),
    explanation: string,
  },
  "match",
);
const origins = object({
  default_behavior: withDefault(oneOf("deny", "minimal_profile"), "deny"),
  profiles: uniqueBy("id", profile),
});

const level = oneOf("safe", "suspicious", "high", "critical");
const percent = integer(0, 100);
const scanBytes = withDefault(integer(1), 200_000);
const fraction = scalar<number>(
  "a number from 0 to 1",
  (value) => typeof value === "number" && value >= 0 && value <= 1,
);
const promptInjection = object({
  enabled: yes,
  warn_at_or_above: withDefault(level, "suspicious"),
  block_at_or_above: withDefault(level, "high"),
  max_scan_bytes: scanBytes,
  heuristics: object({ enabled: yes, min_score: withDefault(percent, 0) }),
});
const detection = object({
  prompt_injection: promptInjection,
  jailbreak: object({
    enabled: yes,
    block_threshold: withDefault(percent, 80),
    warn_threshold: withDefault(percent, 50),
    max_input_bytes: scanBytes,
  }),
  threat_intel: object({
    enabled: no,
    pattern_db: string,
    similarity_threshold: withDefault(fraction, 0.7),
    top_k: withDefault(integer(1), 5),
  }),
});

export const extensions = object({ posture, origins, detection });

export type Posture = ReturnType<typeof posture>;
export type OriginProfile = ReturnType<typeof profile>;
export type Detection = ReturnType<typeof detection>;
