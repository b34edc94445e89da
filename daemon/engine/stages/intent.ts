import type { Task, Usage } from "../../../proto/action.ts";
import type { Work } from "../../base/slices.ts";
import { type Action, type Effect, isChange, temporaryFolderOf } from "../action.ts";
import { effectsWhere } from "../findings.ts";
import { matchesHost, restrictsType } from "../patterns/names.ts";
import { anyPath } from "../patterns/paths.ts";
import { usageOf } from "../usage.ts";
import type { Finding } from "../verdict.ts";

const LIMIT_NAMES = { files_written: "writes", files_deleted: "deletes", commands: "commands" };

/** Does the action fit the active task? */
export function* intentStage(action: Action, task: Task, used: Usage): Work<Finding[]> {
  const findings: Finding[] = [];
  function* check(result: "deny" | "pending", cause: string, detail: string, test: (effect: Effect) => boolean) {
    const effects = yield* effectsWhere(action, (effect) => !effect.operand && test(effect));
    if (effects.length > 0) findings.push({ stage: "intent", result, cause, detail, effects });
  }

  const scope = task.scope?.paths;
  if (scope?.length) {
    const inScope = anyPath(scope);
    const detail = `Task ${task.id} may change only ${scope.join(", ")}.`;
    // The sandbox shares the temporary folder whatever the scope, and bounds what cannot be read.
    const isBounded = ({ value, confidence }: Effect) =>
      confidence === "opaque" || temporaryFolderOf(value, action.places) !== undefined;
    const outside = (effect: Effect) =>
      effect.purpose !== "scratch" &&
      !(action.confined && isBounded(effect)) &&
      (effect.kind !== "path" || !inScope(effect.value, action.places));
    yield* check("deny", "intent.scope", detail, (e) => isChange(e) && e.kind !== "count" && outside(e));
  }
  const forbidden = task.forbid?.action_types;
  if (forbidden?.length) {
    const detail = `Task ${task.id} forbids ${forbidden.join(", ")}.`;
    yield* check("deny", "intent.forbid", detail, (effect) => restrictsType(forbidden, effect, action));
  }
  const hosts = task.allow?.hosts;
  if (hosts?.length) {
    const detail = `Task ${task.id} may contact only ${hosts.join(", ")}.`;
    yield* check("deny", "intent.hosts", detail, (e) => e.action_type.startsWith("net.") && !matchesHost(hosts, e));
  }
  if (task.limits) findings.push(...overLimits(task, used, usageOf(action)));
  const held = task.require_pending_for;
  if (held?.length) {
    const detail = `Task ${task.id} needs a person for ${held.join(", ")}.`;
    yield* check("pending", "intent.ask", detail, (effect) => restrictsType(held, effect, action));
  }
  return findings;
}

function overLimits(task: Task, used: Usage, wanted: Usage): Finding[] {
  return (Object.keys(LIMIT_NAMES) as (keyof Usage)[]).flatMap((counter): Finding[] => {
    const limit = task.limits?.[counter];
    if (limit === undefined || wanted[counter] === 0 || used[counter] + wanted[counter] <= limit) return [];
    const detail = `Task ${task.id} has used ${used[counter]} of ${limit} ${LIMIT_NAMES[counter]}, and this needs ${wanted[counter]} more.`;
    return [{ stage: "intent", result: "deny", cause: "intent.limit", detail, effects: [] }];
  });
}
