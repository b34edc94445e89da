// What the engine leaves to the sandbox, when an action is to run in one.
import type { PolicySnapshot } from "../../proto/policy.ts";
import type { Action, Effect } from "./action.ts";
import type { Ruling } from "./stages/policy.ts";
import type { Finding } from "./verdict.ts";

export const LEFT_TO_SANDBOX = "confine.opaque";

/** What such an effect does, it does through files, connections and processes, all of which the sandbox bounds. */
const BOUNDED_KINDS = ["command", "path", "url", "host"];

/**
 * The ruling, less the need for a rule where the sandbox makes one unnecessary: for what cannot be read, if the policy
 * says so, and for a connection to the workspace's own server. Restrictions and signals still apply to both.
 */
export function leaveToSandbox(ruling: Ruling, action: Action, { confine }: PolicySnapshot): Ruling {
  if (!action.confined) return ruling;
  const where = (test: (effect: Effect, index: number) => boolean) =>
    action.effects.flatMap((effect, index) => (test(effect, index) ? index : []));
  const needsNoRule = ({ command }: Effect) => {
    const { needs, deferred } = action.commands[command ?? -1] ?? {};
    return action.door?.isBounded || (confine?.opaque === "allow" && (!needs || deferred === true));
  };
  const isBounded = ({ confidence, kind }: Effect) => confidence === "opaque" && BOUNDED_KINDS.includes(kind);
  const unread = where(
    (effect, index) => (effect.bounded || isBounded(effect)) && needsNoRule(effect) && !ruling.vouched.has(index),
  );
  const ownServers = where(({ ownServer }) => ownServer === true);
  const excused = new Set([...unread, ...ownServers]);
  if (excused.size === 0) return ruling;

  const findings = ruling.findings.flatMap((finding) => {
    if (finding.result !== "uncovered") return finding;
    const effects = finding.effects.filter((index) => !excused.has(index));
    return effects.length > 0 ? { ...finding, effects } : [];
  });
  const allowances: Finding[] = [
    {
      stage: "policy",
      result: "allow",
      cause: LEFT_TO_SANDBOX,
      detail: "What cannot be read runs inside the sandbox.",
      effects: unread,
    },
    {
      stage: "policy",
      result: "allow",
      cause: "confine.own_server",
      detail: "The server runs from this workspace.",
      effects: ownServers,
    },
  ];
  return {
    ...ruling,
    findings: [...findings, ...allowances.filter(({ effects }) => effects.length > 0)],
    vouched: new Set([...ruling.vouched, ...unread]),
  };
}
