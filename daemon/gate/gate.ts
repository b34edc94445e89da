// The one path that every action takes, and the one place where a failure becomes a deny.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { ZERO_DIGEST } from "../../proto/canonical.ts";
import { ShiinError } from "../../proto/codes.ts";
import type { DecisionEntry, Transition } from "../audit/entry.ts";
import { Recorder } from "../audit/recorder.ts";
import type { Disk } from "../base/disk.ts";
import { type Home, locateHome, type Project } from "../base/home.ts";
import { inSlices } from "../base/slices.ts";
import { deciding } from "../engine/decide.ts";
import { snapshotDigestOf } from "../engine/request.ts";
import { NO_USAGE } from "../engine/usage.ts";
import type { Situation } from "../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { assuranceOf } from "../identity/attest.ts";
import { type Governing, Policies } from "../policy/load.ts";
import { isPanicked } from "../state/panic.ts";
import { explainStoreError, Store } from "../store/store.ts";
import { isFirstSight } from "../store/trust.ts";
import { findWorkspace, type Workspace } from "../workspace/workspace.ts";
import { classifyProposal, type Setting } from "./action.ts";
import { batched, remembering } from "./batch.ts";
import { conclude, type Moment, momentOf } from "./conclude.ts";
import { noticeOf } from "./explanation.ts";
import { decisionOf, MESSAGES } from "./messages.ts";
import { type Machine, machineOf } from "./places.ts";
import type { Outcome, Proposal } from "./proposal.ts";
import { failed, noPolicy, panicked, unevaluatedRequest, vanished } from "./refusals.ts";

export interface GateOptions {
  /** The only policy to trust, whatever the user or the workspace has. */
  policyFile?: string;
  onFailure?(error: ShiinError): void;
}

type Identified = Proposal & { id: string };

interface Open {
  store: Store;
  recorder: Recorder;
}

/** What every action from one folder has in common. There is no scene in a panic. */
interface Survey {
  workspace: Workspace;
  scene: Promise<Scene | undefined>;
}

/** Where no policy governs, the setting holds the built-in protections alone. */
interface Scene {
  setting: Setting;
  governing: Governing | undefined;
  recorder: Recorder;
  momentFor(session: string): Moment;
}

/** Each race that is lost means that another caller was served, so this is reached only under a flood. */
const MAX_ATTEMPTS = 100;

const UNTRUSTED_NOTICE =
  "Shiin: .shiin/policy.toml is not the trusted text, so its changes can only restrict. Review them with `shiin trust`.";

export class Gate {
  readonly home: Home;
  readonly policies = new Policies(DOCUMENT_FORMAT);
  readonly #machine: Machine;
  readonly #surveyOf = batched((start, disk) => this.#survey(start, disk));
  #open: Open | undefined;

  constructor(
    readonly env: NodeJS.ProcessEnv,
    readonly options: GateOptions = {},
  ) {
    this.home = locateHome(env);
    this.#machine = machineOf(env);
  }

  /** Never throws, and never waits for a person. */
  async decide(given: Proposal): Promise<Outcome> {
    // On Node 20, a spread that is followed by new members is slow.
    const proposal = Object.assign({}, given, { id: given.id ?? randomUUID() });
    let workspace: Workspace | undefined;
    try {
      const survey = await this.#surveyOf(proposal.start);
      workspace = survey.workspace;
      const scene = await survey.scene;
      if (!scene) return await this.#refuse(proposal, workspace, panicked(proposal.id), { panic: true });
      if (scene.governing) return await this.#decideGoverned(proposal, scene);
      return await this.#decideUngoverned(proposal, scene.setting);
    } catch (thrown) {
      const failure = ShiinError.from(explainStoreError(this.home, thrown));
      this.options.onFailure?.(failure);
      return this.#refuse(proposal, workspace, failed(proposal.id, failure), { failure });
    }
  }

  /** Opens the database again if it was replaced, so that `shiin reset` needs no restart. */
  store(): Store {
    return this.#state().store;
  }

  recorder(): Recorder {
    return this.#state().recorder;
  }

  record(project: Project, transitions: Transition[]): Promise<void> {
    return this.recorder().transitions(project, transitions);
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.recorder.close().finally(() => open.store.close());
  }

  #state(): Open {
    if (this.#open?.store.isCurrent()) return this.#open;
    this.close().catch(() => {});
    const store = new Store(this.home);
    this.#open = { store, recorder: new Recorder(store, this.env) };
    return this.#open;
  }

  #survey(start: string, disk: Disk): Survey {
    const open = this.#state();
    const workspace = findWorkspace(open.store, start, disk);
    return { workspace, scene: this.#scene(open, workspace, disk) };
  }

  async #scene({ store, recorder }: Open, workspace: Workspace, disk: Disk): Promise<Scene | undefined> {
    const { root, enrolled } = workspace;
    if (isPanicked(this.home, enrolled ? root : undefined)) return undefined;
    const { policyFile } = this.options;
    const governing: Governing | undefined =
      policyFile === undefined
        ? await this.policies.governing(store, workspace)
        : { policies: [await this.policies.fromFile(store, policyFile, { alone: true })] };
    const policies = governing?.policies ?? [await this.policies.merged()];
    // The user's own documents bring their panic file to a folder that is not enrolled.
    if (!enrolled && policies[0].documents && disk.kind(root) === "folder" && isPanicked(this.home, root))
      return undefined;
    const guarded = policyFile ? [resolve(policyFile)] : [];
    const setting = { store, workspace, policies, machine: this.#machine, guarded, disk };
    return { governing, setting, recorder, momentFor: remembering((session) => momentOf(store, root, session)) };
  }

  async #decideGoverned(proposal: Identified, { setting, governing, recorder, momentFor }: Scene): Promise<Outcome> {
    const { store, workspace, policies } = setting;
    const untrusted = governing?.untrusted;
    if (![undefined, ZERO_DIGEST, snapshotDigestOf(policies)].includes(proposal.snapshot)) {
      throw new ShiinError("SHIIN-POL-0010", "The request names a policy snapshot that is not the current one.", {
        remedy: "Send the all-zero digest, which means whichever is current.",
      });
    }
    const { action, leftToProxy } = await classifyProposal(proposal, setting);
    if (leftToProxy) return { decision: decisionOf(proposal.id, "deny.default", MESSAGES.denied), standAside: true };
    action.agent.assurance = assuranceOf(proposal.agent, proposal.pid, policies[0].snapshot.identity, action.places);

    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const moment = attempt === 0 ? momentFor(proposal.session) : momentOf(store, workspace.root, proposal.session);
      const outcome = await conclude(proposal, action, moment, setting, recorder);
      if (!outcome) continue;
      if (!untrusted || !isFirstSight(store, workspace.root, untrusted)) return outcome;
      return { ...outcome, notice: outcome.notice ? `${outcome.notice}\n${UNTRUSTED_NOTICE}` : UNTRUSTED_NOTICE };
    }
    throw new ShiinError("SHIIN-GEN-0002", "Other actions kept changing the task or its grants.", {
      remedy: "Try again.",
    });
  }

  /** A folder that was never set up. A user-level hook leaves it alone, built-in protections aside, and keeps no log. */
  async #decideUngoverned(proposal: Identified, setting: Setting): Promise<Outcome> {
    const { workspace, policies } = setting;
    if (!setting.disk?.kind(workspace.root)) return failed(proposal.id, vanished(workspace.root));
    if (!proposal.ambient) return failed(proposal.id, noPolicy(workspace.root));
    const { action } = await classifyProposal(proposal, setting);
    const situation: Situation = { action, task: null, usage: NO_USAGE, mode: proposal.mode, now: null, grants: [] };
    const verdict = await inSlices(deciding(policies, situation));
    if (verdict.reason !== "deny.builtin") {
      return { decision: decisionOf(proposal.id, "deny.default", MESSAGES.denied), standAside: true };
    }
    const notice = noticeOf({ ...verdict, findings: verdict.findings.filter(({ rule }) => rule) }, action);
    return { decision: decisionOf(proposal.id, verdict.reason, MESSAGES.denied), standAside: false, notice };
  }

  /** Records a denial that was reached without the engine. It stands even if the log cannot take it. */
  async #refuse(proposal: Identified, workspace: Workspace | undefined, outcome: Outcome, why: Partial<DecisionEntry>) {
    try {
      if (workspace) {
        const request = unevaluatedRequest(proposal, workspace.root);
        await this.recorder().decision(workspace.project, {
          request,
          decision: outcome.decision,
          transitions: [],
          ...why,
        });
      }
    } catch {
      // The log's own fault denies the next action that gets as far as it, and is reported then.
    }
    return outcome;
  }
}
