// Each workspace's task, and what it has spent.
import { randomUUID } from "node:crypto";
import type { Task, Usage } from "../../proto/action.ts";
import { hasExpired } from "../engine/grants.ts";
import type { Store } from "./store.ts";

export interface TaskRun {
  /** Tells two runs apart when the operator gave them the same id. */
  run: string;
  task: Task;
  spent: Usage;
}

/** The workspace's task, even if it has expired. */
export function findTask(store: Store, root: string): TaskRun | undefined {
  const row = store.get<{ run: string; declaration: string } & Usage>(
    "SELECT run, declaration, files_written, files_deleted, commands FROM tasks WHERE root = ?",
    root,
  );
  if (!row) return undefined;
  const { run, declaration, ...spent } = row;
  return { run, task: JSON.parse(declaration), spent };
}

export function activeTask(store: Store, root: string, now: string): TaskRun | undefined {
  const found = findTask(store, root);
  return found && !hasExpired(found.task.expires_at, now) ? found : undefined;
}

export function insertTask(store: Store, root: string, task: Task): void {
  store.run("INSERT INTO tasks (root, run, declaration) VALUES (?, ?, ?)", root, randomUUID(), JSON.stringify(task));
}

/** Changes a run's terms, and keeps its counters. */
export function updateTask(store: Store, run: string, task: Task): void {
  store.run("UPDATE tasks SET declaration = ? WHERE run = ?", JSON.stringify(task), run);
}

export function deleteTask(store: Store, root: string): void {
  store.run("DELETE FROM tasks WHERE root = ?", root);
}

/** Adds to a run's counters, or with -1 gives back. A run that has ended is left alone. */
export function addUsage(store: Store, run: string, usage: Usage, sign: 1 | -1 = 1): void {
  store.run(
    `UPDATE tasks SET files_written = files_written + ?, files_deleted = files_deleted + ?, commands = commands + ?
     WHERE run = ?`,
    ...[usage.files_written, usage.files_deleted, usage.commands].map((count) => sign * count),
    run,
  );
}
