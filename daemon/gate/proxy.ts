// A call that a hook leaves to the MCP proxy. The proxy has no prompt, so the hook still has the host ask.
import { digestOf } from "../../proto/canonical.ts";
import { withoutHostDetail } from "../extensions/mcp/proxies.ts";
import { callOf } from "../state/ledger.ts";
import { findCall, forgetCall } from "../store/holds.ts";
import type { Classified } from "./classify.ts";
import { decideAction } from "./decide.ts";
import type { Found } from "./locate.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";

/** Names a call by its content, which is all that the hook and the proxy both know of it. */
export function proxiedCallId({ operations }: Proposal): string {
  return digestOf(operations.map(withoutHostDetail));
}

/**
 * The proposal to hold at the host's prompt, if the call needs a person and the host can ask. It spends nothing, since
 * the proxy decides the call again. Undefined leaves the call to the proxy alone.
 */
export async function promptBeforeProxy(
  given: NumberedProposal,
  classified: Classified,
  { context, sessionState }: Found,
): Promise<NumberedProposal | undefined> {
  const proposal = { ...given, preliminary: true, callId: proxiedCallId(given) };
  if (proposal.hold === "host-prompt") {
    const { verdict, monitored } = await decideAction(proposal, classified, sessionState(proposal.session), context);
    if (verdict.decision === "pending" && !monitored) return proposal;
  }
  // A host does not report a no. This call reaches the proxy unasked, and must not pass for a yes to an earlier prompt.
  const call = callOf(proposal);
  const earlier = call && findCall(context.store, call);
  if (earlier) context.store.durably(() => forgetCall(context.store, earlier.ticket));
  return undefined;
}
