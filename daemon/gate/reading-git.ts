// git and gh calls that the sandbox and its doors bound without a rule for the command, mostly because they only read.
import { basename } from "node:path";
import type { Operation } from "../classify/operation.ts";
import { gitNeedOf } from "../confine/doors/git/arguments.ts";
import { repositoryFrom } from "../confine/doors/git/repository.ts";
import { type Action, type Command, type Effect, isWithin } from "../engine/action.ts";
import { isOnHiddenRepository } from "./door-commands.ts";

/** These need no door, because they leave an existing `.git` alone. */
const CHANGES_FILES = /^git (?:init|clean|apply)(?: |$)/;
const APPLIES_INSIDE = /^git apply(?: |$)/;
/** With no option that the door would hold, since the line is where the person can best be asked. */
const EDITS =
  /^git (?:rebase|commit)(?: (?:-[iq]+|--(?:interactive|autosquash|autostash|root|onto|continue|amend)|[^\s…-][^\s…]*))*$/;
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

/**
 * Whether all that keeps a command from its rule is something that its door will see, or that runs inside. The door
 * then decides the real call, as it does a script's.
 */
export function isLeftToDoor(command: Command, action: Action): boolean {
  const { kind, why = "", folders, text } = command;
  if (kind !== "unknown" || folders === undefined || hasSignals(command, action)) return false;
  if (/decided at run time/.test(why)) return onlyReads(command, action) || text.startsWith("git add ");
  if (/^(?:GIT_(?:SEQUENCE_)?)?EDITOR changes what runs$/.test(why)) return EDITS.test(text);
  return (
    /its patch changes/.test(why) && APPLIES_INSIDE.test(text) && gitNeedOf(text.split(" ").slice(1)) === "nothing"
  );
}

/** A reading command changes no file that its words do not name, so any other is the shell's redirection. */
export function isRedirectionOfReading({ command: index, value, swept }: Effect, action: Action): boolean {
  const command = action.commands[index ?? -1];
  if (!command || swept || /^git (?:config|format-patch(?!.* --stdout))/.test(command.text)) return false;
  return !command.text.includes(basename(value)) && onlyReads(command, action);
}

function hasSignals(command: Command, { commands, effects }: Action): boolean {
  return effects.some((effect) => commands[effect.command ?? -1] === command && effect.signals?.length);
}

function onlyReads(command: Command, action: Action): boolean {
  const { program, text } = command;
  if (hasSignals(command, action)) return false;
  if (program === "gh") return READING_GH.test(text);
  const words = text.split(" ").slice(1);
  const isNamed = program === "git" && /^[a-z-]+$/.test(words[0] ?? "");
  return isNamed && gitNeedOf(words) === "nothing" && !CHANGES_FILES.test(text);
}
