import { parse } from "smol-toml";
import { ASSURANCE_LEVELS } from "../../proto/action.ts";
import { digestOf } from "../../proto/canonical.ts";
import {
  DOCUMENTS_KEY,
  type Layer,
  type LayerName,
  POLICY_SCHEMA,
  type PolicyDocument,
  type PolicySnapshot,
  RISK_SIGNALS,
  type RiskSignal,
  type Rule,
} from "../../proto/policy.ts";
import { readText } from "../base/files.ts";
import { installedFile } from "../base/install.ts";
import { SECRETS_RULE } from "../engine/selectors.ts";
import { DEFAULT_BULK_THRESHOLD, settingOf } from "../engine/stages/risk.ts";
import { expandHostPaths } from "./host-paths.ts";
import { mayLoosen } from "./layers.ts";
import type { PolicyFile } from "./parse.ts";
import { underTeam } from "./team-layer.ts";

/** A valid policy file in its role, with the documents that it names. */
export interface LayerSource {
  name: Exclude<LayerName, "built-in">;
  policy: PolicyFile;
  documents: PolicyDocument[];
}

const STRICTEST_FIRST = ["deny", "pending", "allow"] as const;

let builtIn: Layer | undefined;

export function builtInLayer(): Layer {
  if (!builtIn) {
    const written = parse(readText(installedFile("policies/builtin.toml"))).rule as unknown as Rule[];
    const rules = written.map(expandHostPaths);
    builtIn = { name: "built-in", digest: digestOf(rules), rules };
  }
  return builtIn;
}

/** Merges layers: rules and capabilities unite, and each default, signal and threshold takes the strictest value set. */
export function snapshotOf(sources: LayerSource[]): PolicySnapshot {
  const defaults = sources.flatMap(({ policy }) => policy.default ?? []);
  const fallback = defaults.length > 0 && !defaults.includes("deny") ? "pending" : "deny";
  const layers = underTeam(sources).map((source) => ({ ...source, policy: withHostFiles(source.policy, fallback) }));
  const files = layers.map(({ policy }) => policy);
  const capabilities = layers.flatMap(({ name, policy }) =>
    Object.entries(policy.capabilities).map(([id, capability]) => [
      layers.length > 1 ? `${name}/${id}` : id,
      capability,
    ]),
  );
  const entries = layers.flatMap(({ policy, documents }) =>
    documents.map((entry) => ({ ...entry, enforcement: policy.enforcement })),
  );
  return {
    schema: POLICY_SCHEMA,
    layers: [
      builtInLayer(),
      ...layers.map((layer) => ({ name: layer.name, digest: layer.policy.digest, rules: rulesBeside(layer, layers) })),
    ],
    default: fallback,
    capabilities: Object.fromEntries(capabilities),
    risk: mergeRisk(files),
    identity: mergeIdentity(files),
    confine: mergeConfine(files),
    not_secret: mergeNotSecret(layers),
    // Where several layers map one server, the first one's mapping stands.
    mcp: Object.assign({}, ...files.map(({ mcp }) => mcp).reverse()),
    [DOCUMENTS_KEY]: entries.length > 0 ? entries : undefined,
  };
}

/**
 * Spells out the hosts' folders, and gives `host_commands` a setting where the file has none. What a host runs from
 * such a file is opaque, so it follows `opaque_command`, but never makes a question of what the default would deny.
 */
function withHostFiles(file: PolicyFile, fallback: PolicySnapshot["default"]): PolicyFile {
  const opaque = settingOf(file.risk.opaque_command).decision;
  const implied = opaque === "allow" ? {} : { host_commands: opaque === "deny" ? opaque : fallback };
  return { ...file, rules: file.rules.map(expandHostPaths), risk: { ...implied, ...file.risk } };
}

/** A rule accepts a signal only if its layer may loosen every layer that sets it. */
function rulesBeside(own: LayerSource, layers: LayerSource[]): Rule[] {
  const mayAccept = (signal: RiskSignal) =>
    layers.every(
      ({ name, policy }) => mayLoosen(own.name, name) || settingOf(policy.risk[signal]).decision === "allow",
    );
  return own.policy.rules.map((rule) => (rule.accepts ? { ...rule, accepts: rule.accepts.filter(mayAccept) } : rule));
}

/** A declaration counts if every layer that guards secrets makes it too, or may be loosened by one that does. */
function mergeNotSecret(layers: LayerSource[]): string[] | undefined {
  const guarding = layers.filter(
    ({ policy: { risk, rules } }) =>
      settingOf(risk.secret_path).decision !== "allow" || rules.some(({ id }) => id === SECRETS_RULE),
  );
  const counts = (glob: string) =>
    guarding.every((guard) =>
      layers.some(({ name, policy }) => policy.notSecret.includes(glob) && mayLoosen(name, guard.name)),
    );
  const globs = [...new Set(layers.flatMap(({ policy }) => policy.notSecret))].filter(counts);
  return globs.length > 0 ? globs : undefined;
}

function mergeRisk(files: PolicyFile[]): PolicySnapshot["risk"] {
  const risk: PolicySnapshot["risk"] = {};
  for (const signal of RISK_SIGNALS) {
    const settings = files.flatMap((file) => file.risk[signal] ?? []).map((setting) => settingOf(setting));
    const decision = STRICTEST_FIRST.find((value) => settings.some((setting) => setting.decision === value));
    const thresholds = settings.flatMap(({ threshold }) => threshold ?? []);
    // A layer that objects without a threshold means the default one, which the other must not raise.
    if (thresholds.length > 0 && settings.some((each) => each.decision !== "allow" && each.threshold === undefined)) {
      thresholds.push(DEFAULT_BULK_THRESHOLD);
    }
    if (decision) risk[signal] = thresholds.length > 0 ? { decision, threshold: Math.min(...thresholds) } : decision;
  }
  return risk;
}

/** A layer that objects to opaque commands must itself leave them to the sandbox, so that no other loosens it. */
function mergeConfine(files: PolicyFile[]): PolicySnapshot["confine"] {
  const objects = ({ confine, risk }: PolicyFile) =>
    confine.opaque === "rules" || (confine.opaque === undefined && settingOf(risk.opaque_command).decision !== "allow");
  const allows =
    files.some(({ confine, reducedFrom }) => confine.opaque === "allow" && !reducedFrom) && !files.some(objects);
  const variables = files.flatMap(({ confine }) => confine.variables ?? []);
  if (!allows && variables.length === 0) return undefined;
  return { opaque: allows ? "allow" : "rules", variables };
}

function mergeIdentity(files: PolicyFile[]): PolicySnapshot["identity"] {
  const required = files.flatMap(({ identity }) => Object.entries(identity.require));
  required.sort(([, a], [, b]) => ASSURANCE_LEVELS.indexOf(a) - ASSURANCE_LEVELS.indexOf(b));
  const listed = files.flatMap(({ identity }) => Object.entries(identity.agents));
  const executablesOf = (id: string) => listed.flatMap(([name, agent]) => (name === id && agent.executables) || []);
  return {
    agents: Object.fromEntries(listed.map(([id]) => [id, { executables: executablesOf(id) }])),
    require: Object.fromEntries(required),
  };
}
