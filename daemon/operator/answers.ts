// Answering a request, and taking an answer back.
import type { Grant } from "../../proto/action.ts";
import {
  DEFAULT_SECONDS,
  type HoldState,
  type ResolveParams,
  type ResolveResult,
  type RevokeResult,
} from "../../proto/approvals.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { isUnderItsTask } from "../approvals/lifecycle.ts";
import { scopeCovers } from "../approvals/similar.ts";
import { hasExpired } from "../engine/grants.ts";
import { refusalMessage } from "../gate/messages.ts";
import {
  approvalOf,
  endGrant,
  endGrants,
  endHold,
  type GrantEnding,
  grantCreated,
  HOLD_SECONDS,
  holdEnded,
  newId,
  type ProjectEvent,
  secondsAfter,
} from "../state/transitions.ts";
import { activateGrant, allGrants, deleteGrant, insertGrant } from "../store/grants.ts";
import { findHold, type Hold, type HoldWithExcerpt, openHolds, readHeld, updateHold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";
import { activeTask } from "../store/tasks.ts";
import type { Change } from "./operator.ts";

export type RequestAnswer = Omit<ResolveParams, "credential">;

const ENDINGS: Record<HoldState, string> = {
  open: "has expired",
  expired: "has expired",
  allow_once: "was already allowed",
  allow_always: "was already allowed",
  confirmed: "was already allowed",
  deny: "was already denied",
  withdrawn: "was withdrawn",
  revoked: "was revoked",
  unasked: "was never opened",
};

/** An agent that is not waiting learns a denial's reason only when it retries, so that stands as long as a ticket. */
export function defaultSecondsOf({ resolution, reason }: Pick<RequestAnswer, "resolution" | "reason">): number {
  return reason ? HOLD_SECONDS : DEFAULT_SECONDS[resolution];
}

/** An approval closes the request at once, so that it gets no second answer. Its grant is a draft until it is logged. */
export function resolveRequest(answer: RequestAnswer): Change<ResolveResult> {
  return (store, now) => {
    const { ticket, resolution, reason, ttl_seconds = defaultSecondsOf(answer) } = answer;
    const hold = requireOpenRequest(store, ticket, now);
    const until = secondsAfter(now, ttl_seconds);
    const approval = approvalOf({ ...hold, state: resolution });
    if (resolution === "deny") {
      const events = [endHold(store, { ...hold, expires_at: until, message: refusalMessage(reason) }, "deny", now)];
      return { result: { approval, grant: null, covers: false }, events };
    }
    const grant = newGrant(hold, answer, now, earliest(until, activeTask(store, hold.root, now)?.task.expires_at));
    insertGrant(store, { ...hold, grant }, "draft");
    return {
      result: { approval, grant, covers: grant.kind === "single-use" || scopeCovers(grant.scope, hold) },
      events: [endHold(store, hold, resolution, now), grantCreated({ ...hold, grant })],
      loosen() {
        activateGrant(store, grant.id);
        return [];
      },
      rollBack: () => store.durably(() => deleteGrant(store, grant.id) && updateHold(store, hold)),
    };
  };
}

/** Takes a grant's id, or a ticket: that closes an open request, and takes back the answer to any other. */
export function revokeById(id: string): Change<RevokeResult> {
  return (store, now) => {
    const stored = allGrants(store).find(({ grant }) => grant.id === id || grant.ticket === id);
    if (stored && !hasExpired(stored.grant.expires_at, now)) {
      return { result: { revoked: "grant", id: stored.grant.id }, events: [endGrant(store, stored, "operator")] };
    }
    const hold = findHold(store, id);
    if (hold?.channel !== "ticket" || !["open", "deny"].includes(hold.state) || hasExpired(hold.expires_at, now)) {
      throw new ShiinError(Code.noSuchApproval, `There is no open request or live grant ${id}.`, {
        remedy: "`shiin pending` and `shiin grants` list those that there are.",
      });
    }
    if (hold.state === "open") {
      return { result: { revoked: "request", id }, events: [endHold(store, hold, "revoked", now)] };
    }
    // A denial overrides a grant for the same action, so taking it back loosens.
    const loosen = () => {
      endHold(store, hold, "revoked", now);
      return [];
    };
    return { result: { revoked: "denial", id }, events: [holdEnded(hold, "revoked")], loosen };
  };
}

/** Ends every open request and grant. Those that were overdue end as expired. */
export function revokeAll(store: Store, now: string, cause: GrantEnding): ProjectEvent[] {
  const requests = openHolds(store).filter(({ channel }) => channel === "ticket");
  return [
    ...requests.map((hold) => endHold(store, hold, hasExpired(hold.expires_at, now) ? "expired" : "revoked", now)),
    ...endGrants(store, ({ grant }) => hasExpired(grant.expires_at, now), "expired"),
    ...endGrants(store, () => true, cause),
  ];
}

function requireOpenRequest(store: Store, ticket: string, now: string): HoldWithExcerpt {
  const hold = readHeld(store, ticket);
  const isRequest = hold?.ticket === ticket && hold.channel === "ticket";
  const isOpen = isRequest && hold.state === "open" && !hasExpired(hold.expires_at, now);
  if (isOpen && isUnderItsTask(store, hold, now)) return hold;
  const problem = isRequest ? ENDINGS[hold.state] : "does not exist";
  throw new ShiinError(Code.noSuchApproval, `Request ${ticket} ${problem}.`, {
    remedy: "`shiin pending` lists the open ones. When the agent retries, it gets a new ticket.",
  });
}

function newGrant(hold: Hold, { resolution, scope }: RequestAnswer, created_at: string, expires_at: string): Grant {
  const { ticket, session, task, policy_snapshot, binding } = hold;
  const terms = { id: newId("g"), ticket, session, task, policy_snapshot, created_at, expires_at };
  if (resolution === "allow_once") return { ...terms, kind: "single-use", binding };
  if (scope?.agent !== hold.agent || scope.workspace !== hold.root) {
    throw new ShiinError(Code.invalidInput, "The scope is not for this request's agent and workspace.", {
      remedy: `Give it "agent": ${JSON.stringify(hold.agent)} and "workspace": ${JSON.stringify(hold.root)}.`,
    });
  }
  return { ...terms, kind: "scoped", scope };
}

function earliest(time: string, other: string | undefined): string {
  return other !== undefined && hasExpired(other, time) ? new Date(other).toISOString() : time;
}
