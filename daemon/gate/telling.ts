// Which names a large sweep must report one by one, because a policy could decide them differently from the rest.
import { basename } from "node:path";
import { hostFacts } from "../base/host-facts.ts";
import { Recent } from "../base/recent.ts";
import type { PathUse } from "../classify/analysis.ts";
import { linkedSecrets } from "../classify/secrets/files.ts";
import type { Places } from "../engine/action.ts";
import { MIGRATION_NAMES } from "../engine/migrations.ts";
import { TellingNames } from "../engine/patterns/telling.ts";
import type { Policy } from "../engine/policy.ts";
import { SECRET_GLOBS } from "../engine/secrets.ts";
import { allLinks, withDistinctGlobs } from "../policy/links.ts";
import { enrolledRoots } from "../store/trust.ts";
import type { Context } from "./context.ts";

const CHANGE = /^fs\.(?:write|create|delete|move|chmod)$/;

/** Listings remember what each of these chose, so an equal one is used again. */
const known = new Recent<TellingNames>(8);

export function tellingNamesOf(
  use: PathUse,
  policies: readonly Policy[],
  places: Places,
  { store, disk }: Context,
): TellingNames {
  const { root, home, temp, state, install, worktrees = [] } = places;
  const links = withDistinctGlobs(policies).flatMap((policy) =>
    allLinks([policy], null, { ...places, root: policy.snapshot.within ?? root }),
  );
  const ends = [
    root,
    home,
    ...temp,
    state,
    install,
    ...worktrees,
    ...enrolledRoots(store),
    ...linkedSecrets(root, disk),
  ];
  const names = [...new Set([...ends, ...links.map(({ target }) => target)].map((path) => basename(path)))];
  const aliases = links.map(({ path, target }) => ({ names: path.split("/"), of: basename(target) }));
  const key = JSON.stringify([use, policies.map(({ digest }) => digest), names, aliases]);
  const globs = () => [
    ...SECRET_GLOBS,
    ...hostFacts().credentials,
    ...(use === "delete" ? MIGRATION_NAMES.map((name) => `**/${name}`) : []),
    ...policies.flatMap((policy) => globsOf(policy, use)),
  ];
  return known.get(key) ?? known.set(key, new TellingNames(globs(), names, aliases));
}

function globsOf({ rules, documents, snapshot }: Policy, use: PathUse): string[] {
  const applying = rules.filter(
    ({ action_types: types }) => use === "delete" || !types?.every((type) => CHANGE.test(type)),
  );
  const { restricting = [], allowing = [] } = documents?.globs ?? {};
  const ruled = applying.flatMap(({ resources = [], except = [] }) => [...resources, ...except]);
  return [...ruled, ...restricting, ...allowing, ...(snapshot.not_secret ?? [])];
}
