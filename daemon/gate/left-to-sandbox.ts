// Effects that a confined line shows, and that the sandbox makes harmless or decides for itself when they happen.
import { basename } from "node:path";
import { isSecretFile, mayBeSecret } from "../classify/secrets/files.ts";
import { isTemplateName } from "../classify/secrets/names.ts";
import { belongsToWorkspace, repositoryFrom } from "../confine/doors/git/repository.ts";
import type { Profile } from "../confine/profile.ts";
import { type Action, type Command, type Effect, isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { isLoopback } from "../engine/patterns/names.ts";
import type { Policy } from "../engine/policy.ts";

/** The sandbox does not look into these, so it masks nothing there. */
const UNMASKED = /\/(?:node_modules|site-packages|\.git)\//;

/**
 * The effects that are still to be decided before the line runs. `staysInside` is false for an effect of a command that
 * goes through a door. Unread code could do each of these things anyway, so nothing is eased unless the policy allows that.
 */
export function easedForSandbox(
  action: Action,
  profile: Profile,
  policy: Policy,
  staysInside: (effect: Effect) => boolean,
): Effect[] {
  if (policy.snapshot.confine?.opaque !== "allow") return action.effects;
  return action.effects.flatMap((effect) => {
    const command = action.commands[effect.command ?? -1];
    if (!command || command.needs || !staysInside(effect)) return effect;
    // The sandbox has a network of its own, and its servers appear only on the person's loopback.
    if (effect.action_type === "x-shiin.listen") return [];
    const isHarmless = isGivenSecret(effect, command) || keepsEnvFile(effect, command, action);
    if ((isHarmless && isMasked(effect.value, profile)) || asksRegistry(effect, command)) return [];
    if (!sendsToThisMachine(effect) || policy.selectors.byHost(effect).some(acceptsSending)) return effect;
    return { ...effect, ownServer: true, signals: effect.signals?.filter((signal) => signal !== "remote_write") };
  });
}

/** A secret that a tool is given, as in `node --env-file=.env`. */
function isGivenSecret({ operand, action_type, value }: Effect, { kind, text, aliases = [] }: Command): boolean {
  if (action_type !== "fs.read") return false;
  const isNamed = () => [text, ...aliases].some((each) => each.includes(basename(value)));
  // Inline code makes a command unknown, as a run-time operand does a plain one.
  return operand === true || ((kind === "tool" || (kind === "unknown" && / --env-file/.test(text))) && isNamed());
}

/** As in `cp -n .env.example .env` and `[ -f .env ] || cp .env.example .env`, where there is a `.env` already. */
function keepsEnvFile({ action_type, value }: Effect, { text }: Command, { commands }: Action): boolean {
  const [, option, source = "", target = ""] = /^cp (?:(-n|--no-clobber) )?([^\s-]\S*) (\S+)$/.exec(text) ?? [];
  if (action_type !== "fs.write" || !isTemplateName(basename(source)) || basename(target) !== basename(value))
    return false;
  const isTest = (each: Command) => /^(?:\[\[?|test) (?:! )?-[ef] (\S+)/.exec(each.text)?.[1] === target;
  return option !== undefined || commands.some(isTest);
}

function isMasked(path: string, profile: Profile): boolean {
  const { places } = profile;
  if (!isWithin(path, places.root) || UNMASKED.test(path)) return false;
  const isSecret = mayBeSecret(path, places) && isSecretFile(path, places);
  return isSecret && profile.of(path, { isSecret }).approvable === "none";
}

/** Go asks its registry for a module, and not the host in the module's name. */
function asksRegistry({ action_type, signals }: Effect, { text }: Command): boolean {
  return action_type === "net.fetch" && !signals && /^go (?:list|doc|mod) /.test(text);
}

/** The server may not be running yet. Whose it is gets decided when the command connects. */
function sendsToThisMachine({ kind, host, port, signals }: Effect): boolean {
  return kind === "url" && port !== undefined && isLoopback(host ?? "") && signals?.includes("remote_write") === true;
}

function acceptsSending({ accepts }: { accepts?: string[] }): boolean {
  return accepts?.includes("remote_write") === true;
}

/** git on a repository in the temporary folder that is not the workspace's. It runs inside, like any other tool. */
export function isOnScratchRepository({ program, folders = [] }: Command, places: Places): boolean {
  const isScratch = (folder: string) => {
    const repository = repositoryFrom(folder);
    const paths = repository ? [folder, repository.commonDir] : [folder];
    return (
      paths.every((path) => temporaryFolderOf(path, places)) && !(repository && belongsToWorkspace(repository, places))
    );
  };
  return program === "git" && folders.length > 0 && folders.every(isScratch);
}
