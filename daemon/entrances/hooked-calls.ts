// MCP calls that a hook has let through. When the same host then sends that very call to the proxy, the hook's decision
// stands, so no second approval, count or record is needed. Nothing here relies on a host's settings: a call that does
// not match in every way is simply decided again.
import { digestOf } from "../../proto/canonical.ts";
import { DEFAULT_MCP_AGENT } from "../../proto/mcp.ts";
import type { GateAccess } from "../approvals/approvals.ts";
import type { Action } from "../engine/action.ts";
import type { Policy } from "../engine/policy.ts";
import { hostsOfHook, starterOf } from "../extensions/mcp/proxies.ts";
import { classifyProposal } from "../gate/classify.ts";
import type { Judged } from "../gate/decide.ts";
import type { Gate } from "../gate/gate.ts";
import type { Outcome } from "../gate/outcome.ts";
import type { NumberedProposal, Proposal } from "../gate/proposal.ts";
import { hasPromptForProxy } from "../operator/host-prompt.ts";

/** How long the person may take over the host's own prompt. */
const PROMPT_MS = 3_600_000;
const MAX_CALLS = 256;

export interface HookedCall {
  hosts: (number | undefined)[];
  agent: string;
  server: string;
  /** A digest of the operation and its effects. */
  call: string;
  /** A digest of what else the decision rested on. */
  grounds: string;
  at: number;
  /** The host was told to ask, so the call's arrival is the person's yes. */
  wasAsked: boolean;
  /** A person had to allow it. */
  isApproved: boolean;
  /** It stands only for the round that follows this request of the proxy's. */
  after?: string;
}

let calls: HookedCall[] = [];

/** The same access, which also remembers the MCP calls that it lets through. */
export function rememberingMcpCalls(access: GateAccess, gate: Gate): GateAccess {
  return {
    ...access,
    async submit(proposal, waitMs) {
      const server = serverOf(proposal);
      if (server === undefined || proposal.pid === undefined || proposal.preliminary)
        return access.submit(proposal, waitMs);
      const hosts = hostsOfHook(proposal.pid);
      const outcome = await access.submit(proposal, waitMs);
      const isForProxy = outcome.kind === "hold" && hasPromptForProxy(gate.store(), proposal);
      if (outcome.judged && !isForProxy) remember(proposal, outcome, outcome.judged, hosts, server);
      else calls = calls.filter((each) => each.server !== server || each.hosts[1] !== hosts[1]);
      return outcome;
    },
  };
}

/**
 * The hook's decision on this call of the proxy's, if it still holds. It counts once. `continues` is the
 * request that the server answered with a question.
 */
export async function takeHookedCall(
  gate: Gate,
  proposal: NumberedProposal,
  continues: string | undefined,
): Promise<HookedCall | undefined> {
  const server = serverOf(proposal);
  if (proposal.pid === undefined || !calls.some((each) => each.server === server)) return undefined;
  const host = starterOf(proposal.pid);
  if (host === undefined || !calls.some(({ hosts }) => hosts.includes(host))) return undefined;
  // A panic or a fault is the gate's to answer.
  const located = await gate.locate(proposal.start).catch(() => undefined);
  const now = located?.kind === "found" && (await classifyProposal(proposal, located.context).catch(() => undefined));
  if (!now) return undefined;
  const call = callDigest(proposal, now.action);
  const taken = calls.findLast(
    (each) =>
      each.call === call &&
      each.hosts.includes(host) &&
      each.after === continues &&
      [each.agent, DEFAULT_MCP_AGENT].includes(proposal.agent),
  );
  calls = calls.filter((each) => each !== taken);
  const holds = taken?.grounds === groundsDigest(now.action, now.policies) && Date.now() - taken.at < PROMPT_MS;
  if (holds && taken.isApproved) calls.push({ ...taken, after: proposal.id, wasAsked: false });
  return holds ? taken : undefined;
}

/** The proxy's request has ended with no further question. */
export function endHookedCall(id: string): void {
  calls = calls.filter(({ after }) => after !== id);
}

function remember(
  proposal: Proposal,
  outcome: Outcome,
  judged: Judged,
  hosts: HookedCall["hosts"],
  server: string,
): void {
  const { kind, decision } = outcome;
  const call = callDigest(proposal, judged.action);
  const wasAsked = kind === "hold" && proposal.hold === "host-prompt" && !decision.approval;
  const passes = kind === "allow" || wasAsked || (outcome.kind === "abstain" && outcome.cause === "monitor");
  // A host does not report a no, so an earlier question about this call counts for nothing now.
  const isOutdated = (each: HookedCall) =>
    each.call === call && each.hosts[1] === hosts[1] && (each.wasAsked || !passes);
  calls = calls.filter((each) => !isOutdated(each)).slice(-MAX_CALLS);
  if (!passes) return;
  const grounds = groundsDigest(judged.action, judged.policies);
  const isApproved = wasAsked || decision?.reason === "allow.grant";
  calls.push({ hosts, agent: proposal.agent, server, call, grounds, at: Date.now(), wasAsked, isApproved });
}

function serverOf({ operations: [only, ...others] }: Proposal): string | undefined {
  return others.length === 0 && (only?.op === "mcp-call" || only?.op === "mcp-read") ? only.server : undefined;
}

function callDigest({ operations }: Proposal, { effects }: Action): string {
  // A host may respell a tool's name. The effects have the server's own spelling.
  return digestOf([operations.map((each) => ({ ...each, scope: undefined, tool: undefined })), effects]);
}

function groundsDigest({ action_type, places, objections }: Action, policies: Policy[]): string {
  return digestOf([action_type, places.root, objections ?? [], policies.map(({ digest }) => digest)]);
}
