// The gate's side of confinement: what an allowed line is admitted on, and how its connections come back to be decided.
import { relative } from "node:path";
import type { Project } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { Confinement } from "../confine/confinement.ts";
import type { Address, Permit } from "../confine/network/gatekeeper.ts";
import { operandsOf, runsUnreadCode } from "../confine/openings.ts";
import type { ConnectionFacts, LaunchTerms, SetAside } from "../confine/terms.ts";
import type { Action, Effect } from "../engine/action.ts";
import { addressOf, isLoopback, parseHostPattern } from "../engine/patterns/names.ts";
import { restricts } from "../engine/selectors.ts";
import { listOf } from "../policy/load.ts";
import type { SessionState } from "../state/session.ts";
import { readSession } from "../state/session.ts";
import { findWorkspace } from "../workspace/workspace.ts";
import { BlockedAddresses } from "./blocked.ts";
import { type Classified, classifyProposal } from "./classify.ts";
import { classifyContained, describeContainment } from "./containment.ts";
import type { Context } from "./context.ts";
import type { Judged } from "./decide.ts";
import type { Gate } from "./gate.ts";
import type { Outcome } from "./outcome.ts";
import { machineOf } from "./places.ts";
import type { Obligation } from "./prepare.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";

const CHANGED =
  "The policy, the task or Shiin's state changed since this command was decided, so nothing ran. Run it again.";

export class Sandbox {
  readonly confinement: Confinement;
  readonly #blocked: BlockedAddresses;
  /** By workspace, what the person has yet to be told. */
  readonly #notices = new Map<string, string[]>();

  constructor(
    readonly gate: Gate,
    readonly onFailure: (thrown: unknown) => void,
  ) {
    const { home, env } = gate;
    const report = (root: string, project: Project, files: SetAside[]) => this.#report(root, project, files);
    this.confinement = new Confinement({ home, env, machine: machineOf(env), report, onFailure });
    this.#blocked = new BlockedAddresses((token) => this.confinement.isUnspent(token));
  }

  /** The classify step, for the sandbox wherever the action can run in it. */
  async classify(
    proposal: NumberedProposal,
    context: Context,
    stateOf: (session: string) => SessionState,
  ): Promise<Classified> {
    if (proposal.parent === undefined) await this.confinement.settle(context.workspace.root);
    const session = proposal.launch && context.policies.governs ? stateOf(proposal.session) : undefined;
    if (!session || session.isMonitored || (await this.confinement.obstacle()))
      return classifyProposal(proposal, context);
    const wanted = this.#blocked.toAskFor(proposal).map((address) => connectOperation(address));
    return classifyContained({ ...proposal, operations: [...proposal.operations, ...wanted] }, context, session);
  }

  readonly obligationsOf = (judged: Judged, context: Context, proposal: Proposal): Obligation[] => {
    if (judged.containment?.kind === "inside") {
      const obligation: Obligation = {
        meet: async () => {
          obligation.admission = this.confinement.admit(this.#termsOf(judged, context, proposal));
          this.#blocked.admitted(proposal, obligation.admission.token);
        },
      };
      return [obligation];
    }
    const changed = changedPathsOf(judged.action);
    const expect = (isCertain: boolean) => this.confinement.expect(context.workspace.root, changed, isCertain);
    if (changed.length === 0) return [];
    // A change that the host's own prompt is asking about may yet be refused.
    return [
      judged.verdict.decision === "allow"
        ? { meet: () => expect(true) }
        : { meet: () => expect(false), after: () => expect(true) },
    ];
  };

  /** Adds what the person has yet to be told, and for a held line, where it would run. */
  withNotices(outcome: Outcome, { parent }: Proposal, root: string): Outcome {
    const containment = outcome.kind === "hold" ? outcome.judged.containment : undefined;
    const news = parent === undefined ? this.#notices.get(root) : undefined;
    if (!containment && !news) return outcome;
    if (news) this.#notices.delete(root);
    const lines = [outcome.notice, containment && describeContainment(containment), ...(news ?? [])];
    return { ...outcome, notice: lines.filter(Boolean).join("\n") };
  }

  #termsOf(judged: Judged, context: Context, proposal: Proposal): LaunchTerms {
    const { action, verdict, containment, situation, snapshot } = judged;
    if (containment?.kind !== "inside" || !proposal.launch) throw new Error("The action is not to run inside.");
    const isApproved = verdict.reason === "allow.grant" || verdict.decision === "pending";
    const isUnread = runsUnreadCode(action);
    const visible = action.effects.filter(
      ({ host, action_type }) => host !== undefined && action_type.startsWith("net."),
    );
    const { workspace, policies } = context;
    const digests = listOf(policies)
      .map(({ digest }) => digest)
      .join();
    const allowing = listOf(policies).flatMap(({ rules }) => rules.filter((rule) => !restricts(rule)));
    const patterns = allowing.flatMap(({ hosts = [] }) => hosts).map((pattern) => parseHostPattern(pattern).host);
    const { agent, session, start, mode, pid, host } = proposal;
    const caller = { agent, session, start, mode, pid, host, parent: action.id };
    const taskId = situation.task?.id;
    const retry = this.#blocked.keyOf(proposal);
    // A pipe or a later command can hide the failure of the one that was blocked.
    const mayHideFailure = action.commands.length > 1;
    return {
      project: workspace.project,
      profile: containment.profile,
      command: proposal.launch,
      openings: [...containment.openings, ...(isApproved ? operandsOf(action) : [])],
      changes: changedPathsOf(action),
      runsUnreadCode: isUnread,
      keptVariables: snapshot.confine?.variables ?? [],
      loadNeighbour: (folder) => this.#restrictionsIn(folder),
      objection: async () => {
        const located = await this.gate.locate(start);
        if (located.kind !== "found") return CHANGED;
        const now = listOf(located.context.policies)
          .map(({ digest }) => digest)
          .join();
        return now === digests && readSession(located.context.store, workspace.root, session).task?.id === taskId
          ? undefined
          : CHANGED;
      },
      connect: async (address, facts) => {
        const seen = visible.filter((effect) => reaches(effect, address));
        const isNamed = patterns.includes(address.host) || (isApproved && seen.length > 0);
        const isOnlyFetch = isUnread && isLoopback(address.host) && seen.every(isFetch);
        if (seen.length > 0 && !isOnlyFetch) return isNamed ? "named" : "matched";
        if (seen.length > 0 && !facts.isOwnServer) return "fetch";
        return this.#decideConnection(caller, address, facts, patterns);
      },
      ended: async ({ status, blocked }) => {
        this.#blocked.ended(retry, status !== 0 || mayHideFailure ? blocked : []);
        await this.gate.finishRequest(action.id, start);
      },
    };
  }

  async #decideConnection(
    caller: Caller,
    address: Address,
    facts: ConnectionFacts,
    patterns: string[],
  ): Promise<Permit> {
    const registry = !facts.isOwnServer && patterns.includes("$registries") && (await facts.isRegistry());
    const operations = [connectOperation(address, { registry, ownServer: facts.isOwnServer })];
    const outcome = await this.gate.decide({ ...caller, actionType: "net.connect", operations, hold: "none" });
    if (outcome.kind !== "allow" && outcome.kind !== "abstain") return outcome.kind === "hold" ? "blocked" : "denied";
    return registry || patterns.includes(address.host) || outcome.decision?.reason === "allow.grant"
      ? "named"
      : "matched";
  }

  async #restrictionsIn(folder: string) {
    const store = this.gate.store();
    const workspace = findWorkspace(store, folder);
    const policies = listOf(await this.gate.policies.inForce(store, workspace, { despiteConflict: true }));
    return { policies, places: { ...machineOf(this.gate.env), root: workspace.root } };
  }

  #report(root: string, _project: Project, files: SetAside[]): void {
    const notices = files.map(({ path, movedTo }) => {
      const appeared = `Shiin: ${printable(relative(root, path), 200)} appeared while a confined command ran, and agents may not create it.`;
      return movedTo === undefined
        ? `${appeared} It could not be moved, so check it now.`
        : `${appeared} It was moved to ${printable(movedTo)}. If it is yours, move it back when no command is running.`;
    });
    this.#notices.set(root, [...(this.#notices.get(root) ?? []), ...notices].slice(-8));
  }
}

type Caller = Pick<Proposal, "agent" | "session" | "start" | "mode" | "pid" | "host" | "parent">;

/** The paths that the action creates or writes, each of which was decided by its own name. */
function changedPathsOf({ effects }: Action): string[] {
  return effects.flatMap(({ kind, value, action_type: type }) =>
    kind === "path" && (type === "fs.write" || type === "fs.create") ? value : [],
  );
}

function connectOperation({ host, port }: Address, facts: { registry?: boolean; ownServer?: boolean } = {}) {
  return { op: "connect" as const, host: addressOf(host, port), ...facts };
}

function reaches({ host = "", port }: Effect, address: Address): boolean {
  const isSameHost = host === address.host || (isLoopback(host) && isLoopback(address.host));
  return isSameHost && (port === address.port || (port === undefined && !isLoopback(host)));
}

function isFetch({ action_type, signals }: Effect): boolean {
  return action_type === "net.fetch" && !signals?.includes("remote_write");
}
