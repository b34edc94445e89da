// What an operator can do through the daemon, once authenticated.
import type { ListedGrant, PendingRequest, ResolveResult, RevokeResult } from "../../proto/approvals.ts";
import type { Approvals } from "../approvals/approvals.ts";
import type { Approver } from "../approvals/queue.ts";
import { syncClock } from "../store/clock.ts";
import { usableGrants } from "../store/grants.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { type RequestAnswer, resolveRequest, revokeById } from "./answers.ts";
import type { Authenticator } from "./authenticator.ts";
import { type Change, Operator } from "./operator.ts";

export interface OperatorSession {
  pending(): PendingRequest[];
  grants(): ListedGrant[];
  resolve(answer: RequestAnswer): Promise<ResolveResult>;
  revoke(id: string): Promise<RevokeResult>;
  /** Until the connection closes, pending actions wait for this approver: all, or those of `workspace`'s project. */
  attach(approver: Approver, workspace?: string): void;
  make<Result extends object>(change: Change<Result>): Promise<Result>;
}

/** Throws unless `credential` is the operator's. `connection` aborts when the caller hangs up. */
export async function openSession(
  { approvals, authenticator }: { approvals: Approvals; authenticator: Authenticator },
  credential: unknown,
  connection: AbortSignal,
): Promise<OperatorSession> {
  const { gate, queue } = approvals;
  await gate.store().waitUntilUnlocked();
  const actor = await authenticator.authenticate(gate.store(), credential, connection);
  await approvals.tidy();
  const make = async <Result extends object>(change: Change<Result>) => {
    const { result, unrecorded } = await new Operator(gate.recorder(), actor).make(change);
    return unrecorded ? { ...result, unrecorded: unrecorded.describe() } : result;
  };
  return {
    pending: () => queue.pending(),
    grants: () =>
      usableGrants(gate.store(), syncClock(gate.store())).map(({ grant, root, uses }) => {
        return { grant, workspace: root, uses };
      }),
    resolve: (answer) => answerThrough(approvals, answer.ticket, () => make(resolveRequest(answer))),
    revoke: (id) => make(revokeById(id)),
    attach(approver, workspace) {
      const project = workspace === undefined ? undefined : findWorkspace(gate.store(), workspace).project.root;
      queue.attach(approver, connection, { project });
    },
    make,
  };
}

/** Makes an answer, and only then lets the actions that wait for it go on. */
export async function answerThrough(
  approvals: Approvals,
  ticket: string,
  resolve: () => Promise<ResolveResult>,
): Promise<ResolveResult> {
  const result = await approvals.queue.answering(ticket, resolve);
  if (result.grant?.kind === "scoped") approvals.queue.wakeSession(result.grant.session);
  await approvals.tidy();
  return result;
}
