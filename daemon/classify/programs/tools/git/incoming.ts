// Holds a merge, switch or the like that would bring a setting which turns a host's hooks off.
// Any other change to a host's settings is ordinary work of the project.
import { join, relative, resolve } from "node:path";
import { isRecord } from "../../../../../proto/canonical.ts";
import { type HookSwitch, hostFacts } from "../../../../base/host-facts.ts";
import { isWithin } from "../../../../engine/action.ts";
import { fieldsOf } from "../../../git/reader.ts";
import { type Repository, repositoryAt } from "../../../git/repository.ts";
import { isExact } from "../../../words.ts";
import type { Git } from "./context.ts";

/** No preset's rule allows this action type, so it is held. */
const DISABLE_HOOKS = "x-shiin.disable_hooks";

const RAW = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
const EMPTY_TREE = {
  sha1: "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
  sha256: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
};
const RAW_ENTRY = /:(\d+) (\d+) (\w+) (\w+) \w+$/;
const MAX_REVISIONS = 8;

/** tree: all the revision's files. merge: what it changed since the histories parted. */
type Arrival = "tree" | "merge";

/** A file as it would arrive. `name` is from the top level. */
interface Incoming {
  name: string;
  mode: string;
  object: string;
}

/** A switch, with the name that git knows its file by. */
interface Watched extends HookSwitch {
  name: string;
}

/** For revisions as the command names them. None means the upstream branch. */
export async function checkRevisions(git: Git, revisions: readonly string[], arrival: Arrival): Promise<void> {
  const { call, repository } = git;
  if (!repository) return;
  const named = revisions.length > 0 ? revisions.filter((word) => !/^(HEAD|@)$/.test(word)) : ["@{u}"];
  if (named.length > MAX_REVISIONS || !named.every(isExact)) return checkUnmerged(git);
  for (const revision of new Set(named.flatMap((word) => spellingsOf(git, repository, word)))) {
    const [, remote = "", branch] = /^(?:refs\/remotes\/)?([^/]+)\/(.+)$/.exec(revision) ?? [];
    if (branch && call.followsChanges) await checkLocalRemote(git, remote, branch);
    if (await checkRevision(git, repository, revision, arrival)) continue;
    // A name that git lacks is a remote's branch to start from, or one that the line makes first.
    const tracking = git.remotes.map((name) => `refs/remotes/${name}/${revision}`);
    const found = await Promise.all(tracking.map((each) => checkRevision(git, repository, each, arrival)));
    if (!call.followsChanges || found.includes(true)) continue;
    for (const name of git.remotes) await checkLocalRemote(git, name, revision);
    await checkUnmerged(git);
  }
}

/** For commits or ranges whose changes are applied, or with `reversed` taken back. */
export async function checkCommits(git: Git, commits: readonly string[], reversed: boolean): Promise<void> {
  const { call, repository } = git;
  if (!repository || commits.length === 0) return;
  const named = commits.flatMap((word) => spellingsOf(git, repository, word));
  const log = ["log", "--no-walk", "--full-history", "-m", "--format=", ...RAW, "--end-of-options", ...named];
  const files = named.every(isExact) ? await incomingBy(git, repository, log, reversed) : undefined;
  if (files) await checkFiles(git, repository, files);
  else if (call.followsChanges || !named.every(isExact)) await checkUnmerged(git);
  else if (!(await lacks(git, repository, named))) holdUnchecked(git);
}

/**
 * Checks what is known of a pull: the branch as it was last fetched, or as it is now in a remote on this machine.
 * What a fetch then adds is seen only afterwards, by the hook entrance.
 */
export async function checkPull(git: Git, remote: string | undefined, refspecs: string[], arrival: Arrival) {
  const { repository } = git;
  if (!repository) return;
  const branches = refspecs.map((refspec) => refspec.replace(/^\+|:.*$/g, "").replace(/^refs\/heads\//, ""));
  const sources = branches.length > 0 ? branches.map((branch) => ({ remote, branch })) : upstreamsOf(git, repository);
  if (remote !== undefined && sources.length === 0) sources.push({ remote, branch: "HEAD" });
  for (const { branch, remote: configured = "" } of sources.slice(0, MAX_REVISIONS)) {
    const from = remote ?? configured;
    if (!isExact(branch)) await checkUnmerged(git);
    else if (!(await checkLocalRemote(git, from, branch)))
      await checkRevision(git, repository, trackingRef(from, branch), arrival);
  }
}

/** False if there is no such revision. */
async function checkRevision(git: Git, repository: Repository, revision: string, arrival: Arrival): Promise<boolean> {
  const diff = (...range: string[]) => incomingBy(git, repository, ["diff", ...RAW, "--end-of-options", ...range]);
  // An earlier command of the line may move HEAD, and with it the point where the histories parted.
  const isMerge = arrival === "merge" && !/\b(checkout|switch|reset)\b/.test(git.call.line);
  let files = await (isMerge ? diff(`HEAD...${revision}`) : diff("HEAD", revision));
  if (!files && (await lacks(git, repository, [revision]))) return false;
  // The histories are unrelated, or HEAD has no commit yet.
  files ??= await diff(emptyTreeOf(git, repository), revision);
  if (files) await checkFiles(git, repository, files);
  else holdUnchecked(git);
  return true;
}

/** Where the revision is decided at run time, any commit that HEAD lacks may arrive. */
async function checkUnmerged(git: Git): Promise<void> {
  const { repository } = git;
  if (!repository) return;
  const log = ["log", "--full-history", "--format=", ...RAW, "--ignore-missing", "--all", "--not", "HEAD"];
  const files = await incomingBy(git, repository, log);
  if (files) await checkFiles(git, repository, files);
  else holdUnchecked(git);
}

/** False unless the remote is a repository on this machine that has the branch. */
async function checkLocalRemote(git: Git, remote: string, branch: string): Promise<boolean> {
  const { call, config, repository } = git;
  const url = (config.get(`remote.${remote}.url`)?.[0] ?? remote).replace(/^file:\/\//, "");
  if (!repository || /^[^/]*:|^\.?$/.test(url) || !isExact(url)) return false;
  const source = repositoryAt(resolve(repository.top, url), call.disk);
  const files =
    source && (await incomingBy(git, source, ["diff", ...RAW, "--end-of-options", emptyTreeOf(git, source), branch]));
  if (files) await checkFiles(git, source, files);
  return files !== undefined;
}

/** Whether git is sure that one of these revisions does not exist. */
async function lacks(git: Git, repository: Repository, revisions: string[]): Promise<boolean> {
  const listing = ["rev-list", "-1", "--ignore-missing", "--end-of-options"];
  const found = await Promise.all(
    revisions.slice(0, MAX_REVISIONS).map((each) => git.reader.output(repository, [...listing, each, "--"])),
  );
  return found.includes("");
}

function emptyTreeOf(git: Git, repository: Repository): string {
  return git.reader.config(repository).get("extensions.objectformat")?.at(-1) === "sha256"
    ? EMPTY_TREE.sha256
    : EMPTY_TREE.sha1;
}

/** Spells out the shorthands that depend on the configuration or on this worktree's log, which our git does not see. */
function spellingsOf(git: Git, repository: Repository, word: string): string[] {
  const [, branch, afterUpstream] = /^(.*)@\{(?:u|upstream|push)\}(.*)$/i.exec(word) ?? [];
  if (branch !== undefined && !branch.includes("..")) {
    const upstreams = upstreamsOf(git, repository, /^(HEAD|@|)$/.test(branch) ? undefined : branch);
    return upstreams.map((upstream) => trackingRef(upstream.remote, upstream.branch) + afterUpstream);
  }
  const [, back = "1", rest = ""] = /^(?:-$|@\{-(\d+)\}(.*))/.exec(word) ?? [];
  if (word !== "-" && !word.startsWith("@{-")) return [word];
  const log = git.call.disk.text(join(repository.gitDir, "logs/HEAD")) ?? "";
  const left = [...log.matchAll(/\tcheckout: moving from (\S+) to /g)].at(-Number(back))?.[1];
  return [(left ?? `@{-${back}}`) + rest];
}

/** That of one branch, or else of the current branch and any that an earlier command of the line may switch to. */
function upstreamsOf({ call, config }: Git, repository: Repository, of?: string) {
  const current = call.disk.text(join(repository.gitDir, "HEAD"))?.match(/^ref: refs\/heads\/(.+)/)?.[1];
  const branches = of ? [of] : new Set([current, ...(call.followsChanges ? call.line.split(/[\s;&|'"()]+/) : [])]);
  return [...branches].flatMap((name) =>
    (config.get(`branch.${name}.merge`) ?? []).map((ref) => ({
      remote: config.get(`branch.${name}.remote`)?.at(-1) as string | undefined,
      branch: ref.replace(/^refs\/heads\//, ""),
    })),
  );
}

function trackingRef(remote: string | undefined, branch: string): string {
  return remote === "." ? branch : `refs/remotes/${remote ?? "origin"}/${branch}`;
}

/** The switches of the workspace and of the repository, each under its own name and that which its links lead to. */
function watchedBy({ call, repository }: Git): Watched[] {
  const top = repository?.top ?? call.places.root;
  return [...new Set([top, call.places.root])].flatMap((folder) =>
    hostFacts().projectSwitches.flatMap((each) => {
      const path = join(folder, each.file);
      const paths = [...new Set([path, call.resolve(path) ?? path])].filter((one) => isWithin(one, top));
      return paths.map((one) => ({ ...each, name: relative(top, one) }));
    }),
  );
}

/** The files that a raw diff or log lists on the way to a switch. A link in a folder's place counts too. */
async function incomingBy(git: Git, repository: Repository, args: string[], reversed = false) {
  const folders = new Set(
    watchedBy(git).map(({ name }) => `:(top,literal,icase)${name.replace(/(^|\/)(\.[^/]+)\/.*/, "$1$2")}`),
  );
  const fields = await fieldsOf(git.reader, repository, [...args, "--", ...folders]);
  return fields?.flatMap((field, at): Incoming[] => {
    const [, oldMode, newMode, oldObject, newObject] = (at % 2 === 0 && RAW_ENTRY.exec(field)) || [];
    const [mode, object] = reversed ? [oldMode, oldObject] : [newMode, newObject];
    return mode && object && mode !== "000000" ? [{ name: fields[at + 1] ?? "", mode, object }] : [];
  });
}

async function checkFiles(git: Git, source: Repository, files: Incoming[]): Promise<void> {
  const { call, repository = source } = git;
  const distinct = new Map(files.map((file) => [`${file.object} ${file.name}`, file]));
  for (const watched of files.length > 0 ? watchedBy(git) : []) {
    const path = join(repository.top, watched.name);
    const name = watched.name.toLowerCase();
    const arriving = [...distinct.values()].filter((file) => isWithin(name, file.name.toLowerCase()));
    if (arriving.length === 0 || (await switchesOff(watched, call.disk.text(path) ?? ""))) continue;
    for (const file of arriving) await checkFile(git, source, file, join(repository.top, file.name), watched);
  }
}

async function checkFile(git: Git, source: Repository, { mode, object }: Incoming, path: string, watched: Watched) {
  const text = await git.reader.output(source, ["cat-file", "blob", object]);
  if (!mode.startsWith("100")) {
    const isThereAlready = text !== undefined && text === git.call.disk.linkTarget(path);
    if (!isThereAlready) hold(git, path, "A link or submodule would stand in for a host's settings.");
  } else if (text === undefined) holdUnchecked(git);
  else if (await switchesOff(watched, text)) hold(git, path, `Its ${watched.key.join(".")} would switch Shiin off.`);
}

function holdUnchecked(git: Git): void {
  hold(
    git,
    git.repository?.top ?? git.call.cwd,
    "Git could not say whether this brings settings that switch Shiin off.",
  );
}

function hold({ call }: Git, path: string, note: string): void {
  call.effect({ kind: "path", value: path, confidence: "exact", action_type: DISABLE_HOOKS, note });
}

/** Whether this text of the switch's file turns hooks off. Text that does not parse sets nothing, for a host either. */
async function switchesOff({ file, key, off }: HookSwitch, text: string): Promise<boolean> {
  const { parse } = file.endsWith(".toml") ? await import("smol-toml") : await import("jsonc-parser");
  try {
    const settings: unknown = parse(text.replace(/^\ufeff/, ""));
    return [key.reduce((table, name) => (isRecord(table) ? table[name] : undefined), settings)].flat().includes(off);
  } catch {
    return false;
  }
}
