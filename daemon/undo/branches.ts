// Where a repository's branches point. Undo never moves one, so it tells the person where each was.
import { join } from "node:path";
import { realDisk } from "../base/disk.ts";
import { stampOf } from "../base/files.ts";
import { Recent } from "../base/recent.ts";
import { gitFoldersOf } from "../workspace/tracked.ts";

/** Each branch's commit, by name. `HEAD` has the current branch's name, or else its commit. */
export type Tips = Record<string, string>;

export interface Move {
  branch: string;
  from: string;
  /** Absent when the branch was deleted. */
  to?: string;
}

const COMMIT = /^[\da-f]{40,64}$/;
const MAX_PACKED_BYTES = 64 << 20;

const packedTips = new Recent<{ stamp: string | undefined; tips: Tips }>(16);
const looseTips = new Recent<{ stamp: string | undefined; commit: string | undefined }>(2048);

export function tipsOf(root: string): Tips {
  const git = gitFoldersOf(root);
  if (!git) return {};
  const tips = { ...packedIn(join(git.commonDir, "packed-refs")) };
  const folders = [""];
  for (const folder of folders) {
    const heads = join(git.commonDir, "refs/heads", folder);
    for (const { name, kind } of realDisk.list(heads)) {
      if (kind === "folder") folders.push(`${folder}${name}/`);
      const commit = kind === "file" && !name.endsWith(".lock") ? looseIn(join(heads, name)) : undefined;
      if (commit && COMMIT.test(commit)) tips[folder + name] = commit;
    }
  }
  const head = realDisk.text(join(git.gitDir, "HEAD"), 1024)?.trim() ?? "";
  if (COMMIT.test(head) || head.startsWith("ref: refs/heads/")) tips.HEAD = head.replace("ref: refs/heads/", "");
  return tips;
}

function looseIn(file: string): string | undefined {
  const stamp = stampOf(file);
  const known = looseTips.get(file);
  if (known && known.stamp === stamp) return known.commit;
  return looseTips.set(file, { stamp, commit: realDisk.text(file)?.trim() }).commit;
}

function packedIn(file: string): Tips {
  const stamp = stampOf(file);
  const known = packedTips.get(file);
  if (known && known.stamp === stamp) return known.tips;
  const lines = realDisk.text(file, MAX_PACKED_BYTES)?.matchAll(/^([\da-f]{40,64}) refs\/heads\/(.+)$/gm) ?? [];
  const tips: Tips = Object.fromEntries(Array.from(lines, ([, commit, branch]) => [branch, commit]));
  return packedTips.set(file, { stamp, tips }).tips;
}

/** A new branch loses nothing, so it is no move. */
export function movesBetween(before: Tips, after: Tips): Move[] {
  return Object.entries(before).flatMap(([branch, from]) =>
    after[branch] === from ? [] : [{ branch, from, to: after[branch] }],
  );
}
