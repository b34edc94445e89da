// What the earlier commands of a line do to repositories, as far as that decides where a later push goes.
import type { View } from "../files/view.ts";

export interface RefChange {
  /** The repository's shared folder. Absent: it may be any. */
  repository?: string;
  /** The working tree whose HEAD moves, by its git folder. */
  checkout?: string;
  /**
   * switch: HEAD moves to the branch `name`. create: the ref `name` is made. Without a name, to or of anything.
   * upstream: a branch gets another one. anything: nothing is known afterwards. code: a tool runs, and may switch.
   */
  kind: "switch" | "create" | "upstream" | "anything" | "code";
  name?: string;
}

const byView = new WeakMap<View, RefChanges>();

export function refChangesOf(view: View): RefChanges {
  const changes = byView.get(view) ?? new RefChanges(view);
  byView.set(view, changes);
  return changes;
}

export class RefChanges {
  /** In the order of analysis. Any of them may have failed, or been skipped. */
  readonly all: RefChange[] = [];
  /** The switch that is sure to have succeeded before the command that is being described. */
  succeeded: RefChange | undefined;
  /** Set once a background job has switched, since it may do so at any later time. */
  isRacing = false;
  readonly #distinct = new Map<string, RefChange>();

  constructor(readonly view: View) {}

  /** Equal changes are one object, so that the states of a shell that differ only in repeats of them merge. */
  add(change: RefChange): void {
    const key = JSON.stringify(change);
    const known = this.#distinct.get(key);
    // Loops, pipelines and background jobs are analysed again when the version has changed.
    if (!known && change.kind !== "code") this.view.version++;
    if (!known) this.#distinct.set(key, change);
    if (!known || change.kind !== "code" || this.all.at(-1) !== known) this.all.push(known ?? change);
  }
}
