// From where a host was started to the workspace that it works in.
import { statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { sha256 } from "../../proto/canonical.ts";
import { type Disk, realDisk } from "../base/disk.ts";
import { readText } from "../base/files.ts";
import type { Home, Project } from "../base/home.ts";
import { ancestorsOf, canonicalPath } from "../base/paths.ts";
import type { Store } from "../store/store.ts";
import { trustedDigest } from "../store/trust.ts";

export interface Workspace {
  /** What `./` means, and what a task belongs to. */
  root: string;
  /** Whose trusted policy and log it uses: its own, or in a worktree the repository's. */
  project: Project;
  enrolled: boolean;
  /** In a worktree, the files that tie it to the repository. */
  ties?: string[];
}

export function projectOf(home: Home, root: string): Project {
  const name = basename(root)
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40);
  const dir = join(home.projects, `${name}-${sha256(root).slice(-16)}`);
  return { root, dir, log: join(dir, "audit.jsonl"), evidence: join(dir, "evidence") };
}

/** The nearest enrolled ancestor of `start`, else its git top level, else `start` itself. */
export function findWorkspace(store: Store, start: string, disk: Disk = realDisk): Workspace {
  const isEnrolled = (folder: string) => trustedDigest(store, folder) !== undefined;
  const folders = ancestorsOf(canonicalPath(start, disk));
  let topLevel: string | undefined;

  for (const [depth, folder] of folders.entries()) {
    if (isEnrolled(folder)) return { root: folder, project: projectOf(store.home, folder), enrolled: true };
    const git = disk.kind(join(folder, ".git"));
    if (git) topLevel ??= folder;
    const worktree = git === "file" ? worktreeAt(folder) : undefined;
    if (!worktree) continue;
    // What was enrolled may be a subfolder of the repository, which the worktree has too.
    for (const root of folders.slice(0, depth + 1)) {
      const twin = join(worktree.repository, relative(folder, root));
      if (isEnrolled(twin)) return { root, project: projectOf(store.home, twin), enrolled: true, ties: worktree.ties };
    }
  }
  const root = topLevel ?? (folders[0] as string);
  return { root, project: projectOf(store.home, root), enrolled: false };
}

/** Any folder can claim a repository in its `.git` file, so the repository must also list the folder. */
function worktreeAt(folder: string): { repository: string; ties: string[] } | undefined {
  const claim = join(folder, ".git");
  const entry = pointerIn(claim, "gitdir: ");
  if (entry === undefined || basename(dirname(entry)) !== "worktrees") return undefined;
  const listing = join(entry, "gitdir");
  if (pointerIn(listing, "") !== claim) return undefined;
  const gitFolder = dirname(dirname(entry));
  return basename(gitFolder) === ".git" ? { repository: dirname(gitFolder), ties: [claim, listing] } : undefined;
}

function pointerIn(file: string, prefix: string): string | undefined {
  try {
    const stats = statSync(file);
    const text = stats.isFile() && stats.size < 8192 ? readText(file).trimEnd() : "";
    return text.length > 0 && text.startsWith(prefix)
      ? canonicalPath(resolve(dirname(file), text.slice(prefix.length)))
      : undefined;
  } catch {
    return undefined;
  }
}
