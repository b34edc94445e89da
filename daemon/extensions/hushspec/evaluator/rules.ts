// The twelve rule blocks, as a document writes them.
import { condition } from "./conditions.ts";
import { regexFault } from "./regex.ts";
import {
  arrayOf,
  checked,
  flag,
  integer,
  object,
  oneOf,
  required,
  scalar,
  string,
  uniqueBy,
  withDefault,
} from "./shape.ts";

const names = withDefault(arrayOf(string), []);
const regex = checked(string, regexFault);
const regexes = withDefault(arrayOf(regex), []);
const on = { enabled: withDefault(flag, true), when: condition };
const off = { enabled: withDefault(flag, false), when: condition };
const positive = scalar<number>("a number above zero", (value) => typeof value === "number" && value > 0);

export const allowOrBlock = oneOf("allow", "block");

const secretPattern = object({
  name: required(string),
  pattern: required(regex),
  severity: required(oneOf("critical", "error", "warn")),
  description: string,
});

export const rules = object({
  forbidden_paths: object({ ...on, patterns: names, exceptions: names }),
  path_allowlist: object({ ...off, read: names, write: names, patch: names }),
  egress: object({ ...on, allow: names, block: names, default: withDefault(allowOrBlock, "block") }),
  secret_patterns: object({ ...on, patterns: withDefault(uniqueBy("name", secretPattern), []), skip_paths: names }),
  patch_integrity: object({
    ...on,
    max_additions: withDefault(integer(0), 1000),
    max_deletions: withDefault(integer(0), 500),
    forbidden_patterns: regexes,
    require_balance: withDefault(flag, false),
    max_imbalance_ratio: withDefault(positive, 10),
  }),
  shell_commands: object({ ...on, forbidden_patterns: regexes }),
  tool_access: object({
    ...on,
    allow: names,
    block: names,
    require_confirmation: names,
    default: withDefault(allowOrBlock, "allow"),
    max_args_size: integer(1),
  }),
  computer_use: object({
    ...off,
    mode: withDefault(oneOf("observe", "guardrail", "fail_closed"), "guardrail"),
    allowed_actions: names,
  }),
  remote_desktop_channels: object({
    ...off,
    clipboard: withDefault(flag, false),
    file_transfer: withDefault(flag, false),
    audio: withDefault(flag, true),
    drive_mapping: withDefault(flag, false),
  }),
  input_injection: object({ ...off, allowed_types: names, require_postcondition_probe: withDefault(flag, false) }),
  browser_automation: object({
    ...off,
    allowed_domains: names,
    blocked_domains: names,
    allowed_verbs: names,
    credential_detection: withDefault(flag, true),
    extra_credential_patterns: regexes,
  }),
  code_execution: object({
    ...off,
    language_allowlist: names,
    module_denylist: names,
    network_access: withDefault(flag, false),
    max_execution_time_ms: integer(0),
    max_scan_bytes: integer(1),
  }),
});

export type Rules = Required<ReturnType<typeof rules>>;
export type BlockName = keyof Rules;
