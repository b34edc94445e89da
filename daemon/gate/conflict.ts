// While git has left conflict markers in a policy file, only the commands that show or undo the conflict are decided.
import { type Action, type Command, isChange } from "../engine/action.ts";
import type { Classified } from "./classify.ts";
import type { Context } from "./context.ts";

const SHOWS = /^git (?:status|diff|log)(?: |$)/;
const UNDOES = /^git (?:(?:merge|rebase|cherry-pick|revert|am) --abort|reset --merge)$/;

/** Throws if the agent's project, or another that the action reaches into, has a conflict that the action must wait for. */
export function requireNoConflict({ action, others }: Classified, context: Context): void {
  const conflict = [context, ...others].find(({ policies }) => policies.conflict)?.policies.conflict;
  if (conflict && !isWayOut(action)) throw conflict;
}

/** Commands such as `cd`, `echo` and a piped `head` may stand beside them, as long as they touch no file. */
function isWayOut({ commands, effects }: Action): boolean {
  const isGit = ({ text }: Command) => SHOWS.test(text) || UNDOES.test(text);
  if (!commands.some(isGit) || !commands.every((each) => isGit(each) || each.kind === "plain")) return false;
  return effects.every((effect) => {
    const command = commands[effect.command ?? -1];
    if (!command || command.kind === "unknown") return false;
    if (effect.kind === "command" || effect.action_type === "fs.list") return true;
    return isGit(command) && !isChange(effect);
  });
}
