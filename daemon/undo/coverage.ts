// Which files of a workspace are saved, by the user's settings and the policy.
import { digestOf } from "../../proto/canonical.ts";
import type { Config } from "../base/config.ts";
import type { Effect, Places } from "../engine/action.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { anyPath } from "../engine/patterns/paths.ts";
import type { Policy } from "../engine/policy.ts";
import type { CompiledRule } from "../engine/selectors.ts";

/** Its functions take a path as text. */
export interface Coverage {
  places: Places;
  /** Changes when a file that was saved may no longer be, or the reverse. */
  digest: string;
  maxFileBytes: number;
  maxStoreBytes: number;
  retentionMs: number;
  isExcluded(path: string): boolean;
  /** Whether the policy forbids reading it, which makes it a secret. */
  isForbidden(path: string): boolean;
  /** Whether the policy denies or holds a change to it. */
  isGuarded(path: string): boolean;
}

type PathTest = (path: string, places: Places) => boolean;

const MEGABYTE = 1e6;
const DAY_MS = 24 * 60 * 60 * 1000;

const policyParts = new WeakMap<Policy, { digest: string; documentsForbid: PathTest }>();
const settingsParts = new WeakMap<Config["undo"], { digest: string; excludes: PathTest }>();

/** `policies` are all that restrict the workspace. */
export function coverageOf(settings: Config["undo"], policies: readonly Policy[], places: Places): Coverage {
  const { digest, excludes } = partsOfSettings(settings);
  const rulesOn = (policy: Policy, path: string) => {
    const effect: Effect = { kind: "path", value: path.normalize(), confidence: "exact", action_type: "fs.read" };
    return policy.selectors.byPath(effect, places);
  };
  return {
    places,
    digest: [digest, ...new Set(policies.map((policy) => partsOfPolicy(policy).digest))].join(),
    maxFileBytes: settings.max_file_megabytes * MEGABYTE,
    maxStoreBytes: settings.max_megabytes * MEGABYTE,
    retentionMs: settings.retention_days * DAY_MS,
    isExcluded: (path) => settings.exclude.length > 0 && excludes(path.normalize(), places),
    isForbidden: (path) =>
      policies.some(
        (policy) => rulesOn(policy, path).some(deniesReading) || partsOfPolicy(policy).documentsForbid(path, places),
      ),
    isGuarded: (path) => policies.some((policy) => rulesOn(policy, path).some(restrictsWriting)),
  };
}

/** Whoever the rule is for. A rule about a command says nothing of the file itself. */
function isAbout({ action_types = ["*"], resources, commands }: CompiledRule, type: string): boolean {
  return resources !== undefined && !commands && action_types.some((pattern) => matchesType(pattern, type));
}

function deniesReading(rule: CompiledRule): boolean {
  return rule.effect === "deny" && isAbout(rule, "fs.read");
}

function restrictsWriting(rule: CompiledRule): boolean {
  return rule.effect !== "allow" && rule.reach !== "tree" && isAbout(rule, "fs.write");
}

function partsOfPolicy(policy: Policy) {
  let parts = policyParts.get(policy);
  if (!parts) {
    const forbidden = policy.documents?.limits.flatMap((limits) => limits.forbidden ?? []) ?? [];
    const tests = forbidden.map(({ paths, except }) => [anyPath(paths), anyPath(except)] as const);
    const rules = policy.rules.filter(deniesReading).map(({ resources, except = [] }) => [resources, except]);
    parts = {
      digest: digestOf([rules, forbidden]).slice(-16),
      documentsForbid: (path, places) => tests.some(([is, unless]) => is(path, places) && !unless(path, places)),
    };
    policyParts.set(policy, parts);
  }
  return parts;
}

function partsOfSettings(settings: Config["undo"]) {
  let parts = settingsParts.get(settings);
  if (!parts) {
    const { max_megabytes, max_file_megabytes, exclude } = settings;
    parts = { digest: digestOf([max_megabytes, max_file_megabytes, exclude]).slice(-16), excludes: anyPath(exclude) };
    settingsParts.set(settings, parts);
  }
  return parts;
}
