// The gate's side of confinement: what an allowed line is admitted on, and how its connections come back to be decided.
import { relative, resolve } from "node:path";
import type { Transition } from "../audit/entry.ts";
import { maskPath, surroundingsOf } from "../audit/redact.ts";
import type { Project } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { Confinement } from "../confine/confinement.ts";
import { pathsWrittenIn } from "../confine/links.ts";
import { isListedRegistry } from "../confine/network/listed-registries.ts";
import { seeksServers } from "../confine/notices.ts";
import { type Opening, operandsOf, runsUnreadCode } from "../confine/openings.ts";
import type { Profile } from "../confine/profile.ts";
import { emptyFilesFor } from "../confine/start-up-files.ts";
import type { LaunchTerms, SetAside } from "../confine/terms.ts";
import { type Action, isWithin } from "../engine/action.ts";
import { listOf } from "../policy/load.ts";
import type { SessionState } from "../state/session.ts";
import { readSession } from "../state/session.ts";
import { findHold, type Hold } from "../store/holds.ts";
import { BlockedAddresses, type QuestionState } from "./blocked.ts";
import { type Classified, classifyProposal } from "./classify.ts";
import { Connections, connectOperation } from "./connections.ts";
import { classifyContained, describeContainment } from "./containment.ts";
import type { Context } from "./context.ts";
import { isMonitoredCall, type Judged } from "./decide.ts";
import { LineDoors } from "./doors.ts";
import type { Gate } from "./gate.ts";
import { neighbourLoader } from "./neighbours.ts";
import { admissionIn, type Outcome } from "./outcome.ts";
import { whyInside } from "./own-refusal.ts";
import { machineOf } from "./places.ts";
import type { Obligation } from "./prepare.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";

const CHANGED =
  "The policy, the task or Shiin's state changed since this command was decided, so nothing ran. Run it again.";
/** A launch that comes later than this has waited at a host's prompt, where the person may have edited files. */
const PROMPT_MS = 1000;

export class Sandbox {
  readonly confinement: Confinement;
  readonly #blocked = new BlockedAddresses();
  /** By workspace, what the person has yet to be told. */
  readonly #notices = new Map<string, string[]>();

  constructor(
    readonly gate: Gate,
    readonly onFailure: (thrown: unknown) => void,
  ) {
    const { home, env } = gate;
    const report = (root: string, project: Project, files: SetAside[]) => this.#report(root, project, files);
    this.confinement = new Confinement({ home, env, machine: machineOf(env), report, onFailure });
  }

  /** The classify step, for the sandbox wherever the action can run in it. */
  async classify(
    proposal: NumberedProposal,
    context: Context,
    stateOf: (session: string) => SessionState,
  ): Promise<Classified> {
    if (proposal.door) return proposal.door(proposal, context);
    if (proposal.parent === undefined) {
      this.#blocked.noteAction(proposal);
      await this.confinement.setAsidePlanted(context.workspace.root);
    }
    const session = proposal.launch && context.policies.governs ? stateOf(proposal.session) : undefined;
    if (!session || isMonitoredCall(proposal, session, context) || (await this.confinement.obstacle()))
      return classifyProposal(proposal, context);
    const wanted = this.#blocked
      .toAskFor(proposal)
      .map((address) => connectOperation(address, { registry: isListedRegistry(this.gate.home, address) }));
    return classifyContained({ ...proposal, operations: [...proposal.operations, ...wanted] }, context, session);
  }

  readonly obligationsOf = (judged: Judged, context: Context, proposal: Proposal): Obligation[] => {
    if (judged.containment?.kind === "inside") {
      const obligation: Obligation = {
        meet: async () => {
          obligation.admission = this.confinement.admit(this.#termsOf(judged, context, proposal));
        },
      };
      return [obligation];
    }
    const changed = proposal.door ? [] : changedPathsOf(judged.action);
    const expect = (isCertain: boolean) => this.confinement.expectWrites(context.workspace.root, changed, isCertain);
    if (changed.length === 0) return [];
    // A change that the host's own prompt is asking about may yet be refused.
    return [
      judged.verdict.decision === "allow"
        ? { meet: () => expect(true) }
        : { meet: () => expect(false), after: () => expect(true) },
    ];
  };

  /** Notes how to learn the answer, in case the line was asking for addresses that had been blocked. */
  decided(outcome: Outcome, proposal: Proposal): void {
    if (!proposal.launch) return;
    const ticket = outcome.decision?.approval?.ticket;
    const token = admissionIn(outcome)?.token;
    const { kind } = outcome;
    this.#blocked.asked(proposal, () => {
      if (kind !== "hold") return kind === "deny" ? "refused" : "open";
      // A host does not report a refusal. A launch that never happened is one.
      if (token !== undefined) return this.confinement.isUnspent(token) ? "refused" : "open";
      return ticket === undefined ? "open" : answerTo(findHold(this.gate.store(), ticket));
    });
  }

  /** Adds what the person has yet to be told, and for a held line, where it would run. */
  withNotices(outcome: Outcome, { parent }: Proposal, root: string): Outcome {
    const containment = outcome.kind === "hold" ? outcome.judged.containment : undefined;
    const news = parent === undefined ? this.#notices.get(root) : undefined;
    if (!containment && !news) return outcome;
    if (news) this.#notices.delete(root);
    const lines = [
      outcome.notice,
      outcome.kind === "hold" && containment && describeContainment(containment, outcome.judged.action),
      ...(news ?? []),
    ];
    return { ...outcome, notice: lines.filter(Boolean).join("\n") };
  }

  #termsOf(judged: Judged, context: Context, proposal: Proposal): LaunchTerms {
    const { action, verdict, containment, situation, snapshot } = judged;
    if (containment?.kind !== "inside" || !proposal.launch) throw new Error("The action is not to run inside.");
    const isApproved = verdict.reason === "allow.grant" || verdict.decision === "pending";
    const isUnread = runsUnreadCode(action);
    const { workspace, policies } = context;
    const digests = listOf(policies)
      .map(({ digest }) => digest)
      .join();
    const { session, start } = proposal;
    const admitted = performance.now();
    const taskId = situation.task?.id;
    const retry = this.#blocked.keyOf(proposal);
    const connections = new Connections(this.gate, proposal, judged, {
      isApproved,
      runsUnreadCode: isUnread,
      wasRefused: (address) => this.#blocked.wasRefused(retry, address),
    });
    return {
      requestId: action.id,
      project: workspace.project,
      profile: containment.profile,
      command: proposal.launch,
      openings: [...containment.openings, ...(isApproved ? approvedOperands(judged, containment.profile) : [])],
      changes: changedPathsOf(action),
      runsUnreadCode: isUnread,
      emptyFiles: emptyFilesFor(action),
      spellings: pathsWrittenIn(action),
      seeksServers: seeksServers(action),
      keptVariables: snapshot.confine?.variables ?? [],
      doors: new LineDoors(this.gate, judged, proposal, context, containment.profile),
      ownRefusal: whyInside(action, context),
      loadNeighbour: neighbourLoader(() => this.gate.store(), this.gate.policies, context.machine),
      recheck: async () => {
        const located = await this.gate.locate(start);
        if (located.kind !== "found") return CHANGED;
        const now = listOf(located.context.policies)
          .map(({ digest }) => digest)
          .join();
        const task = readSession(located.context.store, workspace.root, session).task;
        if (now !== digests || task?.id !== taskId) return CHANGED;
        if (performance.now() - admitted > PROMPT_MS) await this.gate.restartRequest(action.id, start);
        return undefined;
      },
      connect: (address, facts) => connections.permit(address, facts),
      ended: async ({ status, blocked }) => {
        this.#blocked.ended(retry, blocked, status === 0 ? session : undefined);
        await connections.ended(blocked);
        await this.gate.finishRequest(action.id, start);
      },
    };
  }

  #report(root: string, project: Project, files: SetAside[]): void {
    const notices = files.map(({ path, movedTo }) => {
      const appeared = `Shiin: ${printable(relative(root, path), 200)} appeared while a confined command ran, and agents may not create it.`;
      return movedTo === undefined
        ? `${appeared} It could not be moved, so check it now.`
        : `${appeared} It was moved to ${printable(movedTo)}. If it is yours, move it back when no command is running.`;
    });
    this.#notices.set(root, [...(this.#notices.get(root) ?? []), ...notices].slice(-8));
    const around = surroundingsOf(root, undefined);
    const events = files.map(({ path, movedTo, requestId }): Transition => {
      // The new place ends with the same path, which an agent chose, so the log gets only the folder before it.
      const skipped = isWithin(path, root) ? root.length + 1 : 0;
      const folder = movedTo === undefined ? null : resolve(movedTo.slice(0, skipped - path.length));
      const details = { path: maskPath(path, around).slice(skipped), moved_to: folder };
      return { kind: "file.set_aside", requestId, details };
    });
    const record = async () => project.log === "" || this.gate.recorder().transitions(project, events);
    record().catch(this.onFailure);
  }
}

/** A pending rule does not hold a tool's operand. Under a team, a standing grant must not open what such a rule closes. */
function approvedOperands({ action, verdict, situation, policies }: Judged, profile: Profile): Opening[] {
  const isStanding = situation.grants.some(({ id, kind }) => id === verdict.grant && kind === "scoped");
  const isBound = isStanding && policies.some(({ snapshot }) => snapshot.ceiling);
  return operandsOf(action).filter(({ path }) => !isBound || profile.of(path).ceiling !== "none");
}

function answerTo(hold: Hold | undefined): QuestionState {
  if (hold?.state === "deny" || hold?.state === "revoked") return "refused";
  return !hold || hold.state === "expired" ? "lapsed" : "open";
}

/** The paths that the action creates or writes, each of which was decided by its own name. */
function changedPathsOf({ effects }: Action): string[] {
  return effects.flatMap(({ kind, value, action_type: type }) =>
    kind === "path" && (type === "fs.write" || type === "fs.create") ? value : [],
  );
}
