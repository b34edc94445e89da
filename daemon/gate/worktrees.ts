// The project's other worktrees, which `$WORKTREES/` stands for.
import { join, relative } from "node:path";
import { realDisk } from "../base/disk.ts";
import { checkoutAt, checkoutsOf } from "../base/repository.ts";
import { type Classification, isWithin, type Places } from "../engine/action.ts";
import { gitFoldersOf } from "../workspace/tracked.ts";
import type { Context } from "./context.ts";

/** Those that an action reaches into. The disk is asked only if it leaves the workspace, and a rule speaks of them. */
export function worktreesReached({ effects, commands }: Classification, places: Places, context: Context): string[] {
  const { root, home, state } = places;
  const { policies, disk = realDisk } = context;
  const paths = effects.flatMap(({ kind, value, swept }) => (kind === "path" && !swept ? value : []));
  const outside = [...paths, ...commands.flatMap(({ folders = [] }) => folders)].filter(
    (path) => !isWithin(path, root),
  );
  if (outside.length === 0) return [];
  if (!policies.trusted.selectors.namesWorktrees) return [];

  const top = gitFoldersOf(root, disk)?.top;
  const own = top === undefined ? undefined : checkoutAt(top, disk);
  if (!own?.isGenuine) return [];
  // A listing can outlive its worktree, and the folder may be something else by now.
  const isSibling = (other: string) => {
    const checkout = checkoutAt(other, disk);
    return checkout?.isGenuine && checkout.gitFolder === own.gitFolder;
  };
  const counterpartIn = (other: string) => join(other, relative(own.top, root));
  return checkoutsOf(own.gitFolder, disk)
    .filter((other) => other !== own.top && !isWithin(home, other) && !isWithin(state, other))
    .filter((other) => outside.some((path) => isWithin(path, counterpartIn(other))) && isSibling(other))
    .map(counterpartIn)
    .sort((one, other) => other.length - one.length);
}
