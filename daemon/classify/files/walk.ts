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
  const { budget } = analysis;
  const waiting: Folder[] = [{ found: topEntry(root) }];
  let seen = 0;
  for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
    const { path, depth } = folder.found;
    if (depth >= maxDepth) continue;
    if (isUnreachable(path)) analysis.collector.markUnfinished("a folder's name is too long, or not valid text");
    if (budget.mustStopWalking()) return;
    const children = analysis.view.children(path);
    budget.spend("folder");
    budget.spend("character", path.length);
    for (const { name, kind } of children) {
      budget.spend("entry");
      const child = childEntry(folder.found, name, kind);
      for (const found of sweep.follow && kind === "link" ? followed(analysis, child) : [child]) {
        if (sweep.admits?.(found) === false) continue;
        visit(found);
        if (found.kind === "folder" && !isAncestor(found.path, folder)) waiting.push({ found, parent: folder });
      }
      if (++seen % ENTRIES_PER_STEP > 0) continue;
      yield;
      if (budget.mustStopWalking()) return;
    }
    yield;
  }
}

export function topEntry(path: string): WalkEntry {
  return { name: "", relative: "", path, kind: "folder", depth: 0 };
}

export function childEntry({ path, relative, depth }: WalkEntry, name: string, kind: Kind): WalkEntry {
  return { name, relative: depth ? `${relative}/${name}` : name, path: childOf(path, name), kind, depth: depth + 1 };
}

export function followed(analysis: Analysis, link: WalkEntry): WalkEntry[] {
  analysis.budget.spend("path");
  return analysis.view.resolve(link.path, true).map(({ path, kind, unsure }) => {
    if (unsure) analysis.collector.markUnfinished(`a link cannot be followed: ${unsure}`);
    return kind ? { ...link, path, kind } : link;
  });
}

export function isAncestor(path: string, folder: Folder): boolean {
  for (let at: Folder | undefined = folder; at; at = at.parent) if (at.found.path === path) return true;
  return false;
}
