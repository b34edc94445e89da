// Finds the repository that git would use in a folder, from files alone.
import { dirname, join, resolve } from "node:path";
import { type Disk, realDisk } from "../../base/disk.ts";

export interface Repository {
  /** The working tree's top level. For a bare repository, its own folder. */
  top: string;
  /** Holds this working tree's HEAD and index. */
  gitDir: string;
  /** Holds what all working trees share: objects, refs and configuration. */
  commonDir: string;
  /** Found by its layout rather than by a `.git`, so ordinary files may be serving as its configuration. */
  bare?: true;
}

export function findRepository(folder: string, disk = realDisk): Repository | undefined {
  const parent = dirname(folder);
  return repositoryAt(folder, disk) ?? (parent === folder ? undefined : findRepository(parent, disk));
}

export function repositoryAt(folder: string, disk = realDisk): Repository | undefined {
  const dotGit = join(folder, ".git");
  const kind = disk.kind(dotGit);
  if (kind) {
    const pointer = kind === "folder" ? undefined : disk.text(dotGit)?.match(/^gitdir: (.+)/)?.[1];
    const gitDir = pointer ? resolve(folder, pointer) : dotGit;
    if (disk.kind(join(gitDir, "HEAD"))) return { top: folder, gitDir, commonDir: commonDirOf(gitDir, disk) };
  }
  if (!disk.kind(join(folder, "HEAD"))) return undefined;
  const commonDir = commonDirOf(folder, disk);
  return disk.kind(join(commonDir, "refs")) ? { top: folder, gitDir: folder, commonDir, bare: true } : undefined;
}

function commonDirOf(gitDir: string, disk: Disk): string {
  const pointer = join(gitDir, "commondir");
  return disk.kind(pointer) ? resolve(gitDir, disk.text(pointer)?.trim() ?? ".") : gitDir;
}

export function configFilesOf(repository: Repository | undefined): string[] {
  return repository ? [join(repository.commonDir, "config"), join(repository.gitDir, "config.worktree")] : [];
}
