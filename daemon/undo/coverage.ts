// Which files of a workspace are saved, by the user's settings and the policy.
import { digestOf } from "../../proto/canonical.ts";
import type { Config } from "../base/config.ts";
import { hostFacts } from "../base/host-facts.ts";
import { mayConfigureHost } from "../classify/host-files.ts";
import type { Effect, Places } from "../engine/action.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { anyPath } from "../engine/patterns/paths.ts";
import { aliasesOf } from "../engine/patterns/spellings.ts";
import type { Policy } from "../engine/policy.ts";
import { isSecret } from "../engine/secrets.ts";
import type { CompiledRule } from "../engine/selectors.ts";
import { allLinks } from "../policy/links.ts";

/** Its functions take a path as text. */
export interface Coverage {
  places: Places;
  /** Changes when a file that was saved may no longer be, or the reverse. */
  digest: string;
  maxFileBytes: number;
  maxStoreBytes: number;
  retentionMs: number;
  isExcluded(path: string): boolean;
  /** Whether its name, or a rule against reading it, makes it a secret. */
  isForbidden(path: string): boolean;
  /** Whether it configures a host, or the policy denies or holds a change to it. */
  isGuarded(path: string): boolean;
}

type PathTest = (path: string, places: Places) => boolean;

const MEGABYTE = 1e6;
const DAY_MS = 24 * 60 * 60 * 1000;

let isCredential: PathTest | undefined;
const policyParts = new WeakMap<Policy, { digest: string; documentsForbid: PathTest }>();
const settingsParts = new WeakMap<Config["undo"], { digest: string; excludes: PathTest }>();

/** `policies` are all that restrict the workspace. `guarded` gives the files that are protected wherever they are. */
export function coverageOf(
  settings: Config["undo"],
  policies: readonly Policy[],
  places: Places,
  guarded: () => string[],
): Coverage {
  const { digest, excludes } = partsOfSettings(settings);
  // Most looks find nothing new, so the disk is asked for these only when a file must be judged.
  let linked: Places | undefined;
  const withLinks = () => (linked ??= { links: allLinks(policies, null, places), ...places });
  const effectOn = (path: string): Effect => {
    return { kind: "path", value: path.normalize(), confidence: "exact", action_type: "fs.read" };
  };
  return {
    places,
    digest: [digest, ...new Set(policies.map((policy) => partsOfPolicy(policy).digest))].join(),
    maxFileBytes: settings.max_file_megabytes * MEGABYTE,
    maxStoreBytes: settings.max_megabytes * MEGABYTE,
    retentionMs: settings.retention_days * DAY_MS,
    isExcluded: (path) => settings.exclude.length > 0 && excludes(path.normalize(), places),
    isForbidden(path) {
      const [effect, here] = [effectOn(path), withLinks()];
      const names = [effect.value, ...aliasesOf(effect, here)];
      const forbids = (policy: Policy) =>
        policy.selectors.byPath(effect, here).some(deniesReading) ||
        names.some((name) => partsOfPolicy(policy).documentsForbid(name, here));
      isCredential ??= anyPath(hostFacts().credentials);
      return isSecret(effect, here) || isCredential(path, here) || policies.some(forbids);
    },
    isGuarded(path) {
      const here = { guarded: guarded(), ...withLinks() };
      const guards = (policy: Policy) => policy.selectors.byPath(effectOn(path), here).some(restrictsWriting);
      return mayConfigureHost(path, here) || policies.some(guards);
    },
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
