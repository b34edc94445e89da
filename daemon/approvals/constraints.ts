// A task's constraints and a grant's scope are patterns like a policy's, and a mistake in them is caught the same way.
import type { GrantScope, Task } from "../../proto/action.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { RISK_SIGNALS } from "../../proto/policy.ts";
import { didYouMean } from "../base/suggest.ts";
import { checkActionType, checkBranch, checkCommand, checkHost, checkResource } from "../policy/lint.ts";

type Check = (pattern: string) => { message: string; fix?: string | undefined } | undefined;

export function checkTask(task: Task): void {
  checkAll("--scope", task.scope?.paths, checkResource);
  checkAll("--forbid", task.forbid?.action_types, checkActionType);
  checkAll("--allow-host", task.allow?.hosts, checkHost);
  checkAll("--ask-for", task.require_pending_for, checkActionType);
}

export function checkScope({ action_types, resource, commands, hosts, branches, signals }: GrantScope): void {
  checkAll("action_types", action_types, checkExactType);
  checkAll("resource", resource === "*" ? [] : [resource], checkResource);
  checkAll("commands", commands, checkCommand);
  checkAll("hosts", hosts, checkHost);
  checkAll("branches", branches, checkBranch);
  checkAll("signals", signals, checkSignal);
}

const checkExactType: Check = (type) =>
  type.includes("*") ? { message: `A grant names exact action types, not \`${type}\`.` } : checkActionType(type);

const checkSignal: Check = (signal) =>
  RISK_SIGNALS.some((known) => known === signal)
    ? undefined
    : { message: `\`${signal}\` is not a risk signal.`, fix: didYouMean(signal, RISK_SIGNALS) };

function checkAll(field: string, patterns: string[] | undefined, check: Check): void {
  for (const pattern of patterns ?? []) {
    const problem = pattern.trim() === "" ? { message: "It is empty." } : check(pattern);
    if (problem) throw new ShiinError(Code.invalidInput, `${field}: ${problem.message}`, { remedy: problem.fix });
  }
}
