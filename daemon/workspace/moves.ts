// State is kept by path. When a folder turns up under a new path, these move its state there.
import { existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "../../proto/canonical.ts";
import { realDisk } from "../base/disk.ts";
import type { Home, Project } from "../base/home.ts";
import { folderId } from "../base/repository.ts";
import {
  findEnrolment,
  isKnownWorkspace,
  lastRootOf,
  renameLog,
  renameProject,
  renameWorkspace,
  saveWorkspace,
} from "../store/folders.ts";
import type { Store } from "../store/store.ts";

export function projectOf(home: Home, root: string): Project {
  const name = basename(root)
    .replace(/[^\w.-]/g, "_")
    .slice(0, 40);
  const dir = join(home.projects, `${name}-${sha256(root).slice(-16)}`);
  return { root, dir, log: join(dir, "audit.jsonl"), evidence: join(dir, "evidence") };
}

/** The name under which a folder's state waits after another folder has taken its path. */
export function replacedName(root: string): string {
  return `${root} (replaced)`;
}

/**
 * Moves an enrolment with its log and evidence. What was at `to` is set aside, never overwritten. The folder is renamed
 * last, so after a crash before the commit the next call finds only the rows left to move.
 */
export function moveProject(store: Store, from: string, to: string): void {
  const [before, after] = [projectOf(store.home, from), projectOf(store.home, to)];
  store.durably(() => {
    const hasFiles = existsSync(before.dir);
    if (findEnrolment(store, "root", to) || (hasFiles && existsSync(after.dir))) {
      moveProject(store, to, replacedName(to));
    }
    renameProject(store, from, to);
    renameLog(store, basename(before.dir), basename(after.dir));
    if (hasFiles) renameSync(before.dir, after.dir);
  });
}

/** Points the convenience links in a project's `.shiin/` at its log and evidence again. */
export function relink({ root, log, evidence }: Project): void {
  for (const target of [log, evidence]) {
    const link = join(root, ".shiin", basename(target));
    if (realDisk.kind(link) !== "link") continue;
    try {
      rmSync(link);
      symlinkSync(target, link);
    } catch {
      // A workspace may be read-only, and nothing depends on the links.
    }
  }
}

/** Remembers which folder a workspace is. If it had another path before, its task and holds move to this one. */
export function followWorkspace(store: Store, root: string, id: string | undefined): void {
  if (id === undefined || lastRootOf(store, id) === root) return;
  store.durably(() => {
    const from = lastRootOf(store, id);
    // A folder that is mounted in two places has not moved.
    if (from !== undefined && folderId(from) === id) return;
    if (from !== undefined) moveWorkspace(store, from, root);
    saveWorkspace(store, root, id);
  });
}

export function moveWorkspace(store: Store, from: string, to: string): void {
  if (isKnownWorkspace(store, to)) moveWorkspace(store, to, replacedName(to));
  renameWorkspace(store, from, to);
}
