import type { PolicySnapshot, TestVector } from "../../proto/policy.ts";
import type { Policy } from "../engine/policy.ts";
import { builtInLayer } from "../policy/snapshot.ts";
import type { Context } from "./context.ts";
import { proposalOf } from "./outside.ts";
import { type Previewed, preview } from "./preview.ts";

/** Decides a policy case, which supplies its own task, usage, mode and time. Its digest is not checked. */
export function decideCase(vector: TestVector, context: Context): Promise<Previewed> {
  const { action_request: request, task, usage, now, mode = "attended" } = vector;
  const supposed = { task, taskId: request.task ?? task?.id ?? null, usage, now, assurance: request.agent.assurance };
  const policies = { ...context.policies, restricting: context.policies.restricting.map(withoutSandbox) };
  return preview(proposalOf(request, mode), { ...context, policies, loader: undefined }, supposed);
}

/** A case is never confined, so a team that requires confinement would deny every command. */
function withoutSandbox(policy: Policy): Policy {
  const { snapshot } = policy;
  const ceiling = snapshot.ceiling && { ...snapshot.ceiling, require_confinement: undefined };
  return { ...policy, snapshot: { ...snapshot, ceiling } };
}

/** A case's own policy. Like any other, it stands on the built-in protections. */
export function withBuiltIns(snapshot: PolicySnapshot): PolicySnapshot {
  const { rules, ...builtIn } = builtInLayer();
  const given = snapshot.layers.filter(({ name }) => name === "built-in").flatMap((layer) => layer.rules);
  const added = given.filter(({ id }) => !rules.some((rule) => rule.id === id));
  const others = snapshot.layers.filter(({ name }) => name !== "built-in");
  return { ...snapshot, layers: [{ ...builtIn, rules: [...rules, ...added] }, ...others] };
}
