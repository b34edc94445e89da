// Effects that a confined line shows, and that the sandbox makes harmless or decides for itself when they happen.
import { basename } from "node:path";
import type { RiskSignal } from "../../proto/policy.ts";
import { isRehearsal } from "../classify/rehearsals.ts";
import { isSecretFile, mayBeSecret } from "../classify/secrets/files.ts";
import { isTemplateName } from "../classify/secrets/names.ts";
import { belongsToWorkspace, repositoryFrom } from "../confine/doors/git/repository.ts";
import { hasUncommittedPolicy } from "../confine/doors/git/stash.ts";
import { runsUnreadCode } from "../confine/openings.ts";
import type { Profile } from "../confine/profile.ts";
import {
  type Action,
  type Command,
  checkoutOf,
  type Effect,
  isChange,
  isWithin,
  type Places,
  temporaryFolderOf,
} from "../engine/action.ts";
import { isLoopback, matchesType } from "../engine/patterns/names.ts";
import type { Policy } from "../engine/policy.ts";
import { type CompiledRule, restricts } from "../engine/selectors.ts";

/** The sandbox does not look into these, so it masks nothing there. */
const UNMASKED = /\/(?:node_modules|site-packages|\.git)\//;

/** What every confined command can read, less the folders of settings. Its `/proc` shows only its own processes. */
const SYSTEM = /^\/(?:proc|sys|opt|snap|sbin|lib\w*)(?!.*\/(?:etc|var)(?:\/|$))(?:\/|$)/;
/** These choose a repository, settings or a login, so a call means something else once a door has dropped them. */
const DOORS_VARIABLES =
  /(?<![\w${])(?:(?:GIT|GH|GITHUB)_(?!(?:SEQUENCE_)?EDITOR|PAGER|AUTHOR_|COMMITTER_)|XDG_CONFIG_|HOME\b)/;
const PROBES_PORT = /^(?:nc|ncat|netcat)$/;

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
  for (const command of action.commands.filter((each) => hasOnlyOthersVariables(each, action))) {
    command.vouchable = true;
    delete command.why;
  }
  return action.effects.flatMap((effect) => {
    const command = action.commands[effect.command ?? -1];
    if (command && effect.kind === "command" && isOnNewRepository(command, action.places))
      return without(effect, "destructive_vcs", "uncommitted_work");
    if (command && isSparedByStash(effect, command, action.places)) return [];
    if (!command || command.needs || !staysInside(effect)) return effect;
    if (killsByName(effect, command, action)) return [];
    if (isBounded(effect, command, action, profile, policy)) return { ...effect, bounded: true };
    // The sandbox has a network of its own, and its servers appear only on the person's loopback.
    if (effect.action_type === "x-shiin.listen") return [];
    const isHarmless = isGivenSecret(effect, command) || keepsEnvFile(effect, command, action);
    if ((isHarmless && isMasked(effect.value, profile)) || asksRegistry(effect, command)) return [];
    if (!sendsToThisMachine(effect) || policy.selectors.byHost(effect).some(acceptsSending)) return effect;
    return { ...without(effect, "remote_write"), ownServer: true };
  });
}

/**
 * As in `export PATH=…; cargo test && git commit`. A door drops such variables and decides the call again, and
 * whatever else they make of it runs inside.
 */
function hasOnlyOthersVariables({ program, kind, why = "", folders }: Command, { line = "", places }: Action): boolean {
  const isOthers = /^it runs with \w+ set$/.test(why) && !DOORS_VARIABLES.test(`${line} ${why}`);
  const isAtHome = folders?.every((folder) => checkoutOf(folder, places)) === true;
  return /^(?:git|gh)$/.test(program) && kind === "tool" && isOthers && isAtHome;
}

function without(effect: Effect, ...dropped: RiskSignal[]): Effect {
  return effect.signals ? { ...effect, signals: effect.signals.filter((signal) => !dropped.includes(signal)) } : effect;
}

/** Takes from a tool's help or dry run what would send it outside. Inside it has no credentials, whatever it does. */
export function keepRehearsalsInside(action: Action, policy: Policy): void {
  if (policy.snapshot.confine?.opaque !== "allow") return;
  action.effects = action.effects.map((effect) => {
    const command = action.commands[effect.command ?? -1];
    if (!command || command.needs === "door" || !isRehearsal(command)) return effect;
    if (command.needs === "credentials") delete command.needs;
    if (effect.kind === "migration") return { ...effect, bounded: true };
    return effect.kind === "command" ? without(effect, "remote_write") : effect;
  });
}

/** git's door leaves the policy out of such a stash, or else denies it. */
function isSparedByStash({ action_type, value }: Effect, { text }: Command, { root }: Places): boolean {
  const isPolicy = action_type === "fs.delete" && isWithin(value, `${root}/.shiin`);
  return isPolicy && /^git stash (?:push |-)(?!.*(?:\.shiin| -- ))/.test(text) && hasUncommittedPolicy(root);
}

/** The sandbox has its own processes, and the daemon is not among them. */
function killsByName({ kind }: Effect, { program }: Command, { line = "" }: Action): boolean {
  return (
    kind === "control" && /^(?:kill|pkill|killall)$/.test(program) && /\bnode\b/.test(line) && !/shiin/i.test(line)
  );
}

/** Whether it can do without a rule because nothing need be opened for it. */
function isBounded(effect: Effect, command: Command, action: Action, profile: Profile, policy: Policy): boolean {
  const { kind, value, action_type: type, host, confidence, signals } = effect;
  if (confidence === "opaque" || signals?.length) return false;
  if (kind === "path")
    return !isChange(effect) && !effect.operand && isOfSystem(effect) && profile.of(value).ceiling !== "none";
  const beside = action.effects.filter((other) => other.command === effect.command);
  if (kind === "sql") {
    const isScratch = ({ kind, value }: Effect) => kind !== "path" || temporaryFolderOf(value, action.places);
    return (
      type === "db.query" || (command.program === "sqlite3" && command.kind === "plain" && beside.every(isScratch))
    );
  }
  // The project's tests rebuild that database anyway.
  if (kind === "test-migration") return true;
  // Where all of a line is read, a host that it may fetch from is opened whole.
  if (host === undefined || !runsUnreadCode(action)) return false;
  // A rule about the host decides beforehand, and opens it.
  const { matching } = policy.selectors.byCommand(command);
  const applies = (rule: CompiledRule) =>
    restricts(rule) ||
    ((!rule.commands || matching.includes(rule)) &&
      (rule.action_types ?? ["*"]).some((each) => matchesType(each, type)));
  if (policy.selectors.byHost(effect).some(applies)) return false;
  // A port that is probed may be the workspace's own, and a word that is a URL may be mere text to the tool.
  return isLoopback(host) ? PROBES_PORT.test(command.program) : confidence === "inferred" && !effect.remote;
}

function isOfSystem({ value, action_type, deep }: Effect): boolean {
  return SYSTEM.test(value) || (value === "/" && action_type === "fs.list" && !deep);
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

/** One that the line itself makes. Should it turn out to be a worktree, the door decides the call again. */
function isOnNewRepository(command: Command, places: Places): boolean {
  return isOnScratchRepository(command, places) && !command.folders?.some((folder) => repositoryFrom(folder));
}
