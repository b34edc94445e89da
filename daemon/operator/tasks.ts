// Starting, widening and ending a task. Each can loosen: a rule may allow more under a task's id, and its limits end with it.
import type { Task } from "../../proto/action.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { checkTask } from "../approvals/constraints.ts";
import { endGrants, endHold, type ProjectEvent } from "../state/transitions.ts";
import { openHolds } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { activeTask, deleteTask, findTask, insertTask, type TaskRun, updateTask } from "../store/tasks.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Change } from "./operator.ts";

export function openTask({ root, project }: Workspace, task: Task): Change<void> {
  return (store, now) => {
    checkTask(task);
    requireNoTask(store, root, now);
    const { id, description = "", ...constraints } = task;
    const details = { task: id, description, constraints: JSON.stringify(constraints) };
    return {
      result: undefined,
      events: [{ project: project.root, kind: "task.started", details }],
      loosen(later) {
        requireNoTask(store, root, later);
        const dropped = dropTask(store, root, later);
        insertTask(store, root, task);
        return dropped;
      },
    };
  };
}

/** `widen` gives the active task's new terms. Its counters, grants and open requests stay. */
export function widenTask({ root, project }: Workspace, widen: (task: Task) => Task): Change<void> {
  return (store, now) => {
    const active = activeTask(store, root, now);
    if (!active)
      throw new ShiinError(Code.invalidInput, "No task is active.", { remedy: "`shiin task start` starts one." });
    const task = widen(active.task);
    checkTask(task);
    const { id, description: _, ...constraints } = task;
    return {
      result: undefined,
      events: [
        {
          project: project.root,
          kind: "task.widened",
          details: { task: id, constraints: JSON.stringify(constraints) },
        },
      ],
      loosen() {
        updateTask(store, active.run, task);
        return [];
      },
    };
  };
}

/** The result is the task that was active. Its grants and open requests end with it. */
export function closeTask({ root, project }: Workspace): Change<TaskRun | undefined> {
  return (store, now) => {
    const active = activeTask(store, root, now);
    if (!active) return { result: undefined, events: [] };
    return {
      result: active,
      events: [{ project: project.root, kind: "task.ended", details: { task: active.task.id, ...active.spent } }],
      loosen: (later) => (findTask(store, root)?.run === active.run ? dropTask(store, root, later) : []),
    };
  };
}

function requireNoTask(store: Store, root: string, now: string): void {
  const active = activeTask(store, root, now);
  if (!active) return;
  throw new ShiinError(Code.invalidInput, `Task ${active.task.id} is still active in ${root}.`, {
    remedy: "See it with `shiin task show`, and end it with `shiin task end`.",
  });
}

/** An answer holds only under the task that it was asked under, so open requests go too. */
function dropTask(store: Store, root: string, now: string): ProjectEvent[] {
  const id = findTask(store, root)?.task.id;
  deleteTask(store, root);
  const requests = openHolds(store).filter((hold) => hold.root === root && hold.channel === "ticket");
  return [
    ...requests.map((hold) => endHold(store, hold, "withdrawn", now)),
    ...endGrants(store, (stored) => stored.root === root && stored.grant.task === id, "task-ended"),
  ];
}
