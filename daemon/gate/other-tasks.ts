// A task binds what is done in its workspace, wherever the agent was started.
import { inSlices, type Work } from "../base/slices.ts";
import { type Action, type Effect, isWithin, type Objection } from "../engine/action.ts";
import { intentStage } from "../engine/stages/intent.ts";
import { NO_USAGE } from "../engine/usage.ts";
import { partWithin } from "../engine/within.ts";
import { syncClock } from "../store/clock.ts";
import { activeTask } from "../store/tasks.ts";
import type { Context } from "./context.ts";
import type { OtherProject } from "./projects.ts";

/** What the tasks of the other projects and worktrees that the action reaches into have against it. */
export async function otherTasksObjections(action: Action, others: OtherProject[], context: Context) {
  const roots = [...new Set([...others.map(({ workspace }) => workspace.root), ...(action.places.worktrees ?? [])])];
  return roots.length > 0 && context.loader ? inSlices(objectionsIn(roots, action, context)) : [];
}

function* objectionsIn(roots: string[], action: Action, { store }: Context): Work<Objection[]> {
  const now = syncClock(store);
  const objections: Objection[] = [];
  for (const root of roots) {
    const task = activeTask(store, root, now)?.task;
    const inside = task && (yield* partWithin(root, action));
    if (!task || !inside) continue;
    // A worktree that lies inside another has a task of its own.
    const nested = [action.places.root, ...roots].filter((other) => other !== root && isWithin(other, root));
    const isHere = ({ kind, value }: Effect) => kind !== "path" || !nested.some((other) => isWithin(value, other));
    // The agent's sandbox was not made from this task, and only the workspace's own agents spend its limits.
    const part = { ...inside.part, confined: undefined, effects: inside.part.effects.filter(isHere) };
    for (const { result, detail } of yield* intentStage(part, { ...task, limits: undefined }, NO_USAGE)) {
      const decision = result === "pending" ? "pending" : "deny";
      objections.push({ decision, cause: "intent.elsewhere", detail: `In ${root}: ${detail}` });
    }
  }
  return objections;
}
