// git and gh calls that only read, and that the sandbox and its doors therefore bound without a rule for the command.
import type { Operation } from "../classify/operation.ts";
import { gitNeedOf } from "../confine/doors/git/arguments.ts";
import { repositoryFrom } from "../confine/doors/git/repository.ts";
import { type Action, type Command, isWithin } from "../engine/action.ts";
import { isOnHiddenRepository } from "./door-commands.ts";

/** These need no door, because they leave an existing `.git` alone. */
const CHANGES_FILES = /^git (?:init|clean|apply)(?: |$)/;
const READING_GH = /^gh (?:api|search|(?:pr|issue|run|workflow|release|repo) (?:view|list|diff|checks|status|watch)) /;

/**
 * What the line's git commands read of other repositories. With that opened, they run inside like any other tool.
 * Empty if one of them does more than read, since the line then leaves the sandbox.
 */
export function readsOfOtherRepositories(action: Action): Operation[] {
  const commands = action.commands.filter((command) => isOnHiddenRepository(command, action.places));
  if (!commands.every((command) => onlyReads(command, action))) return [];
  const paths = commands
    .flatMap((command) =>
      (command.folders ?? []).filter((each) => isOnHiddenRepository({ ...command, folders: [each] }, action.places)),
    )
    .flatMap((folder) => {
      const { top = folder, commonDir = folder } = repositoryFrom(folder) ?? {};
      return isWithin(commonDir, top) ? [top] : [top, commonDir];
    });
  return [...new Set(paths)].map((path) => ({ op: "search", path }));
}

/** Whether all that keeps a reading command from its rule is an argument, which the door will see. */
export function lacksOnlyArguments(command: Command, action: Action): boolean {
  const { kind, why = "", folders } = command;
  return kind === "unknown" && folders !== undefined && /decided at run time/.test(why) && onlyReads(command, action);
}

function onlyReads(command: Command, { commands, effects }: Action): boolean {
  const { program, text } = command;
  const own = effects.filter((effect) => commands[effect.command ?? -1] === command);
  if (own.some(({ signals }) => signals?.length)) return false;
  if (program === "gh") return READING_GH.test(text);
  const words = text.split(" ").slice(1);
  const isNamed = program === "git" && /^[a-z-]+$/.test(words[0] ?? "");
  return isNamed && gitNeedOf(words) === "nothing" && !CHANGES_FILES.test(text);
}
