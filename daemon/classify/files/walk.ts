import type { Kind } from "../../base/disk.ts";
import { isUnreachable } from "../../base/paths.ts";
import type { Analysis } from "../analysis.ts";
import type { Steps } from "../steps.ts";
import { childOf } from "./view.ts";

/** Something met while walking a folder. */
export interface WalkEntry {
  name: string;
  /** From the folder that was named; empty for that folder itself. */
  relative: string;
  /** Canonical. */
  path: string;
  kind: Kind;
  depth: number;
}

export interface Sweep {
  /** Follow links met on the way. */
  follow?: boolean;
  maxDepth?: number;
  /** False leaves out a file, or a folder with all under it. Not asked of the path that was named. */
  admits?(found: WalkEntry): boolean;
}

const ENTRIES_PER_STEP = 128;

interface Folder {
  found: WalkEntry;
  parent?: Folder;
}

/** Visits everything under a canonical folder, parents first. A followed link is visited as what it leads to. */
export function* walk(analysis: Analysis, root: string, sweep: Sweep, visit: (found: WalkEntry) => void): Steps {
  const { maxDepth = Number.POSITIVE_INFINITY } = sweep;
  const waiting: Folder[] = [{ found: { name: "", relative: "", path: root, kind: "folder", depth: 0 } }];
  let seen = 0;
  for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
    const { path, relative, depth } = folder.found;
    if (depth >= maxDepth) continue;
    if (isUnreachable(path)) analysis.collector.markUnfinished("a folder's name is too long, or not valid text");
    if (analysis.budget.mustStopWalking()) return;
    for (const { name, kind } of analysis.view.children(path)) {
      const child = {
        name,
        relative: depth ? `${relative}/${name}` : name,
        path: childOf(path, name),
        kind,
        depth: depth + 1,
      };
      for (const found of sweep.follow && kind === "link" ? followed(analysis, child) : [child]) {
        if (sweep.admits?.(found) === false) continue;
        visit(found);
        if (found.kind === "folder" && !isAncestor(found.path, folder)) waiting.push({ found, parent: folder });
      }
      if (++seen % ENTRIES_PER_STEP > 0) continue;
      yield;
      if (analysis.budget.mustStopWalking()) return;
    }
    yield;
  }
}

export function followed(analysis: Analysis, link: WalkEntry): WalkEntry[] {
  return analysis.view.resolve(link.path, true).map(({ path, kind, unsure }) => {
    if (unsure) analysis.collector.markUnfinished(`a link cannot be followed: ${unsure}`);
    return kind ? { ...link, path, kind } : link;
  });
}

export function isAncestor(path: string, folder: Folder): boolean {
  for (let at: Folder | undefined = folder; at; at = at.parent) if (at.found.path === path) return true;
  return false;
}
