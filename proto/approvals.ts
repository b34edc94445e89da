// The operator's methods. Each takes `credential`: the passphrase, or what `shiind --operator` printed.
import type { AgentIdentity, ApprovalRequest, Grant, GrantScope, RequestEffect, Resolution } from "./action.ts";
import type { RuleRef, TeamRef } from "./policy.ts";

/** The longest that a grant, or a denial, can stand. */
export const MAX_GRANT_SECONDS = 24 * 60 * 60;

/** The longest reason that a denial can give the agent. */
export const MAX_REASON_LENGTH = 500;

/** How long an answer stands when the operator gives no time. */
export const DEFAULT_SECONDS: Record<Resolution, number> = { allow_once: 300, allow_always: 1800, deny: 60 };

/**
 * A hold is open until it ends in one of the other states.
 * confirmed: the host ran the action after its own prompt. withdrawn: nobody needs the answer any more.
 * revoked: the operator closed it unanswered. unasked: there was no way to ask.
 */
export type HoldState = "open" | Resolution | "confirmed" | "expired" | "withdrawn" | "revoked" | "unasked";

export interface PendingEffect extends RequestEffect {
  action_type: string;
  /** It is one of the reasons why the action is held. */
  held: boolean;
  signals: string[];
  /** Why it is opaque, or what would be lost. */
  note?: string;
  /** It was reached by walking a folder, not named. */
  swept?: true;
}

/** Where a shell line would run. `opens` names the paths and hosts that an approval adds to the sandbox. */
export type Placement = { inside: true; opens: string[] } | { inside: false; why: string };

/** An open approval request, with the normalized action. Its texts are the agent's: escape them before display. */
export interface PendingRequest {
  approval: ApprovalRequest;
  agent: AgentIdentity;
  session: string;
  workspace: string;
  task: string | null;
  action_type: string;
  /** The shell line, whole and as typed. */
  command?: string;
  cwd?: string;
  /** Absent when the call cannot be confined. */
  sandbox?: Placement;
  /** A long list is cut so that every kind of effect remains. */
  effects: PendingEffect[];
  /** How many effects were left out, by action type. */
  omitted: Record<string, number>;
  reasons: { cause: string; detail: string; rule?: RuleRef; team?: TeamRef }[];
  /** The narrowest scope that covers the action. Null when only a far wider one would. */
  similar: GrantScope | null;
  /** Where `similar` names one file: the same for all of that file's folder. */
  wider?: GrantScope;
  /** The agent is waiting for the answer. Otherwise it has the ticket, and must retry. */
  waiting: boolean;
  /** It replaces a request that was approved, because the action changed in the meantime. */
  again: boolean;
  /** The start of the text that would be written, or of a tool's arguments. A restart of the daemon loses it. */
  preview?: string;
}

export interface OperatorParams {
  credential: string;
}

export interface AttachParams extends OperatorParams {
  /** A folder of the only project to answer for. Other projects' actions then do not wait for this approver. */
  workspace?: string;
}

export interface ResolveParams extends OperatorParams {
  ticket: string;
  resolution: Resolution;
  /** How long the grant lasts, or how long a denial refuses retries. */
  ttl_seconds?: number;
  /** With `allow_always`, and only then. */
  scope?: GrantScope;
  /** With `deny`, and only then: the operator's words for the agent. */
  reason?: string;
}

export interface ResolveResult {
  approval: ApprovalRequest;
  grant: Grant | null;
  /** The grant covers the action that was held. A scope that you wrote may not. */
  covers: boolean;
  /** Why the audit log could not take the change, which stands all the same. */
  unrecorded?: string;
}

export interface ListedGrant {
  grant: Grant;
  workspace: string;
  uses: number;
}

export interface RevokeParams extends OperatorParams {
  /** A grant's id, or a ticket. */
  id: string;
}

export interface RevokeResult {
  /** What was revoked. A ticket that was already answered stands for its grant or its denial. */
  revoked: "request" | "grant" | "denial";
  id: string;
  /** Why the audit log could not take the change, which stands all the same. */
  unrecorded?: string;
}

/** The params of the `shiin.approve.update` notification, which follows `shiin.approve.attach`. */
export interface ApprovalUpdate {
  ticket: string;
  state: HoldState;
  /** When it is open: it is new to this connection, or `waiting` or `preview` has changed. */
  request?: PendingRequest;
}
