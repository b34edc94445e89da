// From a device's signed answer to the operator's change. The gate still decides the action again afterwards.
import type { GrantScope } from "../../proto/action.ts";
import { DEFAULT_SECONDS, MAX_GRANT_SECONDS, type ResolveResult } from "../../proto/approvals.ts";
import { digestOf, sha256 } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { ANSWER_SECONDS, type SignedAnswer } from "../../proto/remote.ts";
import { validate } from "../../proto/validate.ts";
import { similarScope } from "../approvals/similar.ts";
import { type AnswerProof, verifiedAnswer } from "../audit/answers.ts";
import { resolveRequest } from "../operator/answers.ts";
import type { Change } from "../operator/operator.ts";
import { spendNonce } from "../store/devices.ts";
import { type HoldWithExcerpt, readHeld } from "../store/holds.ts";

/** Throws unless the device signed it for this machine, within the last minutes. */
export function authenticAnswer(proof: AnswerProof, audience: string): SignedAnswer {
  const verified = verifiedAnswer(proof);
  if (!verified) throw refused("Its signature does not verify.");
  const signed = validate<SignedAnswer>("remote-answer", verified, "The answer");
  if (signed.audience !== audience) throw refused("It was signed for another machine.");
  const [issued, expires] = [Date.parse(signed.issued_at), Date.parse(signed.expires_at)];
  const [now, most] = [Date.now(), ANSWER_SECONDS * 1000];
  if (now < expires && expires - issued <= most && issued < now + most) return signed;
  throw refused("It took too long to arrive, or this device's clock and the machine's differ by over 10 minutes.");
}

/**
 * `reason` is the text whose digest a denial signed. An agent that is not waiting learns the answer only when it
 * retries, so that stands for as long as the request would have.
 */
export function resolveSigned(
  signed: SignedAnswer,
  proof: AnswerProof,
  { reason, isAwaited }: { reason: string | undefined; isAwaited: boolean },
): Change<ResolveResult> {
  return (store, now) => {
    const { approver_id, ticket, nonce, resolution } = signed;
    const held = readHeld(store, ticket);
    if (held?.ticket !== ticket || held.binding !== signed.binding) throw refused("It is not for that request.");
    if ((reason && sha256(reason)) !== signed.reason) throw refused("Its reason is not the one that was signed.");
    // An offer goes with its device, so this also refuses one that was removed.
    if (!spendNonce(store, approver_id, ticket, nonce)) throw refused("Its nonce is not the request's, or was used.");

    const scope = resolution === "allow_always" ? offeredScope(held, signed.scope) : undefined;
    const left = Math.min((Date.parse(held.expires_at) - Date.parse(now)) / 1000, MAX_GRANT_SECONDS);
    const untilRetry = isAwaited ? undefined : Math.max(left, DEFAULT_SECONDS.allow_once);
    const ttl_seconds = signed.ttl_seconds ?? untilRetry;
    const plan = resolveRequest({ ticket, resolution, scope, reason, ttl_seconds })(store, now);
    const events = plan.events.map((event) =>
      event.kind === "approval.resolved" ? { ...event, details: { ...event.details, ...proof } } : event,
    );
    return { ...plan, events };
  };
}

/** A device chooses among the scopes that the machine proposed, and cannot write its own. */
function offeredScope(held: HoldWithExcerpt, digest: string | undefined): GrantScope {
  const offered = [similarScope(held), similarScope(held, { wholeFolder: true })];
  const scope = offered.find((each) => each && digestOf(each) === digest);
  if (!scope) throw refused("Its scope is not one that was offered.");
  return scope;
}

function refused(why: string): ShiinError {
  return new ShiinError(Code.wrongCredential, why);
}
