// The one path that every action takes, and the one place where a failure becomes a deny.

import { randomUUID } from "node:crypto";
import { ZERO_DIGEST } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { Recorder } from "../audit/recorder.ts";
import { type Home, locateHome } from "../base/home.ts";
import { snapshotDigestOf } from "../engine/request.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { listOf, Policies } from "../policy/load.ts";
import { STALE } from "../state/ledger.ts";
import { readSession } from "../state/session.ts";
import { explainStoreError, Store } from "../store/store.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { batched } from "./batch.ts";
import { classifyProposal } from "./classify.ts";
import { commit } from "./commit.ts";
import { requireNoConflict } from "./conflict.ts";
import type { Context } from "./context.ts";
import { decideAction } from "./decide.ts";
import { type Found, type Located, locate } from "./locate.ts";
import { narrowedSearch } from "./narrow.ts";
import { type Denied, failed, type Outcome, outcomeOf, panicked } from "./outcome.ts";
import { answerToWhy } from "./own-refusal.ts";
import { machineOf } from "./places.ts";
import { type ObligationSource, Preparer } from "./prepare.ts";
import type { NumberedProposal, Proposal } from "./proposal.ts";
import { promptBeforeProxy } from "./proxy.ts";
import { record, recordRefusal } from "./record.ts";
import type { Sandbox } from "./sandbox.ts";
import { mayChangeFiles, type Saved, Saver, withSaveNotice } from "./save.ts";
import { withTeamNews } from "./team-news.ts";
import { ungovernedFault, unrecordedOutcome } from "./ungoverned.ts";
import { withTrustNotices } from "./untrusted.ts";

export interface GateOptions {
  /** The only policy to trust, whatever the user or the workspace has. */
  policyFile?: string;
  obligations?: ObligationSource[];
  /** Only the daemon has one, because confined commands need it for as long as they run. */
  sandbox?(gate: Gate): Sandbox;
  /** The process ends after one action, so it watches no files and leaves no work for later. */
  isShortLived?: boolean;
  onFailure?(error: ShiinError): void;
  /** Events have reached the disk. */
  onRecorded?(): void;
}

/** Saving took so long that a panic, the policy or the disk may have changed, so the action starts again. */
type Outdated = { kind: "outdated" };

/** Each race that is lost means that another caller was served, so this is reached only under a flood. */
const MAX_ATTEMPTS = 100;

export class Gate {
  readonly home: Home;
  readonly policies = new Policies(DOCUMENT_FORMAT);
  readonly sandbox: Sandbox | undefined;
  readonly locate: (start: string) => Promise<Located>;
  readonly #preparer: Preparer;
  readonly #saver: Saver;
  #open: { store: Store; recorder: Recorder } | undefined;

  constructor(
    readonly env: NodeJS.ProcessEnv,
    readonly options: GateOptions = {},
  ) {
    this.home = locateHome(env);
    const fixed = { loader: this.policies, machine: machineOf(env), policyFile: options.policyFile };
    this.locate = batched((start, disk) => locate(start, disk, { ...this.#opened(), ...fixed }));
    this.sandbox = options.sandbox?.(this);
    const confining = this.sandbox ? [this.sandbox.obligationsOf] : [];
    this.#preparer = new Preparer([...(options.obligations ?? []), ...confining]);
    this.#saver = new Saver(!options.isShortLived, (thrown) => this.#report(thrown));
  }

  /** Never throws, and never waits for a person. `keepAlive` is called when saving files takes long. */
  async decide(given: Proposal, keepAlive?: () => void): Promise<Outcome> {
    // Not a spread: on Node 20, one that is followed by new members is slow.
    const proposal = Object.assign({}, given, { id: given.id ?? randomUUID() });
    let workspace: Workspace | undefined;
    try {
      const located = await this.locate(proposal.start);
      workspace = located.workspace;
      if (located.kind === "failure") throw located.cause;
      if (located.kind === "panic") return await this.#refuse(proposal, workspace, panicked(proposal.id));
      const outcome = await this.#runSteps(proposal, located, keepAlive);
      if (outcome.kind === "outdated") return await this.decide({ ...proposal, isSaved: true }, keepAlive);
      this.sandbox?.decided(outcome, proposal);
      const told = withTeamNews(outcome, proposal, located.context);
      return this.sandbox?.withNotices(told, proposal, workspace.root) ?? told;
    } catch (thrown) {
      return this.#refuse(proposal, workspace, failed(proposal.id, this.#report(thrown)));
    }
  }

  /** The steps after locate: classify, decide, save, commit, record, prepare. */
  async #runSteps(given: NumberedProposal, found: Found, keepAlive?: () => void): Promise<Outcome | Outdated> {
    const { context, recorder, sessionState } = found;
    const fault = ungovernedFault(given, context);
    if (fault) return failed(given.id, fault);
    requireCurrentSnapshot(given, context);

    const classified = await (this.sandbox?.classify(given, context, sessionState) ?? classifyProposal(given, context));
    const proposal = classified.leftToProxy ? await promptBeforeProxy(given, classified, found) : given;
    if (!proposal) return { kind: "abstain", cause: "proxy" };
    requireNoConflict(classified, context);

    let session = sessionState(proposal.session);
    let saved: Saved | undefined;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const judged = await decideAction(proposal, classified, session, context);
      const narrower = narrowedSearch(proposal, judged, this.home);
      if (narrower) return this.#runSteps(narrower, found, keepAlive);
      const unrecorded = answerToWhy(judged, context) ?? unrecordedOutcome(judged, context);
      if (unrecorded) return withTrustNotices(unrecorded, classified, context);

      const isFirstSave = !saved;
      saved ??= await this.#saver.save(proposal, judged, found, keepAlive);
      if (saved?.tookLong && !proposal.isSaved) return { kind: "outdated" };
      if (isFirstSave && saved?.objection) classified.action.objections?.push(saved.objection);

      // The verdict was reached before the save, so it knows neither the save's objection nor the usage that it counted.
      const isStale = isFirstSave && (saved?.objection || saved?.hasCounted);
      const committed = isStale ? STALE : commit(proposal, judged, context);
      if (committed.kind === "stale") {
        session = readSession(context.store, context.workspace.root, proposal.session);
        continue;
      }
      await record(proposal, judged, classified, committed, context, recorder);
      const obligations = await this.#preparer.prepare(proposal, judged, committed, context, saved?.obligations);
      const outcome = outcomeOf(judged, committed.decision, obligations, context);
      return withTrustNotices(withSaveNotice(outcome, saved), classified, context);
    }
    throw new ShiinError(Code.timedOut, "Other actions kept changing the task or its grants.", {
      remedy: "Try again.",
    });
  }

  /** The after-event: the host has run the action. Never throws. */
  async finish(proposal: Proposal): Promise<void> {
    for (const failure of await this.#preparer.finish(proposal)) this.#report(failure);
    if (mayChangeFiles(proposal))
      await this.#inWorkspace(proposal.start, (found) => this.#saver.finish(proposal, found));
  }

  /** The same for an action that is known by its request's id, from a launcher, a wrapper or the API. */
  finishRequest(id: string, start: string): Promise<void> {
    return this.#inWorkspace(start, (found) => this.#saver.finish(id, found));
  }

  /** A launcher is starting the action only now, so what changed since it was decided is not its doing. */
  restartRequest(id: string, start: string): Promise<void> {
    return this.#inWorkspace(start, (found) => this.#saver.restart(id, found));
  }

  async #inWorkspace(start: string, work: (found: Found) => Promise<void>): Promise<void> {
    try {
      const located = await this.locate(start);
      if (located.kind === "found") await work(located);
    } catch (thrown) {
      this.#report(thrown);
    }
  }

  /** Opens the database again if it was replaced, so that `shiin reset` needs no restart. */
  store(): Store {
    return this.#opened().store;
  }

  recorder(): Recorder {
    return this.#opened().recorder;
  }

  async close(): Promise<void> {
    await this.sandbox?.confinement.close();
    this.#saver.close();
    await this.#closeStore();
  }

  async #closeStore(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.recorder.close().finally(() => open.store.close());
  }

  #opened(): { store: Store; recorder: Recorder } {
    if (this.#open?.store.isCurrent()) return this.#open;
    this.#closeStore().catch(() => {});
    const store = new Store(this.home);
    this.#open = { store, recorder: new Recorder(store, this.env, this.options.onRecorded) };
    return this.#open;
  }

  #report(thrown: unknown): ShiinError {
    const failure = ShiinError.from(explainStoreError(this.home, thrown));
    this.options.onFailure?.(failure);
    return failure;
  }

  /** The denial stands even if the log cannot take it. */
  async #refuse(proposal: NumberedProposal, workspace: Workspace | undefined, denied: Denied): Promise<Denied> {
    try {
      if (workspace) await recordRefusal(proposal, denied, workspace, this.recorder());
    } catch {
      // The log's own fault denies the next action that gets as far as it, and is reported then.
    }
    return denied;
  }
}

function requireCurrentSnapshot({ snapshot }: Proposal, { policies }: Context): void {
  if (snapshot === undefined || snapshot === ZERO_DIGEST || snapshot === snapshotDigestOf(listOf(policies))) return;
  throw new ShiinError(Code.staleSnapshot, "The request names a policy snapshot that is not the current one.", {
    remedy: "Send the all-zero digest, which means whichever is current.",
  });
}
