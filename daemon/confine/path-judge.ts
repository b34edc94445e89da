// Applies a profile to the files that a scan meets, with what only the disk can say about them.
import { accessSync, constants } from "node:fs";
import { basename, dirname, join } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { canonicalPath } from "../base/paths.ts";
import { mayBeSecret, SecretFinder } from "../classify/secrets/files.ts";
import { secretKindOf } from "../classify/secrets/names.ts";
import { isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { isListedSecret } from "../engine/secrets.ts";
import { isRemade, mayBeRemade } from "../workspace/remade.ts";
import { type Access, CLOSED, greater, lesser, meet, type PathAccess } from "./access.ts";
import { isCopyOfMask } from "./masks.ts";
import type { Facts, Profile } from "./profile.ts";
import { type EntryKind, type Judge, type Judgement, kindAt } from "./scan.ts";
import type { Toolchains } from "./toolchains.ts";

export interface WalkState {
  /** The access that needs no rule, so that only a restriction takes it away. */
  floor: Access;
  /** How many levels of folders are entered. Below that, `beyond` says whether a folder is open or hidden. */
  depth: number;
  beyond?: "hidden";
  /** A person has opened this held folder, so only a denial takes the floor away. */
  isApproved?: boolean;
  /** A folder that is opened for a line's sake, although it may not be changed as a whole. */
  opened?: string;
  isRemade?: boolean;
  isSecret?: boolean;
  /** Nothing may be created in the folder. */
  isClosed?: boolean;
  /** The access of an entry whose name no pattern spells. */
  usual?: Access;
}

/** The sandbox has its own of each. */
const OWN_FOLDERS = ["/proc", "/dev", "/run"];
const BY_RULES: WalkState = { floor: "none", depth: Number.POSITIVE_INFINITY };
const MAX_OPENED_ENTRIES = 30_000;
const NAMES_KEY = /key|id_|rsa|ed25519|ecdsa|secret|token|cred|env/i;
const PACKAGE_FOLDER = /\/(node_modules|site-packages)\/(?:@[^/]+\/)?[^/@]+$/;

export class PathJudge implements Judge<WalkState> {
  /** What no command may create, outside the temporary folder, and each of the workspace's `.git`. The caller empties it. */
  readonly guarded = new Set<string>();
  /** Other projects' folders, each with its restrictions once they are loaded. Until then it is hidden. */
  readonly neighbours = new Map<string, Profile | undefined>();
  /** The repositories below the workspace's top that a team's policy restricts, with those restrictions. */
  readonly #repositories = new Map<string, Profile>();
  /** Those that the scan has met since `takeRepositories`. */
  readonly #met = new Set<string>();
  readonly #starts: Map<string, WalkState>;
  readonly #linkedSecrets = new Map<string, string>();
  /** One for each different policy among the neighbours. */
  #neighbourProfiles: Profile[] = [];
  /** It remembers the workspace's links, so each thorough catch-up gets a new one. */
  #secrets: SecretFinder;
  readonly #entersGit: boolean;
  readonly #enteredPackages: string[];

  /** `isOwnRepository` says whether confined commands made a `.git` folder, which then stays theirs to change. */
  constructor(
    readonly profile: Profile,
    starts: Map<string, WalkState>,
    readonly isOwnRepository: (path: string) => boolean,
  ) {
    this.#starts = starts;
    this.#secrets = new SecretFinder(profile.places.root, realDisk);
    this.#entersGit = profile.restrictsUnder(".git", "read");
    this.#enteredPackages = ["node_modules", "site-packages"].filter((name) => profile.restrictsUnder(name, "write"));
  }

  starts(): Map<string, WalkState> {
    this.#secrets = new SecretFinder(this.profile.places.root, realDisk);
    for (const root of this.neighbours.keys()) if (!kindAt(join(root, ".shiin"))) this.neighbours.delete(root);
    for (const link of this.#linkedSecrets.keys()) if (kindAt(link) !== "link") this.#linkedSecrets.delete(link);
    for (const top of this.#repositories.keys()) if (!kindAt(join(top, ".git"))) this.#repositories.delete(top);
    const profiles = [...this.neighbours.values(), ...this.#repositories.values()].filter((each) => each !== undefined);
    this.#neighbourProfiles = [...new Map(profiles.map((each) => [each.policyKey, each])).values()];
    return new Map([
      ...[...this.neighbours.keys(), ...this.#repositories.keys()].map((root) => [root, BY_RULES] as const),
      ...this.#starts,
      ...[...this.#linkedSecrets.values()].map((target) => [target, { ...BY_RULES, isSecret: true }] as const),
    ]);
  }

  /** Applies a team's restrictions to the repositories that were met, and gives those that must be judged again. */
  takeRepositories(): string[] {
    const tops = [...this.#met].filter(
      (top) => !this.#repositories.has(top) && !this.isOwnRepository(join(top, ".git")),
    );
    this.#met.clear();
    return tops.filter((top) => {
      const profile = this.profile.forRepository(top);
      return profile && this.#repositories.set(top, profile);
    });
  }

  dependsOnContent(path: string): boolean {
    return mayBeSecret(path, this.profile.places);
  }

  judge(path: string, kind: EntryKind, state: WalkState): Judgement<WalkState> {
    if (kind === "socket") return { access: "none" };
    const { root } = this.profile.places;
    const name = basename(path);
    if (name === ".shiin") this.#noteNeighbour(dirname(path));
    if (name === ".git" && isWithin(path, root)) return this.#judgeGit(path, kind, state);
    if (state.usual && !state.isSecret && !this.#isTelling(path, name, kind)) {
      const access = kind === "folder" && state.depth === 0 && state.beyond ? "none" : state.usual;
      return kind === "folder" && this.#enters(path, access, state)
        ? { access, inside: { ...state, depth: state.depth - 1 } }
        : { access };
    }
    if (this.#hidesGuarded(path, kind)) {
      if (!state.isClosed) this.guarded.add(path);
      if (kind === "link") return { access: lesser("read", this.#judgeFile(path, kind, state)) };
    }
    return kind === "folder" ? this.#judgeFolder(path, state) : { access: this.#judgeFile(path, kind, state) };
  }

  /** A link or an unlistable folder in such a folder's place brings guarded files that no walk would meet. */
  #hidesGuarded(path: string, kind: EntryKind): boolean {
    if (kind === "file" || !this.profile.leadsToGuarded(basename(path)) || isScratch(path, this.profile.places))
      return false;
    return kind === "link" || !attempt(() => accessSync(path, constants.R_OK | constants.X_OK) ?? true);
  }

  #isTelling(path: string, name: string, kind: EntryKind): boolean {
    if (this.profile.isTelling(name) || this.#neighbourProfiles.some((each) => each.isTelling(name))) return true;
    if (kind === "folder") return this.profile.isScoped && mayBeRemade(name);
    return this.#mayHoldSecret(path, name) && this.#isSecret(path);
  }

  /** Caches fill the temporary folder with files that have no extension, and each would have to be read. */
  #mayHoldSecret(path: string, name: string): boolean {
    if (secretKindOf(name) === undefined) return false;
    return name.includes(".") || NAMES_KEY.test(name) || temporaryFolderOf(path, this.profile.places) === undefined;
  }

  #isSecret(path: string): boolean {
    const { places } = this.profile;
    return mayBeSecret(path, places) && (isListedSecret(path, places) || this.#secrets.isSecret(path));
  }

  #enters(folder: string, access: Access, { depth }: WalkState): boolean {
    return depth > 0 && (access !== "none" || isWithin(folder, this.profile.places.root)) && !this.#isUnwalked(folder);
  }

  #judgeFile(path: string, kind: EntryKind, state: WalkState): Access {
    const { places } = this.profile;
    const isSecret = state.isSecret || this.#isSecret(path);
    const permission = this.#of(path, { isSecret, isRemade: state.isRemade });
    if (permission.ceiling === "none" && kind === "file" && isCopyOfMask(path) && isInRemadeFolder(path, places.root)) {
      return accessOf(this.#below(dirname(path), state), state);
    }
    if (!permission.isCreatable && !state.isClosed && !isScratch(path, places)) {
      if (!isSecret || !this.#of(path, { isRemade: state.isRemade }).isCreatable) this.guarded.add(path);
    }
    if (kind === "link" && permission.ceiling === "none") {
      const target = attempt(() => canonicalPath(path));
      if (target !== undefined && kindAt(target) === "file") this.#linkedSecrets.set(path, target);
    }
    return accessOf(permission, state);
  }

  #judgeFolder(path: string, state: WalkState): Judgement<WalkState> {
    const { places, isScoped } = this.profile;
    const isInWorkspace = isWithin(path, places.root);
    const remade = state.isRemade || (isScoped && isInWorkspace && mayBeRemade(basename(path)) && isRemade(path));
    const below = this.#below(path, { isRemade: remade });
    const itself = this.#of(path, { isRemade: remade, isFolder: true });
    if (!below.isCreatable && !itself.isCreatable && !state.isClosed && !isScratch(path, places))
      this.guarded.add(path);
    if (state.depth === 0 && state.beyond) return { access: "none" };
    // A folder whose own name is restricted, such as a virtual environment called `.env`, keeps what it holds.
    const access = accessOf(path === state.opened ? below : meet(below, itself), state);
    const inside = {
      ...state,
      depth: state.depth - 1,
      isRemade: remade,
      isClosed: !below.isCreatable,
      usual: accessOf(below, state),
    };
    return this.#enters(path, access, state) ? { access, inside } : { access };
  }

  /** What git runs is written here, so no policy opens it to unread code. */
  #judgeGit(path: string, kind: EntryKind, state: WalkState): Judgement<WalkState> {
    this.guarded.add(path);
    if (dirname(path) !== this.profile.places.root) this.#met.add(dirname(path));
    if (this.isOwnRepository(path)) return { access: accessOf(this.#below(dirname(path), state), state) };
    const access = lesser("read", accessOf(this.#below(path, state), state));
    return kind === "folder" && this.#entersGit
      ? { access, inside: { ...state, isClosed: true, usual: access } }
      : { access };
  }

  /**
   * An installed package is published, so the keys and env files in it are not the person's. Masking them would also
   * stop the package from being removed or installed again.
   */
  #isUnwalked(folder: string): boolean {
    if (folder.endsWith("/.git")) return !this.#entersGit;
    const holder = PACKAGE_FOLDER.exec(folder)?.[1];
    return holder !== undefined && !this.#enteredPackages.includes(holder);
  }

  #noteNeighbour(folder: string): void {
    const { root, state } = this.profile.places;
    if (folder === root || join(folder, ".shiin") === state || this.neighbours.has(folder)) return;
    if (!isWithin(root, folder)) this.neighbours.set(folder, undefined);
  }

  #of(path: string, facts: Facts): PathAccess {
    return this.#withNeighbours(path, (profile) => profile.of(path, facts));
  }

  #below(folder: string, facts: Facts): PathAccess {
    return this.#withNeighbours(folder, (profile) => profile.below(folder, facts));
  }

  #withNeighbours(path: string, ask: (profile: Profile) => PathAccess): PathAccess {
    let permission = ask(this.profile);
    for (const [root, neighbour] of [...this.neighbours, ...this.#repositories]) {
      if (!isWithin(path, root)) continue;
      const { ceiling, approvable } = neighbour ? ask(neighbour) : CLOSED;
      permission = meet(permission, {
        allowed: ceiling,
        ceiling,
        approvable,
        isCreatable: ceiling === "write" || !neighbour,
      });
    }
    return permission;
  }
}

function accessOf({ allowed, ceiling, approvable }: PathAccess, { floor, isApproved }: WalkState): Access {
  return greater(allowed, lesser(floor, isApproved ? approvable : ceiling));
}

function isInRemadeFolder(path: string, root: string): boolean {
  const folder = dirname(path);
  return folder !== root && isWithin(folder, root) && (isRemade(folder) || isInRemadeFolder(folder, root));
}

/**
 * Where a scan begins. What rules open is walked. Toolchains are too large for that, so in them only `/etc` and the
 * places that a restriction names are.
 */
export function startsOf(profile: Profile, { folders, secrets }: Toolchains): Map<string, WalkState> {
  const { places } = profile;
  const isToolchain = (path: string) => folders.some((folder) => isWithin(path, folder));
  const starts = new Map<string, WalkState>(folders.map((path) => [path, { floor: "read", depth: 0 }]));
  for (const path of canonical(["/etc", ...profile.hiddenStarts])) {
    if (isToolchain(path)) starts.set(path, { ...BY_RULES, floor: "read" });
  }
  for (const path of secrets) starts.set(path, { ...BY_RULES, floor: "read", isSecret: true });
  const opened = profile.starts.flatMap((path) =>
    path === "/" ? [...places.temp, ...realDisk.list("/").map(({ name }) => `/${name}`)] : path,
  );
  for (const path of canonical(opened)) {
    const access = greater(profile.of(path).allowed, profile.below(path).allowed);
    const isShared = isWithin(path, places.root) || (access !== "none" && isScratch(path, places));
    if (isShared || (access !== "none" && !isToolchain(path) && isSmall(path))) starts.set(path, BY_RULES);
  }
  for (const path of starts.keys()) {
    if (OWN_FOLDERS.includes(path) || isWithin(path, "/proc") || isWithin(path, "/dev")) starts.delete(path);
  }
  return starts;
}

/** Every file of an open folder must be judged, so a rule that allows a whole disk or home opens only their small parts. */
function isSmall(start: string): boolean {
  const folders = OWN_FOLDERS.includes(start) ? [] : [start];
  let count = 0;
  for (const folder of folders) {
    const entries = realDisk.list(folder);
    count += entries.length;
    if (count > MAX_OPENED_ENTRIES) return false;
    for (const { name, kind } of entries) {
      if (kind === "folder" && name !== ".git" && name !== "node_modules") folders.push(`${folder}/${name}`);
    }
  }
  return true;
}

function isScratch(path: string, places: Places): boolean {
  return temporaryFolderOf(path, places) !== undefined;
}

function canonical(paths: string[]): string[] {
  return paths.flatMap((path) => attempt(() => canonicalPath(path)) ?? []);
}
