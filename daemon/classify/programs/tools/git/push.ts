// Which refs a push updates on the remote, by git's own rules for refspecs and settings.
import { join } from "node:path";
import { isTrue, possibleValues } from "../../../../base/git-config.ts";
import type { GitBranch } from "../../../../engine/action.ts";
import { HEADS, TAGS } from "../../../git/refs.ts";
import type { Args, Grammar } from "../../../options.ts";
import { isKnown } from "../../../words.ts";
import { Branches } from "./branches.ts";
import type { Git } from "./context.ts";

const MAX_LISTED = 32;
const ALL_TAGS = `${TAGS}*`;

export const PUSH_OPTIONS = {
  flags: `-f|--force -d|--delete --mirror --prune -n|--dry-run --follow-tags --no-follow-tags --all|--branches --tags
    -u|--set-upstream -q|--quiet -v|--verbose --verify --no-verify --progress --no-progress --porcelain --atomic
    --no-atomic --thin --no-thin --force-if-includes --no-signed --no-recurse-submodules -4|--ipv4 -6|--ipv6`,
  optional: "--force-with-lease --signed",
  values: "-o|--push-option",
  settings: "--repo --recurse-submodules",
} satisfies Grammar;

const DESCRIBED = new Set(
  Object.values(PUSH_OPTIONS)
    .join(" ")
    .split(/[\s|]+/),
);
/** A server may act on any other, as GitLab merges on `merge_request.auto_merge`. */
const HARMLESS_PUSH_OPTION = /^(ci\.skip|merge_request\.(create|draft|(title|description|target|label)=.*))$/s;

/** A ref on the remote, by its full name. */
interface Update {
  ref?: string;
  maybe?: true;
}

/** The remote that is named, or else those that the settings may choose. */
export function pushRemotes(git: Git, named: string | undefined): string[] {
  if (named !== undefined) return [named];
  const branches = Branches.of(git);
  const heads = branches?.heads ?? [{}];
  const isUnsettled = branches?.hasChanged("upstream") !== false || heads.some(({ name }) => name === undefined);
  return [...new Set([...heads.flatMap(({ name }) => remotesFor(git, name)), ...(isUnsettled ? git.remotes : [])])];
}

function remotesFor({ config, remotes }: Git, branch: string | undefined): string[] {
  const found: string[] = [];
  for (const key of [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`]) {
    const values = possibleValues(config, key);
    found.push(...values.filter((value) => value !== undefined));
    if (!values.includes(undefined)) return found;
  }
  return [...found, ...(remotes.length === 1 ? remotes : ["origin"])];
}

/** Never empty. A branch without a name stands for whatever cannot be told. */
export function pushedBranches(git: Git, args: Args, remote: string): GitBranch[] {
  const branches = Branches.of(git);
  if (!branches) return [{}];
  const updates = new Push(git, branches, args, remote).updates();
  const isUnderstood =
    args.options.every(({ names: [name = ""] }) => DESCRIBED.has(name)) &&
    [...args.values("--push-option"), ...(git.config.get("push.pushoption") ?? [])].every((option) =>
      HARMLESS_PUSH_OPTION.test(option),
    );
  return describeUpdates(isUnderstood ? updates : [...updates, {}], branches, remote);
}

/** The branch that a pull request is opened from. */
export function proposedBranches(git: Git, head: string | undefined): GitBranch[] {
  const branches = Branches.of(git);
  if (!branches) return [{}];
  const heads = head === undefined ? branches.heads : [{ name: head.replace(/^[^:]*:/, "") }];
  const updates = heads.map(({ name, maybe }) => ({ ref: name && HEADS + name, maybe }));
  return describeUpdates(updates, branches, pushRemotes(git, undefined)[0] ?? "origin");
}

function describeUpdates(updates: Update[], branches: Branches, remote: string): GitBranch[] {
  const byName = new Map<string | undefined, GitBranch>();
  for (const { ref, maybe } of updates) {
    const isNamed = ref !== undefined && isKnown(ref) && !/^refs\/heads\/(refs\/|HEAD$|$)/.test(ref);
    const name = isNamed ? ref.replace(HEADS, "") : undefined;
    if (byName.has(name) && maybe) continue;
    const role = name !== undefined && ref !== name ? branches.roleOf(name, remote) : undefined;
    byName.set(name, name === undefined ? {} : { name, ...(role && { role }), ...(maybe && { maybe }) });
  }
  const all = [...byName.values()].sort((a, b) => Number(b.role === "default") - Number(a.role === "default"));
  return all.length === 0 || all.length > MAX_LISTED ? [...all.slice(0, MAX_LISTED), {}] : all;
}

class Push {
  constructor(
    readonly git: Git,
    readonly branches: Branches,
    readonly args: Args,
    readonly remote: string,
  ) {}

  updates(): Update[] {
    const { args, git } = this;
    const follows = args.last("--follow-tags", "--no-follow-tags") ?? git.config.get("push.followtags")?.at(-1);
    const hasTags = follows !== "--no-follow-tags" && isTrue(follows) && this.branches.under(TAGS).length > 0;
    return [
      ...this.#named(),
      ...(args.has("--tags") || hasTags ? [{ ref: ALL_TAGS }] : []),
      // These reach refs that only the remote has, or other repositories.
      ...(args.has("--prune") || this.#entersSubmodules() ? [{}] : []),
    ];
  }

  #named(): Update[] {
    const { args } = this;
    const refspecs = args.operands.slice(1);
    if (args.has("--mirror") || this.#setting("mirror").some(isTrue)) return [...this.#refspec(`${HEADS}*`), {}];
    if (args.has("--all")) return this.#refspec(`${HEADS}*`);
    if (refspecs.length > 0) {
      return refspecs.flatMap((word, at) => {
        if (word === "tag" && at + 1 < refspecs.length) return [];
        if (refspecs[at - 1] === "tag") return [{ ref: TAGS + word }];
        return args.has("--delete") ? this.#refspec(`:${word}`) : (this.#mapped(word) ?? this.#refspec(word));
      });
    }
    if (args.has("--tags")) return [];
    const configured = this.#setting("push");
    if (configured.length > 0) return configured.flatMap((refspec) => this.#refspec(refspec));
    return this.#byMode((mode) => {
      if (mode === "matching") return this.#refspec(":");
      if (isUpstreamMode(mode)) return this.#fromHead((name) => this.#upstreamOf(name) ?? [{ ref: HEADS + name }]);
      return /^(simple|current)$/.test(mode) ? this.#refspec("HEAD") : [{}];
    });
  }

  /** Where the settings send a local ref that is named with no destination. */
  #mapped(word: string): Update[] | undefined {
    const [ref, ...others] = /^\+|:/.test(word) ? [] : this.#localRefs(word);
    if (ref === undefined || others.length > 0) return undefined;
    const configured = this.#setting("push").flatMap((refspec) => destinationOf(ref, refspec) ?? []);
    if (configured.length > 0) return configured.flatMap((destination) => this.#refspec(`${ref}:${destination}`));
    if (!ref.startsWith(HEADS)) return undefined;
    return this.#byMode(
      (mode) => (isUpstreamMode(mode) ? this.#upstreamOf(ref.slice(HEADS.length)) : undefined) ?? this.#refspec(ref),
    );
  }

  #refspec(refspec: string): Update[] {
    const { branches } = this;
    const colon = refspec.lastIndexOf(":");
    const source = (colon < 0 ? refspec : refspec.slice(0, colon)).replace(/^\+/, "");
    const destination = colon < 0 ? undefined : refspec.slice(colon + 1);
    if (source === "" && destination === "") {
      const isShared = (ref = "") => branches.has(ref.replace(HEADS, `refs/remotes/${this.remote}/`));
      return branches.under(HEADS).map((ref) => (isShared(ref) ? { ref } : { ref, maybe: true }));
    }
    if (source.startsWith("^")) return [{}];
    if (source.includes("*")) {
      if (source === ALL_TAGS && (destination ?? source) === source) return [{ ref: ALL_TAGS }];
      return branches.under("refs/").flatMap((ref) => {
        const target = ref && destinationOf(ref, `${source}:${destination ?? source}`);
        return ref && !target ? [] : { ref: target?.startsWith("refs/") ? target : undefined };
      });
    }
    if (destination !== undefined) return this.#destination(destination, source);
    if (/^(HEAD|@)$/.test(source)) return this.#fromHead((name) => [{ ref: HEADS + name }]);
    const refs = this.#localRefs(source);
    if (refs.length > 0) return refs.map((ref) => ({ ref: branches.follow(ref) }));
    // In a new repository, the branch that is checked out has no ref until its first commit.
    return branches.heads.every(({ name }) => name === source) ? [{ ref: HEADS + source }] : [{}];
  }

  /** A short name means whichever ref the remote has by it, or else a new one of the source's kind. */
  #destination(name: string, source: string): Update[] {
    if (name.startsWith("refs/")) return [{ ref: name }];
    const short = name.replace(/^(heads|tags)\//, "");
    if (short !== name) return [{ ref: `refs/${name}` }, { ref: HEADS + name, maybe: true }];
    const mayBeTag = this.branches.has(TAGS + name) || this.#localRefs(source).some((ref) => ref.startsWith(TAGS));
    return mayBeTag ? [TAGS, HEADS].map((kind) => ({ ref: kind + name, maybe: true })) : [{ ref: HEADS + name }];
  }

  #localRefs(word: string): string[] {
    const names = word.startsWith("refs/") ? [word] : ["refs/", HEADS, TAGS].map((prefix) => prefix + word);
    return names.filter((ref) => isKnown(ref) && this.branches.has(ref));
  }

  #fromHead(updatesOf: (branch: string) => Update[]): Update[] {
    return this.branches.heads.flatMap(({ name, maybe }) =>
      name === undefined ? {} : updatesOf(name).map((update) => (maybe ? { ...update, maybe } : update)),
    );
  }

  #upstreamOf(branch: string): Update[] | undefined {
    if (this.branches.hasChanged("upstream")) return [{}];
    return this.git.config.get(`branch.${branch}.merge`)?.flatMap((name) => this.#destination(name, ""));
  }

  #byMode(updatesOf: (mode: string) => Update[]): Update[] {
    const ways = possibleValues(this.git.config, "push.default").map((mode = "simple") => updatesOf(mode));
    const isInAll = ({ ref }: Update) => ways.length === 1 || ways.every((way) => way.some((each) => each.ref === ref));
    return ways.flat().map((update) => (isInAll(update) ? update : { ...update, maybe: true }));
  }

  #entersSubmodules(): boolean {
    const { args, git } = this;
    const last = (key: string) => git.config.get(key)?.at(-1);
    const configured = last("push.recursesubmodules") ?? (isTrue(last("submodule.recurse")) ? "on-demand" : "no");
    const mode = args.value("--recurse-submodules") ?? (args.has("--no-recurse-submodules") ? "no" : configured);
    const hasSubmodules = git.call.disk.kind(join(git.repository?.top ?? "", ".gitmodules")) !== undefined;
    return hasSubmodules && isTrue(mode) && mode !== "check";
  }

  #setting(key: string): string[] {
    return this.git.config.get(`remote.${this.remote}.${key}`) ?? [];
  }
}

function isUpstreamMode(mode: string): boolean {
  return mode === "upstream" || mode === "tracking";
}

/** Where a refspec with a destination sends a local ref, if it covers it. */
function destinationOf(ref: string, refspec: string): string | undefined {
  const [source = "", destination] = refspec.replace(/^\+/, "").split(":");
  const [before = "", after] = source.split("*");
  if (!destination || after === undefined) return source === ref ? destination : undefined;
  const fits = ref.length >= source.length - 1 && ref.startsWith(before) && ref.endsWith(after);
  return fits ? destination.replace("*", () => ref.slice(before.length, ref.length - after.length)) : undefined;
}
