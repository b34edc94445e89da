// From a folder to the workspace that it lies in, and to the project that the workspace belongs to.
import { statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import { type Disk, realDisk } from "../base/disk.ts";
import type { Home, Project } from "../base/home.ts";
import { ancestorsOf, canonicalPath } from "../base/paths.ts";
import {
  type Checkout,
  checkoutAt,
  checkoutsOf,
  folderId,
  isUnchangedSince,
  relinked,
  repositoryId,
} from "../base/repository.ts";
import { allEnrolments, type Enrolment, findEnrolment, saveIds } from "../store/folders.ts";
import type { Store } from "../store/store.ts";
import { enrolledRoots, isSwitchedOff } from "../store/trust.ts";
import { followWorkspace, moveProject, moveWorkspace, projectOf, relink, replacedName } from "./moves.ts";

export { projectOf };

export interface Workspace {
  /** What `./` means, and what a task belongs to. */
  root: string;
  /** Whose trusted policy and log it uses: its own, or that of the repository's checkout that was enrolled. */
  project: Project;
  enrolled: boolean;
  /** In a worktree, the files that tie it to the repository. */
  ties?: string[];
  /**
   * For one that is not enrolled, a folder whose policy restricts it all the same: the project whose path it took, or
   * another checkout of the repository that it names.
   */
  related?: string;
  /** After `shiin uninstall` here, a policy file that is left behind does not restrict. */
  switchedOff?: boolean;
}

/** The user's state, and the workspace that a command was run in. */
export interface Here {
  home: Home;
  store: Store;
  workspace: Workspace;
}

/**
 * The nearest enrolled ancestor of `start`. Without one, the nearest that has a policy file or is a git top level, else
 * `start` itself. A project that has been renamed is recognised here, and its state is moved to the new path.
 */
export function findWorkspace(store: Store, start: string, disk: Disk = realDisk): Workspace {
  const finder = new WorkspaceFinder(store, disk);
  const folders = ancestorsOf(canonicalPath(start, disk));
  let nearest: Workspace | undefined;
  for (const folder of folders) {
    const workspace = finder.rootedAt(folder);
    if (workspace?.enrolled) return workspace;
    nearest ??= workspace ?? (disk.kind(join(folder, ".git")) && unenrolled(store, folder));
  }
  return nearest ?? unenrolled(store, folders[0] as string);
}

function unenrolled(store: Store, root: string, related?: string): Workspace {
  return { root, project: projectOf(store.home, root), enrolled: false, related };
}

/** Remembers what it learns of repositories, so it must not outlive one action. */
export class WorkspaceFinder {
  readonly #checkouts = new Map<string, Checkout | undefined>();
  readonly #siblings = new Map<Checkout, string[]>();
  #names: Set<string> | undefined;

  constructor(
    readonly store: Store,
    readonly disk: Disk,
  ) {}

  /** The workspace whose root is exactly this canonical folder, if it has a policy, trusted or not. */
  rootedAt(folder: string): Workspace | undefined {
    const { store, disk } = this;
    const named = findEnrolment(store, "root", folder);
    const hasShiinFolder = !named && disk.kind(join(folder, ".shiin")) !== undefined;
    const id = named || hasShiinFolder ? folderId(folder) : undefined;
    if (named && (id === undefined || id === named.folder_id)) return this.#enrolled(folder, folder, id);

    const checkout = this.#checkoutOf(folder);
    const moved = findEnrolment(store, "folder_id", id);
    if (moved) return this.#adopt(folder, moved, checkout);
    if (named && !this.#isReplaced(named, id, checkout)) {
      saveIds(store, folder);
      return this.#enrolled(folder, folder, id);
    }
    if (named) this.#move(named, replacedName(folder));

    const counterpart = checkout && this.#counterpartOf(folder, checkout);
    if (counterpart && checkout.isGenuine) return this.#adopt(folder, counterpart, checkout);
    const linked = hasShiinFolder ? this.#linkedFrom(folder) : undefined;
    if (linked) {
      store.durably(() => moveWorkspace(store, linked.root, folder));
      return this.#adopt(folder, linked, checkout);
    }

    const related =
      (counterpart ?? findEnrolment(store, "root", replacedName(folder)))?.root ??
      (checkout?.ties && this.#counterparts(folder, checkout).find((other) => this.#hasPolicyFile(other)));
    const hasPolicy = related !== undefined || ((named || hasShiinFolder) && this.#hasPolicyFile(folder));
    if (!hasPolicy) return undefined;
    const isOff = [folder, ...(checkout?.isGenuine ? this.#counterparts(folder, checkout) : [])].some((each) =>
      isSwitchedOff(store, each),
    );
    return isOff ? { ...unenrolled(store, folder), switchedOff: true } : unenrolled(store, folder, related);
  }

  /** A quick test for the many folders of a sweep. Where it is false, `rootedAt` would find nothing. */
  mayBeRoot(folder: string): boolean {
    this.#names ??= new Set(enrolledRoots(this.store).map((root) => basename(root)));
    const name = basename(folder);
    if (this.#names.has(name) || this.#names.has(replacedName(name))) return true;
    return this.disk.kind(`${folder}/.shiin`) !== undefined || this.disk.kind(`${folder}/.git`) !== undefined;
  }

  #enrolled(root: string, projectRoot: string, id = folderId(root)): Workspace {
    followWorkspace(this.store, root, id);
    const ties = this.disk.kind(join(root, ".git")) === "folder" ? undefined : this.#checkoutOf(root)?.ties;
    return { root, project: projectOf(this.store.home, projectRoot), enrolled: true, ties };
  }

  /** Shares the enrolment while the enrolled folder is still in its place, and otherwise takes it over. */
  #adopt(folder: string, enrolment: Enrolment, checkout: Checkout | undefined): Workspace {
    const { root, folder_id, repository_id } = enrolment;
    const isInPlace =
      this.disk.kind(root) === "folder" &&
      (folder_id === null ||
        folder_id === folderId(root) ||
        repository_id === repositoryId(root, this.#checkoutOf(root)));
    if (isInPlace) return this.#enrolled(folder, root);
    // A linked worktree is often short-lived, so the main checkout takes the enrolment if there is one.
    const isMain = (top: string) => checkout?.gitFolder === join(top, ".git");
    const main = checkout?.isGenuine ? this.#siblingsOf(checkout).find(isMain) : undefined;
    const twin = checkout && main !== undefined ? join(main, relative(checkout.top, folder)) : folder;
    const to = this.disk.kind(twin) === "folder" && !findEnrolment(this.store, "root", twin) ? twin : folder;
    if (this.#move(enrolment, to)) {
      saveIds(this.store, to);
      relink(projectOf(this.store.home, to));
    }
    return this.#enrolled(folder, to);
  }

  /** False when another process has moved it first. */
  #move({ root, trusted_at }: Enrolment, to: string): boolean {
    return this.store.durably(() => {
      if (findEnrolment(this.store, "root", root)?.trusted_at !== trusted_at) return false;
      moveProject(this.store, root, to);
      return true;
    });
  }

  /** Whether the folder at an enrolled path is not the one that was trusted, such as a fresh clone. */
  #isReplaced({ root, trusted_at, folder_id, repository_id }: Enrolment, id = "", checkout?: Checkout): boolean {
    if (folder_id === null || (checkout?.isGenuine && repository_id === repositoryId(root, checkout))) return false;
    // Some network volumes number their inodes anew at each mount.
    if (folder_id.split("@")[1] === id.split("@")[1]) return false;
    // In a restored backup or a container made from an image, every folder is new, Shiin's own among them.
    const { birthtimeMs, ctimeMs } = statSync(this.store.home.dir);
    return Math.floor(birthtimeMs) <= Date.parse(trusted_at) && birthtimeMs < ctimeMs;
  }

  /** The enrolment of the same folder in any of the repository's checkouts. */
  #counterpartOf(folder: string, checkout: Checkout): Enrolment | undefined {
    const byId = findEnrolment(this.store, "repository_id", repositoryId(folder, checkout));
    if (byId) return byId;
    // The folder may have been enrolled before it became a repository, or be on a volume without ids.
    const isItself = (enrolment?: Enrolment) =>
      enrolment !== undefined && [null, folderId(enrolment.root) ?? enrolment.folder_id].includes(enrolment.folder_id);
    return this.#counterparts(folder, checkout)
      .map((other) => findEnrolment(this.store, "root", other))
      .find(isItself);
  }

  #counterparts(folder: string, checkout: Checkout): string[] {
    return this.#siblingsOf(checkout).map((top) => join(top, relative(checkout.top, folder)));
  }

  /** The top folders of the repository's other checkouts. */
  #siblingsOf(checkout: Checkout): string[] {
    const siblings =
      this.#siblings.get(checkout) ?? checkoutsOf(checkout.gitFolder, this.disk).filter((top) => top !== checkout.top);
    this.#siblings.set(checkout, siblings);
    return siblings;
  }

  /** An enrolment without ids whose folder is gone, if this one holds the very link to its log that trusting it made. */
  #linkedFrom(folder: string): Enrolment | undefined {
    const link = join(folder, ".shiin", "audit.jsonl");
    const target = this.disk.linkTarget(link);
    if (target === undefined) return undefined;
    return allEnrolments(this.store).find(
      ({ root, trusted_at, folder_id }) =>
        folder_id === null &&
        basename(projectOf(this.store.home, root).dir) === basename(dirname(target)) &&
        !this.disk.kind(root) &&
        isUnchangedSince(link, Date.parse(trusted_at)),
    );
  }

  #hasPolicyFile(folder: string): boolean {
    const file = join(folder, ".shiin", "policy.toml");
    // In the home folder itself, that file is the user layer.
    return this.disk.kind(file) !== undefined && canonicalPath(dirname(file)) !== canonicalPath(this.store.home.dir);
  }

  #checkoutOf(folder: string): Checkout | undefined {
    if (this.#checkouts.has(folder)) return this.#checkouts.get(folder);
    const own = checkoutAt(folder, this.disk);
    const checkout = own ? this.#repaired(own) : folder === "/" ? undefined : this.#checkoutOf(dirname(folder));
    this.#checkouts.set(folder, checkout);
    return checkout;
  }

  /** Once a repository has been renamed, its worktrees name a folder that is gone. */
  #repaired(checkout: Checkout): Checkout {
    if (checkout.isGenuine || this.disk.kind(checkout.gitFolder)) return checkout;
    const gitFolders = allEnrolments(this.store).flatMap(({ root }) =>
      ancestorsOf(root).map((folder) => join(folder, ".git")),
    );
    return gitFolders.map((each) => relinked(checkout, each, this.disk)).find(Boolean) ?? checkout;
  }
}

const UNREADABLE_REMEDY =
  `On macOS, give ${process.execPath} Full Disk Access in System Settings and restart the daemon, or move the ` +
  "project out of Documents, Desktop, Downloads and external disks. Elsewhere, check the folder's permissions.";

/**
 * Throws if a project cannot be listed: it would look empty, and a search would seem to meet no secret. A folder that
 * is not enrolled counts only if what cannot be read might have tied it to a project.
 */
export function requireReadable({ root, enrolled }: Workspace, disk: Disk): void {
  if (!disk.isWithheld(root)) return;
  if (!enrolled && disk.kind(join(root, ".git")) !== "file" && !disk.kind(join(root, ".shiin"))) return;
  throw new ShiinError(Code.projectUnreadable, `Shiin may not read ${root}, so it denies every action there.`, {
    remedy: UNREADABLE_REMEDY,
  });
}
