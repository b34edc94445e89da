// Effects have canonical paths, but a pattern may reach its files through a symlink. The engine cannot look at the
// disk, so the links are found here, for each action, and go to it as data.
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { braceExpand, Minimatch } from "minimatch";
import type { Task } from "../../proto/action.ts";
import { attempt, type Kind, realDisk, settledStampOf } from "../base/disk.ts";
import { errnoOf } from "../base/files.ts";
import { ancestorsOf, canonicalPath } from "../base/paths.ts";
import { Recent } from "../base/recent.ts";
import { type Action, isWithin, type Link, type Places } from "../engine/action.ts";
import type { Globs } from "../engine/documents.ts";
import { GLOB_MAGIC, GLOB_OPTIONS, splitGlob } from "../engine/patterns/paths.ts";
import type { Policy } from "../engine/policy.ts";
import { SECRET_GLOBS } from "../engine/secrets.ts";
import { restricts } from "../engine/selectors.ts";

/** With more names than this to look for in one folder, listing it is quicker. */
const MAX_LOOKUPS = 64;
const REMEMBERED_FOLDERS = 256;

/** The globs that share their leading segments, as a tree of those segments. */
class Branch {
  /** A glob ends here, or goes on in a way that is not followed. */
  isEnd = false;
  /** By folded name, since the volume may ignore case. The engine tells the cases apart. */
  readonly #named = new Map<string, { branch: Branch; names: Set<string> }>();
  readonly #wild = new Map<string, { branch: Branch; glob?: Minimatch }>();
  #folders: Recent<{ stamp: string; entries: { name: string; kind?: Kind }[] }> | undefined;

  get isLeaf(): boolean {
    return this.#named.size + this.#wild.size === 0;
  }

  child(segment: string): Branch {
    if (GLOB_MAGIC.test(segment)) {
      const wild = this.#wild.get(segment) ?? { branch: new Branch() };
      this.#wild.set(segment, wild);
      return wild.branch;
    }
    const named = this.#named.get(fold(segment)) ?? { branch: new Branch(), names: new Set() };
    this.#named.set(fold(segment), named);
    named.names.add(segment);
    return named.branch;
  }

  childrenFor(name: string): Branch[] {
    const named = this.#named.get(fold(name));
    const children = named ? [named.branch] : [];
    for (const [segment, wild] of this.#wild) {
      wild.glob ??= new Minimatch(segment, { ...GLOB_OPTIONS, nocase: true });
      if (wild.glob.match(name)) children.push(wild.branch);
    }
    return children;
  }

  /** How many of these names it takes to reach the end of a glob. Undefined when they reach none. */
  depthOfEnd(names: string[], depth = 0): number | undefined {
    if (this.isEnd) return depth;
    const name = names[depth];
    const children = name === undefined ? [] : this.childrenFor(name);
    return children.map((child) => child.depthOfEnd(names, depth + 1)).find((found) => found !== undefined);
  }

  /** The symlinks in a folder that a glob names, and the folders that one goes on through. */
  entriesIn(folder: string): { name: string; kind?: Kind }[] {
    const stats = attempt(() => statSync(folder, { throwIfNoEntry: false }));
    if (!stats?.isDirectory()) return [];
    const stamp = settledStampOf(folder, stats);
    const known = this.#folders?.get(folder);
    if (known && known.stamp === stamp) return known.entries;

    const entries = this.#candidatesIn(folder).filter(({ name, kind }) =>
      this.childrenFor(name).some((child) => kind === "link" || (kind === "folder" && !child.isLeaf)),
    );
    this.#folders ??= new Recent(REMEMBERED_FOLDERS);
    if (stamp) this.#folders.set(folder, { stamp, entries });
    return entries;
  }

  #candidatesIn(folder: string): { name: string; kind?: Kind }[] {
    // A folder that cannot be listed may still be entered.
    const listed = this.#wild.size > 0 || this.#named.size > MAX_LOOKUPS ? realDisk.list(folder) : [];
    if (listed.length > 0) return listed;
    const names = [...this.#named.values()].flatMap(({ names }) => [...names]);
    return names.map((name) => ({ name, kind: realDisk.kind(join(folder, name)) }));
  }
}

/** By the anchor that their globs start at. */
type Trees = Map<string, Branch>;

/** A place on a glob's way. */
interface Stop {
  branch: Branch;
  /** As the glob spells it. */
  path: string;
  target: string;
  /** The symlinks that were followed to get there. */
  followed: string[];
}

const treesByPolicy = new WeakMap<Policy, Trees>();
const treesByScope = new Recent<Trees>(64);

/**
 * The action with `places.links`: the names that the policies' and the task's patterns give to its paths through
 * symlinks, as the disk is now. `isFixed` says whether a folder's entries are beyond the user's reach.
 */
export function withLinks(
  action: Action,
  policies: readonly Policy[],
  task: Task | null,
  isFixed = isSystemFolder,
): Action {
  const effects = action.effects.filter(({ kind }) => kind === "path");
  if (effects.length === 0) return action;
  const links = new Map<string, Link>();
  const paths = effects.length > MAX_LOOKUPS ? undefined : effects.map(({ value }) => fold(value));
  const anchored = withDistinctGlobs(policies).map((policy) => ({
    trees: policyTrees(policy),
    root: policy.snapshot.within,
  }));
  anchored.push({ trees: scopeTrees(task?.scope?.paths ?? []), root: undefined });
  for (const { trees, root = action.places.root } of anchored) {
    for (const { branch, path, target, followed } of symlinksOf(trees, { ...action.places, root }, paths)) {
      let isSystem: boolean | undefined;
      for (const { value } of effects) {
        if (!isWithin(value, target)) continue;
        // The link is recorded where the glob ends, so that it gives no other file a new name.
        const names = value.slice(target.length).split("/").filter(Boolean);
        const depth = branch.depthOfEnd(names);
        if (depth === undefined) continue;
        const rest = names.slice(0, depth);
        isSystem ??= followed.every((link) => isFixed(dirname(link)));
        const link = { path: join(path, ...rest), target: join(target, ...rest), system: isSystem || undefined };
        links.set(link.path, link);
        if (depth === 0) break;
      }
    }
  }
  if (links.size === 0 && effects.every(({ spelt }) => spelt === undefined)) return action;
  return { ...action, places: { ...action.places, links: [...links.values()] } };
}

/** Every symlink on the patterns' ways, for a sandbox, which must judge paths that no action names. */
export function allLinks(policies: readonly Policy[], task: Task | null, places: Places): Link[] {
  const trees = [...policies.map(policyTrees), scopeTrees(task?.scope?.paths ?? [])];
  const links = trees
    .flatMap((each) => symlinksOf(each, places))
    .map(({ path, target, followed }): [string, Link] => {
      const isSystem = followed.every((link) => isSystemFolder(dirname(link)));
      return [path, { path, target, system: isSystem || undefined }];
    });
  return [...new Map(links).values()];
}

/** Leaves out a team's ceiling where the merged layers have all of its rules, so that the disk is asked once. */
export function withDistinctGlobs(policies: readonly Policy[]): Policy[] {
  const teamRulesOf = ({ snapshot }: Policy) => snapshot.layers.find(({ name }) => name === "team")?.rules.length;
  const isCoveredBy = (ceiling: Policy, other: Policy) =>
    !other.snapshot.ceiling &&
    other.snapshot.within === ceiling.snapshot.within &&
    teamRulesOf(other) === teamRulesOf(ceiling);
  return policies.filter((policy) => !policy.snapshot.ceiling || !policies.some((other) => isCoveredBy(policy, other)));
}

/** The built-in protections are left out: `places.guarded` has where their files really are. */
function policyTrees(policy: Policy): Trees {
  let trees = treesByPolicy.get(policy);
  if (!trees) {
    const rules = policy.rules.filter(({ layer }) => layer !== "built-in");
    const { restricting = [], allowing = [] } = policy.documents?.globs ?? {};
    trees = treesOf({
      restricting: [
        ...SECRET_GLOBS,
        ...restricting,
        ...rules.flatMap((rule) => (restricts(rule) ? rule.resources : rule.except) ?? []),
      ],
      allowing: [...allowing, ...rules.flatMap((rule) => (restricts(rule) ? rule.except : rule.resources) ?? [])],
    });
    treesByPolicy.set(policy, trees);
  }
  return trees;
}

function scopeTrees(allowing: string[]): Trees {
  const key = allowing.join("\0");
  return treesByScope.get(key) ?? treesByScope.set(key, treesOf({ restricting: [], allowing }));
}

function treesOf({ restricting, allowing }: Globs): Trees {
  const split = (globs: string[]) => globs.flatMap((glob) => braceExpand(glob.normalize("NFC"))).map(splitGlob);
  const trees: Trees = new Map();
  // The other anchors are the user's own folders, where no symlink counts for what allows.
  for (const { start, segments } of [...split(restricting), ...split(allowing).filter(({ start }) => start === "/")]) {
    let branch = trees.get(start) ?? new Branch();
    trees.set(start, branch);
    let wildcards = 0;
    for (const segment of segments) {
      // Going further would walk whole trees for each action.
      if (segment.includes("**") || (/[*?]/.test(segment) && ++wildcards > 1)) break;
      branch = branch.child(segment);
    }
    branch.isEnd = true;
  }
  return trees;
}

/** Every symlink on the globs' ways. Given folded `paths`, it may leave out those that lead to none of them. */
function symlinksOf(trees: Trees, { root, home, temp }: Places, paths?: string[]): Stop[] {
  const anchors: Record<string, string[]> = { "./": [root], "~/": [home], "$TMPDIR/": temp, "/": ["/"] };
  const stops = [...trees].flatMap(([start, branch]) =>
    (anchors[start] ?? []).map((path): Stop => ({ branch, path, target: path, followed: [] })),
  );
  const symlinks: Stop[] = [];
  // The loop also visits the stops that it adds.
  for (const { branch, path, target, followed } of stops) {
    if (branch.isLeaf) continue;
    for (const { name, kind } of branch.entriesIn(target)) {
      const children = branch.childrenFor(name);
      if (
        kind === "link" &&
        paths &&
        children.every(({ isLeaf }) => isLeaf) &&
        leadsElsewhere(join(target, name), paths)
      )
        continue;
      const next = kind === "link" ? follow(join(target, name), followed) : { target: join(target, name), followed };
      if (!next) continue;
      const reached = children.map((child) => ({ branch: child, path: join(path, name), ...next }));
      stops.push(...reached);
      if (kind === "link") symlinks.push(...reached);
    }
  }
  return symlinks;
}

/** One call to the system, which is far quicker than `follow`. */
function leadsElsewhere(link: string, paths: string[]): boolean {
  const target = attempt(() => fold(realpathSync.native(link)));
  return target !== undefined && !paths.some((path) => isWithin(path, target));
}

/** Undefined for a link that leads to no file that an effect could name, such as a loop. */
function follow(link: string, before: string[]): Pick<Stop, "target" | "followed"> | undefined {
  const followed = [...before];
  const linkTarget = (path: string) => {
    followed.push(path);
    return realDisk.linkTarget(path);
  };
  return attempt(() => ({ target: canonicalPath(link, { ...realDisk, linkTarget }), followed }));
}

/** Whether the user can neither change the folder's entries nor move it. Root can, except on a read-only volume. */
function isSystemFolder(folder: string): boolean {
  return ancestorsOf(folder).every((each) => {
    try {
      accessSync(each, constants.W_OK);
      return false;
    } catch (error) {
      // An owner could give the permission back.
      const owner = attempt(() => statSync(each).uid);
      return errnoOf(error) === "EROFS" || (owner !== undefined && owner !== process.getuid?.());
    }
  });
}

function fold(name: string): string {
  return name.normalize("NFC").toLowerCase();
}
