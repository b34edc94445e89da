// Every project that Shiin knows of: those that are enrolled, and those that have only left a log.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readEventsFromEnd } from "../audit/read.ts";
import { realDisk } from "../base/disk.ts";
import type { Project } from "../base/home.ts";
import type { Store } from "../store/store.ts";
import { enrolledRoots } from "../store/trust.ts";
import { projectOf } from "../workspace/workspace.ts";

/** How far from a log's end its project's path is looked for. */
const MAX_EVENTS_SEARCHED = 2000;

export interface KnownProject extends Project {
  enrolled: boolean;
}

/** By path. `isWanted` is given each one's folder in the user's state. */
export function allProjects(store: Store, isWanted = (_dir: string) => true): KnownProject[] {
  const { home } = store;
  const known = new Map<string, KnownProject>();
  for (const project of enrolledRoots(store).map((root) => projectOf(home, root))) {
    if (isWanted(project.dir)) known.set(project.dir, { ...project, enrolled: true });
  }
  for (const { name } of realDisk.list(home.projects)) {
    const dir = join(home.projects, name);
    const log = join(dir, "audit.jsonl");
    if (known.has(dir) || !isWanted(dir) || !existsSync(log)) continue;
    const root = rootInLog(log, (folder) => projectOf(home, folder).dir === dir) ?? name;
    known.set(dir, { root, dir, log, evidence: join(dir, "evidence"), enrolled: false });
  }
  return [...known.values()].sort((a, b) => a.root.localeCompare(b.root));
}

/** A log also names its project's worktrees, and the paths that it had before. The last of those is second best. */
function rootInLog(log: string, isOwn: (folder: string) => boolean): string | undefined {
  let last: string | undefined;
  let searched = 0;
  try {
    for (const { payload } of readEventsFromEnd(log)) {
      const folder = "workspace" in payload ? String(payload.workspace) : undefined;
      if (folder !== undefined && isOwn(folder)) return folder;
      last ??= folder;
      if (++searched === MAX_EVENTS_SEARCHED) break;
    }
  } catch {
    // A log that cannot be read names no project.
  }
  return last;
}

/** For each path, as few of its last parts as tell it from the others. */
export function shortNames(roots: string[]): Map<string, string> {
  const tailOf = (root: string, parts: number) => root.split("/").slice(-parts).join("/");
  const names = new Map<string, string>();
  let left = [...new Set(roots)];
  for (let parts = 1; left.length > 0; parts++) {
    const uses = new Map<string, number>();
    for (const root of left) uses.set(tailOf(root, parts), (uses.get(tailOf(root, parts)) ?? 0) + 1);
    for (const root of left) if (uses.get(tailOf(root, parts)) === 1) names.set(root, tailOf(root, parts) || root);
    left = left.filter((root) => !names.has(root));
  }
  return names;
}
