import { type PolicySnapshot, RISK_SIGNALS, type RiskSetting, type RiskSignal } from "../../../proto/policy.ts";
import type { Work } from "../../base/slices.ts";
import { type Action, type Effect, isChange, isWithin, temporaryFolderOf } from "../action.ts";
import { eachEffect } from "../findings.ts";
import { isSecret } from "../secrets.ts";
import { usageOf } from "../usage.ts";
import type { Finding } from "../verdict.ts";
import type { Ruling } from "./policy.ts";

export const DEFAULT_BULK_THRESHOLD = 20;

/** A repository, or the parts of it that hold its history. */
const HISTORY = /\/\.git(\/(objects|refs|logs|packed-refs|HEAD)(\/.*)?)?$/is;

const DETAILS: Record<RiskSignal, string> = {
  secret_path: "It touches a file known to hold secrets.",
  outside_workspace: "It changes something outside the workspace.",
  bulk_delete: "It deletes many files at once.",
  destructive_vcs: "It can destroy version-control history.",
  uncommitted_work: "It discards changes that git does not hold.",
  remote_write: "It changes something on another machine.",
  privilege_escalation: "It asks for higher privileges.",
  destructive_tool: "The tool's server says that it is destructive.",
  host_commands: "It changes a file from which a coding agent's program runs commands without asking Shiin.",
  opaque_command: "Its effects cannot be known before it runs.",
};

/** Does the action raise a signal that the policy escalates? A signal that is not configured passes. */
export function* riskStage(
  action: Action,
  risk: PolicySnapshot["risk"],
  { vouched, accepted, isNotSecret }: Ruling,
): Work<Finding[]> {
  const { places } = action;
  const deleted = usageOf(action).files_deleted;
  const { threshold = DEFAULT_BULK_THRESHOLD } = settingOf(risk?.bulk_delete);
  const bulk = deleted > threshold;
  const isScratch = (effect: Effect) => temporaryFolderOf(effect.value, places) !== undefined;

  const derived: Partial<Record<RiskSignal, (effect: Effect, index: number) => boolean>> = {
    secret_path: (effect) => effect.action_type !== "fs.list" && isSecret(effect, places),
    outside_workspace: (e) => e.kind === "path" && isChange(e) && !isWithin(e.value, places.root) && !isScratch(e),
    bulk_delete: (effect) => bulk && effect.action_type === "fs.delete",
    destructive_vcs: (e) => e.action_type === "fs.delete" && HISTORY.test(e.value) && !isScratch(e),
    opaque_command: (effect, index) => effect.confidence === "opaque" && !vouched.has(index),
  };

  const findings = RISK_SIGNALS.map((signal) => ({
    signal,
    result: settingOf(risk?.[signal]).decision,
    effects: [] as number[],
  })).filter(({ result }) => result !== "allow");
  yield* eachEffect(action, (effect, index) => {
    for (const { signal, effects } of findings) {
      const isRaised = effect.signals?.includes(signal) || derived[signal]?.(effect, index);
      if (isRaised && !(signal === "secret_path" && isNotSecret(effect))) effects.push(index);
    }
  });

  // A count has no path for a rule to match, so it goes with the files that it counts.
  const isAccepted = ({ signal, result, effects }: (typeof findings)[number]) => {
    const needed = effects.filter((index) => action.effects[index]?.kind !== "count");
    return result === "pending" && needed.length > 0 && needed.every((index) => accepted.get(index)?.includes(signal));
  };
  const isVouchable = (index: number) => action.commands[action.effects[index]?.command ?? -1]?.vouchable;
  const detailOf = (signal: RiskSignal, effects: number[]) => {
    if (signal === "bulk_delete" && bulk) return `It deletes ${deleted} files; the threshold is ${threshold}.`;
    return signal === "opaque_command" && effects.every(isVouchable)
      ? "No rule vouches for this tool."
      : DETAILS[signal];
  };
  return findings
    .filter((finding) => finding.effects.length > 0 && !isAccepted(finding))
    .map(({ signal, result, effects }) => ({
      stage: "risk",
      result,
      cause: `risk.${signal}`,
      detail: detailOf(signal, effects),
      effects,
    }));
}

export function settingOf(setting: RiskSetting = "allow"): Exclude<RiskSetting, string> {
  return typeof setting === "string" ? { decision: setting } : setting;
}
