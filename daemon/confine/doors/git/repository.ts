// Which repositories are the workspace's own: the one that it lies in, its worktrees and submodules, and those that
// the person keeps inside it. Any folder can claim to belong to a repository, so the repository must agree.
import { basename, join, resolve } from "node:path";
import { attempt, realDisk } from "../../../base/disk.ts";
import { readGitConfig } from "../../../base/git-config.ts";
import { canonicalPath } from "../../../base/paths.ts";
import { checkoutAt } from "../../../base/repository.ts";
import { findRepository, type Repository, repositoryAt } from "../../../classify/git/repository.ts";
import { isWithin, type Places } from "../../../engine/action.ts";

/** The repository that git would use, by its real paths. `gitDir` is the value of GIT_DIR. */
export function repositoryFrom(cwd: string, gitDir?: string): Repository | undefined {
  return attempt(() => {
    const named = gitDir === undefined ? undefined : resolve(cwd, gitDir);
    const isDotGit = named !== undefined && basename(named) === ".git";
    const found = named === undefined ? findRepository(cwd) : repositoryAt(isDotGit ? resolve(named, "..") : named);
    if (!found) return undefined;
    const [top = "", own = "", commonDir = ""] = [found.top, found.gitDir, found.commonDir].map((each) =>
      canonicalPath(each),
    );
    return { ...found, top, gitDir: own, commonDir };
  });
}

/** The repository that holds the workspace. One that holds the whole home folder is not the workspace's to open. */
export function workspaceRepository({ root, home }: Places): Repository | undefined {
  const found = repositoryFrom(root);
  return found && !found.bare && !isWithin(home, found.top) && isTied(found) ? found : undefined;
}

export function belongsToWorkspace(repository: Repository, places: Places): boolean {
  const { commonDir, top } = repository;
  const main = workspaceRepository(places);
  const isNested = isWithin(commonDir, places.root) && /\/\.git(?:\/|$)/.test(commonDir.slice(places.root.length));
  const isPart =
    (main !== undefined && isWithin(commonDir, main.commonDir)) || (isNested && !isWithin(places.home, top));
  return isPart && isTied(repository);
}

function isTied({ top, gitDir, commonDir, bare }: Repository): boolean {
  if (bare || gitDir === join(top, ".git")) return true;
  if (gitDir !== commonDir) return attempt(() => checkoutAt(top, realDisk)?.isGenuine) === true;
  const workTree = readGitConfig("/dev/null", [join(gitDir, "config")])
    .get("core.worktree")
    ?.at(-1);
  return workTree !== undefined && attempt(() => canonicalPath(resolve(gitDir, workTree))) === top;
}
