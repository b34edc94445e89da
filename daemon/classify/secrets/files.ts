// Which files are secret: by name, and where the name leaves doubt, by content.
// The engine's own list of names cannot grow, because recorded decisions must replay. So new kinds are found here.
import { basename, dirname, join, relative } from "node:path";
import { type Disk, realDisk } from "../../base/disk.ts";
import type { Places } from "../../engine/action.ts";
import { isListedSecret } from "../../engine/secrets.ts";
import { View } from "../files/view.ts";
import { isIgnored } from "../git/ignored.ts";
import { findRepository } from "../git/repository.ts";
import { assignsVariables, hasPrivateKey, hasSecretSetting, hasSecretVariable, isBareToken } from "./content.ts";
import { isSourceName, isTemplateName, type SecretKind, secretKindOf } from "./names.ts";

/** Published packages and git's own storage. The keys in packages are their test data. */
const NOT_OWN =
  /\/(?:node_modules|(?:site|dist)-packages|pkg\/mod\/[^@]+@v[^/]+|\.cargo\/(?:registry|git)|gems\/[^/]+-\d[^/]*|\.rustup|\.git\/(?:objects|refs|logs))\/|^\/(?:usr\/(?:local\/)?(?:s?bin|lib|share|go)|nix\/store|proc|sys|dev)\//;
const TEST_FOLDER = /(?:^|\/)(?:_*(?:tests?|fixtures?|mocks?)_*|specs?|test[-_]?(?:data|certs)|examples?|vendor)\//i;

/** A file with no telling name is read only if it is small enough to be a key. */
const MAX_KEY_BYTES = 32 << 10;
const MAX_LINK_DEPTH = 3;
const MAX_LINK_FOLDERS = 128;
/** Seeking links costs about as much as reading this many files to rule them out. */
const READS_BEFORE_LINK_SEARCH = 64;
const HOLDS_NO_LINKS = /^(?:\..*|node_modules|vendor|target|dist|build|venv|__pycache__)$/;

/**
 * A filter for walks, which asks nothing of the disk. It passes every secret but two, which have no telling name:
 * what `linkedSecrets` lists, and a private key saved as, say, `notes.txt`.
 */
export function mayBeSecret(path: string, places: Places): boolean {
  return hasTellingName(path) || isListedSecret(path, places);
}

/** Whether the file at an absolute path holds secrets. A link is judged by its own name and its target's content. */
export function isSecretFile(path: string, places: Places, disk: Disk = realDisk): boolean {
  return isListedSecret(path, places) || new SecretFinder(places.root, disk).isSecret(path);
}

/** The files that links with a secret's name lead to, such as the target of `.env`. Links are sought near the top. */
export function linkedSecrets(root: string, disk: Disk = realDisk): Set<string> {
  const view = new View(disk);
  const finder = new SecretFinder(root, disk);
  const targets = new Set<string>();
  const folders = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of folders) {
    for (const { name, kind } of disk.list(folder)) {
      if (kind === "folder" && depth < MAX_LINK_DEPTH && folders.length < MAX_LINK_FOLDERS) {
        if (!HOLDS_NO_LINKS.test(name)) folders.push({ folder: join(folder, name), depth: depth + 1 });
      } else if (kind === "link" && secretKindOf(name) && finder.isSecretByItself(join(folder, name))) {
        const [target] = view.resolve(join(folder, name), true);
        if (target?.kind === "file" && !isTemplateName(basename(target.path))) targets.add(target.path);
      }
    }
  }
  return targets;
}

function mayBeLinked(text: string): boolean {
  return assignsVariables(text) || hasSecretSetting(text);
}

function hasTellingName(path: string): boolean {
  return secretKindOf(path.slice(path.lastIndexOf("/") + 1)) !== undefined && !NOT_OWN.test(path);
}

/** Finds the secrets that the engine's list lacks. It remembers the workspace's links, so it serves one action. */
export class SecretFinder {
  readonly #root: string;
  readonly #disk: Disk;
  #linked: Set<string> | undefined;
  #readsLeft = READS_BEFORE_LINK_SEARCH;

  constructor(root: string, disk: Disk) {
    this.#root = root;
    this.#disk = disk;
  }

  /** For a file that was named. Whatever it is called, it may be a key or a link's target. */
  isSecret(path: string): boolean {
    if (isSourceName(path) || NOT_OWN.test(path)) return false;
    if (this.isSecretByItself(path)) return true;
    const text = this.#disk.text(path, MAX_KEY_BYTES) ?? "";
    if (hasPrivateKey(text)) return !this.#isTestData(path);
    return (this.#readsFirst() || this.#isLinked(path)) && mayBeLinked(text) && this.#isLinked(path);
  }

  /** For a file met in a walk, where only a telling name or a link makes it a secret. */
  isSweptSecret(path: string): boolean {
    if (isSourceName(path)) return false;
    if (hasTellingName(path) && this.isSecretByItself(path)) return true;
    return (!this.#readsFirst() || mayBeLinked(this.#disk.text(path, MAX_KEY_BYTES) ?? "")) && this.#isLinked(path);
  }

  isSecretByItself(path: string): boolean {
    const kind = secretKindOf(basename(path));
    return kind !== undefined && this.#holds(kind, path) && !this.#isTestData(path);
  }

  #holds(kind: SecretKind, path: string): boolean {
    if (kind === "certain") return this.#disk.kind(path) !== "folder";
    const text = this.#disk.text(path, kind === "key" ? MAX_KEY_BYTES : undefined);
    // What is too large to read is not known to be harmless.
    if (text === undefined) return (kind === "variables" || kind === "settings") && this.#disk.kind(path) === "file";
    if (hasPrivateKey(text)) return true;
    if (kind === "variables") return hasSecretVariable(text) || (assignsVariables(text) && this.#isIgnored(path));
    return kind === "settings" ? hasSecretSetting(text) || isBareToken(text) : kind === "token" && isBareToken(text);
  }

  /** Whether to rule a file out by its text before seeking links. */
  #readsFirst(): boolean {
    return !this.#linked && this.#readsLeft-- > 0;
  }

  #isLinked(path: string): boolean {
    this.#linked ??= linkedSecrets(this.#root, this.#disk);
    return this.#linked.has(path);
  }

  /** Keys among a repository's tests are made to be published, unless git is told to leave them out. */
  #isTestData(path: string): boolean {
    const top = TEST_FOLDER.test(path) ? this.#topOf(path) : undefined;
    return top !== undefined && TEST_FOLDER.test(relative(top, path)) && !isIgnored(path, top, this.#disk);
  }

  #isIgnored(path: string): boolean {
    const top = this.#topOf(path);
    return top !== undefined && isIgnored(path, top, this.#disk);
  }

  #topOf(path: string): string | undefined {
    return findRepository(dirname(path), this.#disk)?.top;
  }
}
