// What an action may change in its workspace.
import { readdirSync } from "node:fs";
import { maskPath, surroundingsOf } from "../audit/redact.ts";
import { realDisk } from "../base/disk.ts";
import type { Work } from "../base/slices.ts";
import { type Action, type Command, type Effect, isChange, isWithin } from "../engine/action.ts";
import { eachEffect } from "../engine/findings.ts";
import { decodePath, encodePath, foldersBetween, forFs, isAscii, type RawPath } from "./paths.ts";

export interface Scope {
  /** The paths that it is seen to change, each with all under it. They are relative to the workspace. */
  named: RawPath[];
  /** It runs code that Shiin cannot read, so it may change any file. */
  whole: boolean;
}

/** Past this many, looking at the whole workspace is quicker. */
const MAX_NAMED = 2000;

/** Tools that change no file and move no branch, beyond the effects that the classifier lists for them. */
const READS_ONLY = new RegExp(
  `^(?:${[
    "git (?:status|diff|log|show|blame|grep|shortlog|describe|range-diff|cherry|help|version|show-branch|whatchanged)",
    "git (?:rev-parse|rev-list|merge-base|name-rev|cat-file|for-each-ref|show-ref|ls-(?:files|tree|remote)|config)",
    "git (?:diff-(?:tree|index|files)|check-(?:ignore|attr|ref-format)|count-objects|(?:stash|worktree) (?:list|show))",
    "git (?:(?:branch|tag|remote|reflog)(?: (?:-[alrv]+|--(?:list|all|show-current)))*$)",
    "gh (?:(?:pr|issue|run|workflow|release|repo|label) (?:view|list|status|diff|checks|watch)|api|search|status)",
  ].join("|")})(?: |$)`,
);

/** Undefined for an action that changes nothing in the workspace. */
export function* scopeOf(action: Action): Work<Scope | undefined> {
  const { root } = action.places;
  const paths = new Map<string, boolean>();
  let whole = action.commands.some(mayChangeAnything);
  yield* eachEffect(action, (effect) => {
    if (effect.kind !== "path" || effect.confidence === "opaque") whole ||= isUnreadable(effect);
    else if (!isChange(effect)) return;
    else if (isWithin(root, effect.value)) whole = true;
    else if (isWithin(effect.value, root) && !foldersBetween(root, effect.value).some((folder) => paths.has(folder))) {
      paths.set(effect.value, effect.caseless === true);
    }
  });
  if (paths.size > MAX_NAMED) return { named: [], whole: true };
  // The scope is stored, and a name that is not on the disk may be a password that was taken for a path.
  for (const path of paths.keys()) {
    if (maskPath(path, surroundingsOf(root, action.line)) !== path && !realDisk.kind(path)) whole = paths.delete(path);
  }
  const top = encodePath(root);
  const named = [...paths].flatMap(([path, caseless]) => spellingsOnDisk(top, path.slice(root.length + 1), caseless));
  return whole || named.length > 0 ? { named, whole } : undefined;
}

function mayChangeAnything({ kind, text, vouchable }: Command): boolean {
  return kind === "unknown" || (kind === "tool" && !(vouchable && READS_ONLY.test(text)));
}

/** Commands are judged apart. An unknown host or statement changes no file, but an unknown tool or path may. */
function isUnreadable({ kind, confidence, action_type: type }: Effect): boolean {
  return confidence === "opaque" && kind !== "command" && !/^(net\.|db\.|fs\.(read|list)$)/.test(type);
}

/** An effect's path is composed Unicode, while the disk may hold it decomposed, in another case, or not as UTF-8. */
export function spellingsOnDisk(root: RawPath, relative: string, caseless: boolean): RawPath[] {
  if (isAscii(relative) && !caseless) return [relative];
  const fold = (name: string) => (caseless ? name.normalize().toLowerCase() : name.normalize());
  let found = [""];
  for (const name of relative.split("/")) {
    found = found.flatMap((folder) => {
      const twins = namesIn(root + folder).filter((other) => fold(decodePath(other)) === fold(name));
      // A name that does not exist yet may be made in either form.
      const names = twins.length > 0 ? twins : new Set([encodePath(name), encodePath(name.normalize("NFD"))]);
      return [...names].map((each) => `${folder}/${each}`);
    });
    found = found.slice(0, 64);
  }
  return found.map((path) => path.slice(1));
}

function namesIn(folder: RawPath): string[] {
  try {
    return readdirSync(forFs(folder), "latin1");
  } catch {
    return [];
  }
}
