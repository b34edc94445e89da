// How a confined command's connections come back to the gate. Each host and port is a `net.connect` of its own,
// unless the line was already decided with it.
import { randomUUID } from "node:crypto";
import { attempt } from "../base/disk.ts";
import { type Address, authorityOf, type Permit } from "../confine/network/gatekeeper.ts";
import { isListedRegistry } from "../confine/network/listed-registries.ts";
import type { ConnectionFacts } from "../confine/terms.ts";
import type { Effect } from "../engine/action.ts";
import { addressOf, isLoopback, parseHostPattern } from "../engine/patterns/names.ts";
import { restricts } from "../engine/selectors.ts";
import { classifyProposal } from "./classify.ts";
import { decideAction, type Judged } from "./decide.ts";
import type { Gate } from "./gate.ts";
import type { Proposal } from "./proposal.ts";

export interface CommandFacts {
  /** A person allowed the line, and so each host that it names. */
  isApproved: boolean;
  runsUnreadCode: boolean;
  /** The person has refused this line that address. */
  wasRefused(address: Address): boolean;
}

/** The connections of one command. */
export class Connections {
  readonly #caller: Pick<Proposal, "agent" | "session" | "start" | "mode" | "pid" | "host" | "parent">;
  readonly #visible: Effect[];
  /** The hosts that allow rules name. */
  readonly #patterns: string[];
  /** The ports that the line may only fetch from. They have no decision of their own yet. */
  readonly #fetchOnly = new Set<string>();

  constructor(
    readonly gate: Gate,
    { agent, session, start, mode, pid, host }: Proposal,
    { action, policies }: Judged,
    readonly command: CommandFacts,
  ) {
    this.#caller = { agent, session, start, mode, pid, host, parent: action.id };
    // What a door connects to is opened to the door alone. git on a test's own repository has none.
    const isDoors = ({ command, remote, signals }: Effect) =>
      action.commands[command ?? -1]?.needs === "door" &&
      (action.commands[command ?? -1]?.program !== "git" || remote || signals?.includes("remote_write"));
    this.#visible = action.effects.filter(
      (effect) =>
        effect.host !== undefined && effect.action_type.startsWith("net.") && !effect.bounded && !isDoors(effect),
    );
    const own = policies.filter(({ snapshot }) => snapshot.within === undefined);
    const allowing = own.flatMap(({ rules }) => rules.filter((rule) => !restricts(rule)));
    this.#patterns = allowing.flatMap(({ hosts = [] }) => hosts).map((pattern) => parseHostPattern(pattern).host);
  }

  async permit(address: Address, facts: ConnectionFacts): Promise<Permit> {
    const { isApproved, runsUnreadCode, wasRefused } = this.command;
    const named = this.#visible.filter((effect) => reaches(effect, address));
    // The line was let through on the chance that the server is the workspace's own, which is only now known.
    const seen = named.some(({ ownServer }) => ownServer) ? named.filter(({ kind }) => kind === "host") : named;
    const isOnlyFetch = runsUnreadCode && isLoopback(address.host) && seen.every(isFetch);
    if (seen.length > 0 && !isOnlyFetch) {
      const isNamed = isApproved || this.#patterns.includes(address.host) || seen.some(({ registry }) => registry);
      return isNamed ? "named" : "matched";
    }
    if (seen.length > 0 && !facts.isOwnServer && !(await this.#wouldAllow(address))) {
      this.#fetchOnly.add(authorityOf(address));
      return "fetch";
    }
    const isRegistry = async () => attempt(() => isListedRegistry(this.gate.home, address)) || facts.isRegistry();
    const registry = !facts.isOwnServer && this.#patterns.includes("$registries") && (await isRegistry());
    const outcome = await this.gate.decide(this.#proposalOf(address, { registry, ownServer: facts.isOwnServer }));
    if (outcome.kind === "deny") return "denied";
    if (outcome.kind === "hold") return wasRefused(address) ? "denied" : "blocked";
    const isNamed = registry || this.#patterns.includes(address.host) || outcome.decision?.reason === "allow.grant";
    return isNamed ? "named" : "matched";
  }

  /** Records the ports to which the command tried to send, where it could only fetch. */
  async ended(blocked: Address[]): Promise<void> {
    for (const address of blocked) {
      if (this.#fetchOnly.has(authorityOf(address))) await this.gate.decide(this.#proposalOf(address));
    }
  }

  /** Nothing is recorded, since a command that only fetches is not stopped by a no. */
  async #wouldAllow(address: Address): Promise<boolean> {
    const proposal = { ...this.#proposalOf(address), id: randomUUID() };
    try {
      const located = await this.gate.locate(proposal.start);
      if (located.kind !== "found") return false;
      const { context, sessionState } = located;
      const classified = await classifyProposal(proposal, context);
      const { verdict } = await decideAction(proposal, classified, sessionState(proposal.session), context);
      return verdict.decision === "allow";
    } catch {
      return false;
    }
  }

  #proposalOf(address: Address, facts = {}): Proposal {
    return { ...this.#caller, actionType: "net.connect", operations: [connectOperation(address, facts)], hold: "none" };
  }
}

export function connectOperation({ host, port }: Address, facts: { registry?: boolean; ownServer?: boolean }) {
  return { op: "connect" as const, host: addressOf(host, port), ...facts };
}

function reaches({ host = "", port }: Effect, address: Address): boolean {
  const isSameHost = host === address.host || (isLoopback(host) && isLoopback(address.host));
  return isSameHost && (port === address.port || (port === undefined && !isLoopback(host)));
}

function isFetch({ action_type, signals }: Effect): boolean {
  return action_type === "net.fetch" && !signals?.includes("remote_write");
}
