// Whether a shell line can run inside the sandbox, and with what opened.

import { realDisk } from "../base/disk.ts";
import { hostFacts } from "../base/host-facts.ts";
import { Recent } from "../base/recent.ts";
import { linkedTargets } from "../classify/host-files.ts";
import { findDoorProgram } from "../confine/doors/stand-ins.ts";
import { openingsOf, runsUnreadCode } from "../confine/openings.ts";
import { Profile } from "../confine/profile.ts";
import { type ProfileInput, profileKeyOf } from "../confine/profile-input.ts";
import { escapeName } from "../confine/profile-patterns.ts";
import { type Action, type Command, type Effect, isChange, type Objection } from "../engine/action.ts";
import { hasExpired } from "../engine/grants.ts";
import { isLoopback } from "../engine/patterns/names.ts";
import { snapshotDigestOf } from "../engine/request.ts";
import { allLinks } from "../policy/links.ts";
import { listOf } from "../policy/load.ts";
import type { SessionState } from "../state/session.ts";
import { type Classified, type Containment, classifyProposal, guardedIn } from "./classify.ts";
import type { Context } from "./context.ts";
import { effectsAtDoors, isOnHiddenRepository, sentOutside } from "./door-commands.ts";
import { easedForSandbox, isOnScratchRepository, keepRehearsalsInside } from "./left-to-sandbox.ts";
import type { NumberedProposal } from "./proposal.ts";
import { isLeftToDoor, isRedirectionOfReading, readsOfOtherRepositories } from "./reading-git.ts";

/** What a profile depends on besides the policy. */
export type Circumstances = Pick<SessionState, "task" | "grants"> & { now: string | null };

const profiles = new Recent<Profile>(64);

/** Classifies a line for the sandbox. One that cannot run there is classified again, as on a machine without one. */
export async function classifyContained(
  proposal: NumberedProposal,
  context: Context,
  circumstances: Circumstances,
): Promise<Classified> {
  const { inside, reading } = await classifyInside(proposal, context);
  const { action } = inside;
  keepRehearsalsInside(action, context.policies.trusted);
  const profile = profileFor(action, context, circumstances);
  const ruled = await sentOutside(action, context.policies.trusted);
  const commandOf = ({ command }: Effect) => action.commands[command ?? -1];
  const leaving = action.effects.filter(
    (effect) => ![ruled, reading].some((each) => each.has(commandOf(effect) as Command)) && whyOutside(effect, action),
  );
  const commands = new Set(leaving.map(commandOf));
  const takesOtherCode = action.effects.some(
    (effect) => effect.confidence === "opaque" && !commands.has(commandOf(effect)),
  );
  const mayBeDoor = (effect: Effect) => {
    const { program = "", vouchable } = commandOf(effect) ?? {};
    const isPrivileged = effect.kind === "outside" || effect.signals?.includes("privilege_escalation");
    return vouchable && !isPrivileged && findDoorProgram(program, process.env, action.places) !== undefined;
  };
  // Beside other code, a command that cannot work inside goes out by itself.
  const doors = takesOtherCode && leaving.every(mayBeDoor) ? action.commands.filter((each) => commands.has(each)) : [];
  // What a door changes is opened to the door alone.
  const isDoors = (effect: Effect, command = commandOf(effect)) =>
    command !== undefined && (ruled.has(command) || doors.includes(command) || hasOwnDoor(command));
  // What is left to the sandbox must not be opened, or a secret would lose its mask.
  const eased = [
    ...easedForSandbox(action, profile, context.policies.trusted, (effect) => !isDoors(effect)),
    ...readsOfListed(action, profile),
  ];
  const own = eased.filter(
    (effect) => !effect.bounded && !(isDoors(effect) && isChange(effect) && !isRedirectionOfReading(effect, action)),
  );
  const { paths, unfit } = openingsOf({ ...action, effects: own }, profile);
  const first = (doors.length === 0 ? leaving[0] : undefined) ?? unfit;
  if (!first) {
    action.effects = effectsAtDoors({ ...action, effects: eased });
    for (const command of action.commands) {
      if (reading.has(command) || isOnScratchRepository(command, action.places)) delete command.needs;
      else if (isLeftToDoor(command, action)) command.deferred = true;
    }
    for (const command of doors) command.leaves = true;
    return { ...inside, containment: { kind: "inside", profile, openings: paths } };
  }

  const why = whyOutside(first, action) ?? "it changes a folder that cannot be opened to its other code";
  const outside = await classifyProposal(proposal, context);
  if (takesOtherCode && !action.effects.some(({ kind }) => kind === "outside")) {
    outside.action.objections = [...(outside.action.objections ?? []), TAKES_CODE_OUTSIDE];
  }
  return { ...outside, containment: { kind: "outside", why } };
}

/** `reading` has the git commands that only read other repositories, whose folders are then among the effects. */
async function classifyInside(proposal: NumberedProposal, context: Context) {
  const first = await classifyProposal(proposal, context, true);
  const reads = readsOfOtherRepositories(first.action);
  if (reads.length === 0) return { inside: first, reading: new Set<Command>() };
  const inside = await classifyProposal({ ...proposal, operations: [...reads, ...proposal.operations] }, context, true);
  const { commands, places } = inside.action;
  return { inside, reading: new Set(commands.filter((command) => isOnHiddenRepository(command, places))) };
}

/** A mount cannot show a tree's names without its content, which unread code on the same line could then read. */
function readsOfListed(action: Action, profile: Profile): Effect[] {
  const opensTree = ({ action_type, deep, value }: Effect) =>
    action_type === "fs.list" && deep && profile.below(value).allowed === "none";
  const listed = runsUnreadCode(action) ? action.effects.filter(opensTree) : [];
  return listed.map((effect) => ({ ...effect, action_type: "fs.read" }));
}

const TAKES_CODE_OUTSIDE: Objection = {
  decision: "pending",
  cause: "confine.unfit",
  detail:
    "Part of the line cannot work in the sandbox, and other code would run outside with it: another command, or what sudo runs or npx fetches.",
};

/** For the person who is asked. */
export function describeContainment(containment: Containment, { commands }: Action): string {
  const doors = commands.filter(({ leaves }) => leaves).map(({ program }) => program);
  if (doors.length > 0)
    return `If you allow it, ${[...new Set(doors)].join(" and ")} runs outside the sandbox, once, and the rest inside.`;
  if (containment.kind === "inside") return "If you allow it, it runs inside the sandbox, with only this opened.";
  return `If you allow it, the whole line runs outside the sandbox: ${containment.why}.`;
}

/** `git init` makes a repository that is the sandbox's own. */
function hasOwnDoor({ needs, text }: Command): boolean {
  return needs === "door" && !/^git init(?: |$)/.test(text);
}

function whyOutside(effect: Effect, { commands, places }: Action): string | undefined {
  const command = commands[effect.command ?? -1];
  if (effect.kind === "outside") return "the agent asked for that";
  if (!command) return undefined;
  if (effect.kind === "command" && isOnHiddenRepository(command, places)) return "git works on another repository";
  if (command.needs === "door" && !command.aliases?.some((typed) => /^(?:sudo|doas) /.test(typed))) return undefined;
  if (effect.signals?.includes("privilege_escalation")) return "it asks for higher privileges";
  const isRemoteWrite = effect.signals?.includes("remote_write") && effect.kind === "command";
  if (isRemoteWrite || command.needs === "credentials") return "it needs your credentials";
  const isRemote = effect.action_type === "net.connect" && effect.host !== undefined && !isLoopback(effect.host);
  return isRemote ? "it makes a connection that cannot go through the proxy" : undefined;
}

/** Profiles remember their answers, so an equal one is used again. */
export function profileFor(
  { agent, session, places: { worktrees } }: Action,
  context: Context,
  { task, grants, now }: Circumstances,
): Profile {
  const policies = listOf(context.policies);
  // A document's limits on `./` would not reach into another worktree, so there only a line's visible effects are opened.
  const opened = worktrees && !policies.some(({ documents }) => documents) ? { worktrees } : {};
  const bare = { root: context.workspace.root, ...context.machine, ...opened };
  const active = task && !hasExpired(task.expires_at, now) ? task : null;
  const { commandFiles, credentials } = hostFacts();
  const linked = linkedTargets(commandFiles, bare, context.disk ?? realDisk).map((path) => `${escapeName(path)}/**`);
  const snapshot = snapshotDigestOf(policies);
  const input: ProfileInput = {
    policies,
    places: { ...bare, guarded: guardedIn(bare, context), links: allLinks(policies, active, bare) },
    agent,
    session,
    task: active,
    grants: grants.filter((grant) => grant.policy_snapshot === snapshot && !hasExpired(grant.expires_at, now)),
    hostFiles: { commands: [...commandFiles, ...linked], credentials },
  };
  const key = profileKeyOf(input);
  return profiles.get(key) ?? profiles.set(key, new Profile(input));
}
