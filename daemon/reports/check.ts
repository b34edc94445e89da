// Decides one action under the active task, for `shiin check`. Nothing is spent or recorded.
import type { ActionRequest } from "../../proto/action.ts";
import { canonicalPath } from "../base/paths.ts";
import type { Context } from "../gate/context.ts";
import { proposalOf } from "../gate/outside.ts";
import { type Previewed, preview, type Supposed } from "../gate/preview.ts";
import type { Proposal } from "../gate/proposal.ts";
import { readSession } from "../state/session.ts";

export function checkRequest(request: ActionRequest, context: Context, mode: Proposal["mode"]): Promise<Previewed> {
  return underTask(proposalOf(request, mode), rootedAt(context, request.workspace.root), {
    assurance: request.agent.assurance,
  });
}

export function checkOperations(
  action: Pick<Proposal, "actionType" | "operations" | "agent" | "cwd" | "mode">,
  context: Context,
  confines: boolean,
): Promise<Previewed> {
  const caller = { session: "check", host: { name: "shiin-check" }, start: context.workspace.root };
  return underTask({ ...action, ...caller, hold: "none" }, context, { confines });
}

/** The same policy, for a request that names its own workspace. */
export function rootedAt(context: Context, root: string): Context {
  return { ...context, workspace: { ...context.workspace, root: canonicalPath(root) } };
}

function underTask(proposal: Proposal, context: Context, supposed: Supposed) {
  const { task, usage, now } = readSession(context.store, context.workspace.root, proposal.session);
  return preview(proposal, context, { task, usage, now, ...supposed, withUndo: true });
}
