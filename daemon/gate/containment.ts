// Whether a shell line can run inside the sandbox, and with what opened.

import { realDisk } from "../base/disk.ts";
import { hostFacts } from "../base/host-facts.ts";
import { Recent } from "../base/recent.ts";
import { linkedTargets } from "../classify/host-files.ts";
import { openingsOf } from "../confine/openings.ts";
import { escapeName, Profile, type ProfileInput, profileKeyOf } from "../confine/profile.ts";
import type { Action, Effect, Objection } from "../engine/action.ts";
import { hasExpired } from "../engine/grants.ts";
import { isLoopback } from "../engine/patterns/names.ts";
import { snapshotDigestOf } from "../engine/request.ts";
import { allLinks } from "../policy/links.ts";
import { listOf } from "../policy/load.ts";
import type { SessionState } from "../state/session.ts";
import { type Classified, type Containment, classifyProposal, guardedIn } from "./classify.ts";
import type { Context } from "./context.ts";
import type { NumberedProposal } from "./proposal.ts";

/** What a profile depends on besides the policy. */
export type Circumstances = Pick<SessionState, "task" | "grants"> & { now: string | null };

/** They need what is kept out: the repository's own folder, a token, a socket. */
const NEEDS_OUTSIDE = /^(?:git|gh|docker|docker-compose)$/;

const profiles = new Recent<Profile>(64);

/** Classifies a line for the sandbox. One that cannot run there is classified again, as on a machine without one. */
export async function classifyContained(
  proposal: NumberedProposal,
  context: Context,
  circumstances: Circumstances,
): Promise<Classified> {
  const inside = await classifyProposal(proposal, context, true);
  const { action } = inside;
  const profile = profileFor(action, context, circumstances);
  const { paths, unfit } = openingsOf(action, profile);
  const leaving = [...action.effects.filter((effect) => whyOutside(effect, action)), ...(unfit ? [unfit] : [])];
  const [first] = leaving;
  if (!first) return { ...inside, containment: { kind: "inside", profile, openings: paths } };

  const why = whyOutside(first, action) ?? "it changes a folder that cannot be opened to its other code";
  const outside = await classifyProposal(proposal, context);
  const commands = new Set(leaving.filter((effect) => effect !== unfit).map(({ command }) => command));
  const takesOtherCode = action.effects.some(
    (effect) => effect.confidence === "opaque" && !commands.has(effect.command),
  );
  const isPassage = leaving.every((effect) => NEEDS_OUTSIDE.test(action.commands[effect.command ?? -1]?.program ?? ""));
  if (takesOtherCode && !isPassage && !action.effects.some(({ kind }) => kind === "outside")) {
    outside.action.objections = [...(outside.action.objections ?? []), TAKES_CODE_OUTSIDE];
  }
  return { ...outside, containment: { kind: "outside", why } };
}

const TAKES_CODE_OUTSIDE: Objection = {
  decision: "pending",
  cause: "confine.unfit",
  detail:
    "Part of the line cannot work in the sandbox, and its other code would run outside with it. As separate commands, only that part would.",
};

/** For the person who is asked. */
export function describeContainment(containment: Containment): string {
  if (containment.kind === "inside") return "If you allow it, it runs inside the sandbox, with only this opened.";
  return `If you allow it, the whole line runs outside the sandbox: ${containment.why}.`;
}

function whyOutside(effect: Effect, { commands }: Action): string | undefined {
  const command = commands[effect.command ?? -1];
  if (effect.kind === "outside") return "the agent asked for that";
  if (!command) return undefined;
  if (NEEDS_OUTSIDE.test(command.program)) return `${command.program} needs what the sandbox keeps out`;
  if (effect.signals?.includes("privilege_escalation")) return "it asks for higher privileges";
  const isRemoteWrite = effect.signals?.includes("remote_write") && effect.kind === "command";
  if (isRemoteWrite || command.needs === "credentials") return "it needs your credentials";
  const isRemote = effect.action_type === "net.connect" && effect.host !== undefined && !isLoopback(effect.host);
  return isRemote ? "it makes a connection that cannot go through the proxy" : undefined;
}

/** Profiles remember their answers, so an equal one is used again. */
export function profileFor(
  { agent, session }: Action,
  context: Context,
  { task, grants, now }: Circumstances,
): Profile {
  const policies = listOf(context.policies);
  const bare = { root: context.workspace.root, ...context.machine };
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
