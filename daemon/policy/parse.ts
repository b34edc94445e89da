import { parse, TomlError } from "smol-toml";
import { ASSURANCE_LEVELS } from "../../proto/action.ts";
import { type Digest, isRecord, sha256 } from "../../proto/canonical.ts";
import { Code } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import {
  ARGUMENT_ROLES,
  type Capability,
  type ConfinePolicy,
  type Diagnostic,
  DOCUMENTS_KEY,
  type DocumentEnforcement,
  ENFORCEMENT_KEY,
  type IdentityPolicy,
  type McpMapping,
  RISK_SIGNALS,
  type RiskSetting,
  type RiskSignal,
  type Rule,
} from "../../proto/policy.ts";
import { readText } from "../base/files.ts";
import { didYouMean } from "../base/suggest.ts";
import { withPlainLineEnds } from "../base/text.ts";
import { tomlFaultOf } from "../base/toml.ts";
import { matchesType } from "../engine/patterns/names.ts";
import {
  checkAccepted,
  checkActionType,
  checkAgent,
  checkBranch,
  checkCommand,
  checkHost,
  checkNotSecret,
  checkResource,
  checkRule,
  checkRuleResource,
} from "./lint.ts";
import type { KeyPath } from "./locate.ts";
import { PRESETS, type Preset, presetFile } from "./presets.ts";
import { Reader } from "./reader.ts";
import { checkTeamSettings, readTeamSettings, type TeamSettings } from "./team-settings.ts";

/** One policy file, with the preset that it extends merged in. Use it only if no diagnostic is an error. */
export interface PolicyFile {
  /** Of the file's own text, so that a new version of its preset needs no new trust. */
  digest: Digest;
  preset?: Preset;
  rules: Rule[];
  default?: "deny" | "pending";
  capabilities: Record<string, Capability>;
  risk: Partial<Record<RiskSignal, RiskSetting>>;
  identity: Required<IdentityPolicy>;
  confine: ConfinePolicy;
  notSecret: string[];
  mcp: Record<string, McpMapping>;
  /** The documents that it names, as it spells them. */
  references: string[];
  enforcement: DocumentEnforcement;
  team: TeamSettings;
  /** For a team's layer whose allows do not count: the whole of it. */
  reducedFrom?: PolicyFile;
  diagnostics: Diagnostic[];
}

type Settings = Omit<PolicyFile, "diagnostics">;

const TOP_KEYS = [
  "version",
  "extends",
  "disable",
  "not_secret",
  "capabilities",
  "defaults",
  "rule",
  "risk",
  "identity",
  "confine",
  "mcp",
  "team",
  DOCUMENTS_KEY,
  ENFORCEMENT_KEY,
];
const RULE_KEYS = [
  "id",
  "effect",
  "action_types",
  "resources",
  "except",
  "commands",
  "hosts",
  "branches",
  "agents",
  "sessions",
  "tasks",
  "accepts",
  "overrides",
  "outside",
  "reason",
  "advice",
];
const DECISIONS = ["allow", "deny", "pending"] as const;
const MODES = ["enforce", "monitor"] as const;
const PASTING_MISHAPS = [
  [/[\u201c\u201d\u2018\u2019]/, "Replace the curly quotes with straight ones."],
  [/[^\S \t]|\u200b/, "The line has a no-break or invisible space. Replace it with an ordinary one."],
  [/^\s*```/, "Remove the Markdown fences."],
] as const;

const parsedPresets = new Map<Preset, PolicyFile>();

/** The same policy whatever editor saved it: no byte-order mark, and LF line ends. */
export function normalizePolicyText(text: string): string {
  return withPlainLineEnds(text.toWellFormed().replace(/^\uFEFF/, ""));
}

/** Never throws: every problem becomes a diagnostic with its line. */
export function parsePolicy(source: string, file: string, { checksPatterns = true } = {}): PolicyFile {
  const oversized = Buffer.byteLength(source) > LIMITS.policyBytes;
  const text = oversized ? "" : normalizePolicyText(source);
  const reader = new Reader(file, text, checksPatterns);
  const document = oversized ? reader.report(1, POLICY_TOO_LARGE) : readToml(text, reader);
  const top = reader.table(document, [], TOP_KEYS);
  if (document && top.version !== 1) reader.invalid(["version"], "1", "Start the file with `version = 1`.");

  const defaults = reader.table(top.defaults, ["defaults"], ["decision"]);
  const capabilities = reader.entries(top.capabilities, ["capabilities"], (value, path, id) =>
    readCapability(reader, value, path, id),
  );
  const own = {
    digest: sha256(text),
    rules: readRules(reader, top.rule),
    default: reader.choice(defaults.decision, ["defaults", "decision"], ["deny", "pending"] as const),
    capabilities,
    risk: readRisk(reader, top.risk),
    identity: readIdentity(reader, top.identity),
    confine: readConfine(reader, top.confine),
    notSecret: reader.patterns(top.not_secret, ["not_secret"], checkNotSecret) ?? [],
    mcp: reader.entries(top.mcp, ["mcp"], (value, path) => readMapping(reader, value, path)),
    references: reader.list(top[DOCUMENTS_KEY], [DOCUMENTS_KEY]) ?? [],
    enforcement: readEnforcement(reader, top[ENFORCEMENT_KEY]),
    team: readTeamSettings(reader, top.team),
  };
  const policy = withPreset(reader, top, own);
  warnOfMissingCapabilities(reader, own.rules, Object.values(policy.capabilities));
  if (top.team !== undefined) checkTeamSettings(reader, policy);
  const { diagnostics } = reader;
  // Sorting looks up every line, which a valid policy should not wait for.
  if (diagnostics.some(({ severity }) => severity === "error")) diagnostics.sort((a, b) => a.line - b.line);
  return { ...policy, diagnostics };
}

/** The installed preset, which is parsed once. The tests check its patterns, so a hook need not wait for that. */
export function parsePreset(preset: Preset): PolicyFile {
  const parsed =
    parsedPresets.get(preset) ??
    parsePolicy(readText(presetFile(preset)), presetFile(preset), { checksPatterns: false });
  parsedPresets.set(preset, parsed);
  return parsed;
}

/** The preset's rules stand beside the file's. Anything else that both name is as the file says. */
function withPreset(reader: Reader, top: Record<string, unknown>, own: Settings): Settings {
  const preset = reader.choice(top.extends, ["extends"], PRESETS);
  const disabled = reader.list(top.disable, ["disable"]) ?? [];
  if (!preset) {
    if (top.extends !== undefined || disabled.length === 0) return own;
    const message = "`disable` switches off rules of a preset, and this policy extends none.";
    reader.report(["disable"], { code: Code.policyValue, message, fix: 'Add extends = "standard", or remove it.' });
    return own;
  }
  const base = parsePreset(preset);
  reader.diagnostics.push(...base.diagnostics.filter(({ severity }) => severity === "error"));
  const inherited = base.rules.filter(({ id }) => !disabled.includes(id));

  // Only warnings: a new version of the preset may add or drop an id, and must not make a trusted policy invalid.
  const warning = { code: Code.policyValue, severity: "warning" } as const;
  const ids = base.rules.map(({ id }) => id);
  for (const id of disabled.filter((each) => !ids.includes(each))) {
    const message = `The ${preset} preset has no rule \`${id}\`, so this switches nothing off.`;
    reader.report(["disable"], { ...warning, message, fix: didYouMean(id, ids) }, id);
  }
  own.rules.forEach(({ id }, index) => {
    if (!inherited.some((rule) => rule.id === id)) return;
    const message = `The ${preset} preset also has a rule \`${id}\`, and both apply.`;
    const fix = `To replace the preset's, add "${id}" to \`disable\`. Otherwise rename this one.`;
    reader.report(["rule", index, "id"], { ...warning, message, fix });
  });

  return {
    ...own,
    preset,
    rules: [...inherited.map(({ line: _, ...rule }) => ({ ...rule, preset })), ...own.rules],
    default: own.default ?? base.default,
    capabilities: { ...base.capabilities, ...own.capabilities },
    risk: { ...base.risk, ...own.risk },
    identity: {
      agents: { ...base.identity.agents, ...own.identity.agents },
      require: { ...base.identity.require, ...own.identity.require },
    },
    confine: { opaque: own.confine.opaque ?? base.confine.opaque, variables: own.confine.variables },
    mcp: { ...base.mcp, ...own.mcp },
  };
}

export const POLICY_TOO_LARGE = {
  code: Code.tooLarge,
  message: `The policy is larger than the limit of ${LIMITS.policyBytes / 2 ** 20} MiB.`,
  fix: "Merge rules that differ only in their patterns.",
} as const;

function readToml(text: string, reader: Reader): Record<string, unknown> | undefined {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const fix = PASTING_MISHAPS.find(([sign]) => sign.test(reader.locator.textOf(error.line)))?.[1];
    return reader.report(error.line, {
      code: Code.policySyntax,
      message: `Not valid TOML, at column ${error.column}: ${tomlFaultOf(error)}.`,
      fix,
    });
  }
}

function readRules(reader: Reader, value: unknown): Rule[] {
  if (value === undefined) return [];
  if (!Array.isArray(value))
    return reader.invalid(["rule"], "a list of tables", "Start each rule with [[rule]].") ?? [];
  const lines = new Map<string, number | undefined>();
  const starts = reader.locator.ruleLines(value.length);
  return value.map((each, index) => {
    const rule = readRule(reader, each, ["rule", index], starts[index]);
    if (rule.id && lines.has(rule.id)) {
      const message = `The rule at line ${lines.get(rule.id)} already has the id \`${rule.id}\`.`;
      reader.report(["rule", index, "id"], { code: Code.duplicateRuleId, message, fix: "Rename one of them." });
    } else lines.set(rule.id, rule.line);
    for (const [key, problem] of checkRule(rule)) reader.report(["rule", index, key], problem);
    return rule;
  });
}

function readRule(reader: Reader, value: unknown, path: KeyPath, line: number | undefined): Rule {
  const table = reader.table(value, path, RULE_KEYS);
  const list = (key: string, check?: typeof checkHost) => reader.list(table[key], [...path, key], check);
  const patterns = (key: string, check: typeof checkResource) => reader.patterns(table[key], [...path, key], check);
  for (const [key, example] of [
    ["id", "my-rule"],
    ["effect", "deny"],
  ] as const) {
    if (table[key] !== undefined) continue;
    reader.report(path, {
      code: Code.policyValue,
      message: `This rule has no \`${key}\`.`,
      fix: `Add one, such as ${key} = "${example}".`,
    });
  }
  return {
    id: reader.text(table.id, [...path, "id"]) ?? "",
    effect: reader.choice(table.effect, [...path, "effect"], DECISIONS) ?? "deny",
    action_types: list("action_types", checkActionType),
    resources: patterns("resources", checkRuleResource),
    except: patterns("except", checkRuleResource),
    commands: patterns("commands", checkCommand),
    hosts: list("hosts", checkHost),
    branches: patterns("branches", checkBranch),
    agents: list("agents", checkAgent),
    sessions: list("sessions"),
    tasks: list("tasks"),
    accepts: list("accepts", checkAccepted) as RiskSignal[] | undefined,
    outside:
      table.outside === undefined || typeof table.outside === "boolean"
        ? table.outside || undefined
        : reader.invalid([...path, "outside"], "true or false"),
    overrides: list("overrides"),
    reason: reader.text(table.reason === "" ? undefined : table.reason, [...path, "reason"]),
    advice: reader.text(table.advice === "" ? undefined : table.advice, [...path, "advice"]),
    line,
  };
}

function readCapability(reader: Reader, value: unknown, path: KeyPath, id: string): Capability {
  const table = reader.table(value, path, ["id", "allow", "deny", "action_types", "agents"]);
  if (table.id !== id) reader.invalid([...path, "id"], "the same as the table's name", `Write id = "${id}".`);
  if ((table.allow ?? table.deny) !== true || (table.allow !== undefined && table.deny !== undefined)) {
    const message = `Capability \`${id}\` must have either \`allow = true\` or \`deny = true\`.`;
    reader.report([...path, "allow"], { code: Code.policyValue, message, fix: "Keep exactly one, set to true." });
  }
  const types = reader.list(table.action_types ?? [], [...path, "action_types"], checkActionType);
  if (types?.length === 0)
    reader.invalid([...path, "action_types"], "given, and not empty", 'Such as action_types = ["fs.*"].');
  const agents = reader.list(table.agents, [...path, "agents"], checkAgent);
  return { id, ...(table.allow === true ? { allow: true } : { deny: true }), action_types: types ?? [], agents };
}

function readRisk(reader: Reader, value: unknown): PolicyFile["risk"] {
  return reader.entries(
    reader.table(value, ["risk"], RISK_SIGNALS),
    ["risk"],
    (setting, path): RiskSetting | undefined => {
      if (!isRecord(setting)) return reader.choice(setting, path, DECISIONS);
      const { decision = "", threshold } = reader.table(setting, path, ["decision", "threshold"]);
      const positive = threshold === undefined || (Number.isInteger(threshold) && (threshold as number) > 0);
      if (!positive) reader.invalid([...path, "threshold"], "a whole number above zero");
      return {
        decision: reader.choice(decision, [...path, "decision"], DECISIONS) ?? "deny",
        threshold: threshold as number | undefined,
      };
    },
  );
}

function readIdentity(reader: Reader, value: unknown): Required<IdentityPolicy> {
  const table = reader.table(value, ["identity"], ["agents", "require"]);
  return {
    agents: reader.entries(table.agents, ["identity", "agents"], (agent, path) => ({
      executables: reader.patterns(
        reader.table(agent, path, ["executables"]).executables,
        [...path, "executables"],
        checkResource,
      ),
    })),
    require: reader.entries(table.require, ["identity", "require"], (level, path, type) => {
      if (isRecord(level))
        return reader.invalid(path, "an assurance level", 'Quote the action type: "shell.exec" = "attested-local".');
      const problem = checkActionType(type);
      if (problem) reader.report(path, problem);
      return reader.choice(level, path, ASSURANCE_LEVELS);
    }),
  };
}

function readConfine(reader: Reader, value: unknown): ConfinePolicy {
  const table = reader.table(value, ["confine"], ["opaque", "variables"]);
  const variables = reader.list(table.variables, ["confine", "variables"]);
  if (variables?.some((name) => !/^[A-Za-z_]\w*\*?$/.test(name))) {
    reader.invalid(["confine", "variables"], "names of variables", 'Such as variables = ["DATABASE_URL", "TEST_*"].');
  }
  return { opaque: reader.choice(table.opaque, ["confine", "opaque"], ["allow", "rules"] as const), variables };
}

function readMapping(reader: Reader, value: unknown, path: KeyPath): McpMapping {
  const table = reader.table(value, path, ["mapping", "tools"]);
  return {
    mapping: reader.choice(table.mapping, [...path, "mapping"], ["filesystem"] as const),
    tools: reader.entries(table.tools, [...path, "tools"], (tool, toolPath) =>
      reader.entries(tool, toolPath, (role, rolePath) => reader.choice(role, rolePath, ARGUMENT_ROLES)),
    ),
  };
}

function readEnforcement(reader: Reader, value: unknown): DocumentEnforcement {
  const path = [ENFORCEMENT_KEY];
  const table = reader.table(value, path, ["mode", "overrides", "context", "origin", "keyring"]);
  return {
    keyring: reader.text(table.keyring, [...path, "keyring"]),
    mode: reader.choice(table.mode, [...path, "mode"], MODES),
    overrides: reader.entries(table.overrides, [...path, "overrides"], (mode, at) =>
      isRecord(mode)
        ? reader.invalid(at, "a mode", 'Quote the rule path: "rules.egress" = "monitor".')
        : reader.choice(mode, at, MODES),
    ),
    // These two are checked with the documents.
    context: table.context as DocumentEnforcement["context"],
    origin: table.origin as DocumentEnforcement["origin"],
  };
}

/** Only a warning, since the other layer may grant it. */
function warnOfMissingCapabilities(reader: Reader, rules: Rule[], capabilities: Capability[]): void {
  const granted = capabilities.filter(({ allow }) => allow).flatMap(({ action_types }) => action_types);
  const isGranted = (type: string) => granted.some((grant) => matchesType(grant, type) || matchesType(type, grant));
  rules.forEach((rule, index) => {
    const types = rule.effect === "allow" ? (rule.action_types ?? []) : [];
    const missing = types.find(
      (type) => !isGranted(type) && !matchesType(type, "agent.internal") && !checkActionType(type),
    );
    if (!missing) return;
    reader.report(["rule", index, "action_types"], {
      code: Code.ruleNeverMatches,
      severity: "warning",
      message: `Rule \`${rule.id}\` allows ${missing}, but no capability in this file grants it, so it is still denied.`,
      fix: `Add "${missing}" to a capability's action_types.`,
    });
  });
}
