// A host sends a call to its MCP server only after a yes at its own prompt, so the call's arrival is that answer.
import { transact } from "../approvals/lifecycle.ts";
import type { Recorder } from "../audit/recorder.ts";
import type { Finding } from "../engine/verdict.ts";
import type { Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { proxiedCallId } from "../gate/proxy.ts";
import { callOf } from "../state/ledger.ts";
import { holdEnded, secondsAfter } from "../state/transitions.ts";
import { findCall, forgetCall, type HoldWithExcerpt, readHeld, updateHold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { resolveRequest } from "./answers.ts";
import { Operator } from "./operator.ts";

/** How long the person may take over the host's prompt. */
const PROMPT_SECONDS = 3600;

/** Whether a hook has had the host ask about this call, and left the decision itself to the proxy. */
export function hasPromptForProxy(store: Store, proposal: Proposal): boolean {
  const call = callOf({ ...proposal, callId: proxiedCallId(proposal) });
  return Boolean(call && findCall(store, call));
}

/** The prompt that the hook opened for this very call, if there is one. It counts once. */
export async function takePrompt(recorder: Recorder, proposal: Proposal): Promise<HoldWithExcerpt | undefined> {
  const call = callOf({ ...proposal, callId: proxiedCallId(proposal) });
  if (!call || !findCall(recorder.store, call)) return undefined;
  let taken: HoldWithExcerpt | undefined;
  await transact(recorder, (store, now) => {
    const hold = findCall(store, call);
    if (!hold) return [];
    forgetCall(store, hold.ticket);
    if (!["open", "expired"].includes(hold.state) || secondsAfter(hold.created_at, PROMPT_SECONDS) < now) return [];
    taken = readHeld(store, hold.ticket);
    // Not `endHold`: a posture hears of this answer when the proxy's request is resolved.
    updateHold(store, { ...hold, state: "confirmed", ended_at: now });
    return [holdEnded(hold, "confirmed")];
  });
  return taken;
}

/** Allows the proxy's request once, unless it is held for a reason that the prompt did not give. */
export async function answerFromPrompt(recorder: Recorder, prompt: HoldWithExcerpt, held: Outcome): Promise<void> {
  const ticket = held.decision?.approval?.ticket;
  const wasGiven = ({ result, cause }: Finding) =>
    result === "allow" || prompt.findings.some((each) => each.cause === cause);
  if (ticket === undefined || !held.judged?.verdict.findings.every(wasGiven)) return;
  await new Operator(recorder, `host-prompt:${prompt.agent}`).make(
    resolveRequest({ ticket, resolution: "allow_once" }),
  );
}
