// A folder where no trusted policy can allow anything. A user-level hook abstains there unless something objects,
// and every other caller is denied.
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import { noticeOf } from "./explanation.ts";
import { decisionOf, MESSAGES } from "./messages.ts";
import type { Outcome } from "./outcome.ts";
import type { Proposal } from "./proposal.ts";

export function noPolicy(root: string): ShiinError {
  return new ShiinError(Code.noPolicy, `No trusted policy governs ${root}.`, {
    remedy: "Run `shiin init` there to write one, or `shiin trust` if it has one.",
  });
}

/** Why this caller cannot be served here, if it cannot. */
export function ungovernedFault({ ambient }: Proposal, { policies, workspace, disk }: Context): ShiinError | undefined {
  const { root } = workspace;
  if (policies.governs) return undefined;
  if (disk?.kind(root)) return ambient ? undefined : noPolicy(root);
  // The folder is gone. It may have belonged to a governed project, as a worktree does, so even a hook is denied.
  return new ShiinError(Code.noPolicy, `${root} no longer exists, so Shiin cannot tell which policy governs it.`, {
    remedy: "Start the agent again in a folder that exists.",
  });
}

/**
 * The outcome, if it needs neither a commit nor a record. Such a folder's log gets only what a policy file refused or
 * held, and what a grant, task or posture bears on.
 */
export function unrecordedOutcome(
  { verdict, action, situation, policies }: Judged,
  context: Context,
): Outcome | undefined {
  if (context.policies.governs) return undefined;
  if (verdict.reason === "allow.policy" && !situation.task && !verdict.postures)
    return { kind: "abstain", cause: "ungoverned" };
  const hasOnlyBuiltIns = policies.every(({ snapshot }) => snapshot.layers.every(({ name }) => name === "built-in"));
  // `setup` and `doctor` test a hook in Shiin's own folder, which must not become a project with a log.
  const isHookTest = context.workspace.root === action.places.state;
  if (!(hasOnlyBuiltIns || isHookTest) || verdict.reason !== "deny.builtin") return undefined;
  return {
    kind: "deny",
    decision: decisionOf(action.id, verdict.reason, MESSAGES.denied),
    notice: noticeOf(verdict, action),
  };
}
