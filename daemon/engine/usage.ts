import type { Usage } from "../../proto/action.ts";
import type { Action } from "./action.ts";

export const NO_USAGE: Usage = { files_written: 0, files_deleted: 0, commands: 0 };

/** What the action would spend of a task's limits. Each simple command counts, so chaining them saves nothing. */
export function usageOf(action: Action): Usage {
  if (action.door?.isCounted) return NO_USAGE;
  const written = new Set<string>();
  let counted = 0;
  let named = 0;
  for (const { kind, action_type: type, value, swept, tree, remade } of action.effects) {
    if (kind === "path" && (type === "fs.write" || type === "fs.create")) written.add(value);
    if (type !== "fs.delete") continue;
    if (kind === "count") counted += Math.max(0, Number(value) || 0);
    else if (kind === "path" && !swept && !tree && !remade) named++;
  }
  return {
    files_written: written.size,
    files_deleted: Math.max(counted, named),
    commands: Math.max(action.commands.length, action.action_type === "shell.exec" ? 1 : 0),
  };
}
