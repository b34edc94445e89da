// The forms that a team's layer takes, and what it takes away from the layers after it.
import { digestOf } from "../../proto/canonical.ts";
import type { McpMapping, Rule } from "../../proto/policy.ts";
import { settingOf } from "../engine/stages/risk.ts";
import type { PolicyFile } from "./parse.ts";
import type { LayerSource } from "./snapshot.ts";
import type { Source } from "./source.ts";

const FORMS = {
  /** Among the merged layers, once the bundle has expired. It still governs, so what it allowed is now held. */
  expired: (policy: PolicyFile): PolicyFile => ({ ...withoutAllows(policy), reducedFrom: policy }),
  /** Among the merged layers, where it does not govern. Its rules vouch for nothing there, so the ceiling judges tools. */
  restricting: (policy: PolicyFile): PolicyFile => ({
    ...FORMS.expired(policy),
    risk: { ...policy.risk, opaque_command: undefined },
    capabilities: Object.fromEntries(Object.entries(policy.capabilities).filter(([, { deny }]) => deny)),
  }),
  /** As the ceiling, once the bundle has expired. Its allow rules allow nothing there, and now lift no hold either. */
  expiredCeiling: (policy: PolicyFile): PolicyFile => ({
    ...policy,
    rules: policy.rules.map(({ accepts: _, overrides: __, outside: ___, ...rule }) => rule),
  }),
};

const made = new WeakMap<Source, Map<string, Source>>();

export function teamLayerAs(form: keyof typeof FORMS, layer: Source): Source {
  const forms = made.get(layer) ?? new Map<string, Source>();
  const source = forms.get(form) ?? {
    ...layer,
    policy: FORMS[form](layer.policy),
    digest: digestOf([layer.digest, form]),
  };
  made.set(layer, forms.set(form, source));
  return source;
}

/**
 * The ceiling is decided by itself, but on an action that the merged layers helped to describe and to place. So a later
 * layer loses whatever would change that in its own favour.
 */
export function underTeam(sources: LayerSource[]): LayerSource[] {
  const layer = sources.find(({ name }) => name === "team")?.policy;
  if (!layer) return sources;
  const team = layer.reducedFrom ?? layer;
  const { exclusive, require_confinement, members_vouch } = team.team;
  const objectsToTools =
    !members_vouch &&
    [team.risk.opaque_command, team.risk.destructive_tool].some((setting) => settingOf(setting).decision !== "allow");
  return sources.map((source) => {
    if (source.name === "team") return source;
    const policy = exclusive ? withoutAllows(source.policy) : { ...source.policy };
    if (require_confinement) policy.rules = policy.rules.map(({ outside: _, ...rule }) => rule);
    if (exclusive || objectsToTools) {
      policy.mcp = mapValues(policy.mcp, (mapping): McpMapping => ({ ...mapping, restricts_only: true }));
    }
    if (Object.keys(team.identity.require).length > 0) {
      policy.identity = { ...policy.identity, agents: mapValues(policy.identity.agents, () => ({})) };
    }
    return { ...source, policy };
  });
}

function withoutAllows(policy: PolicyFile): PolicyFile {
  const restricts = ({ effect }: Rule) => effect !== "allow";
  return { ...policy, rules: policy.rules.filter(restricts), confine: { opaque: policy.confine.opaque } };
}

function mapValues<From, To>(table: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value)]));
}
