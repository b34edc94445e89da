// What adding rules to a layer would do. Nothing is written here.
import { existsSync } from "node:fs";
import type { Digest } from "../../proto/canonical.ts";
import type { Rule } from "../../proto/policy.ts";
import { readText, stampOf } from "../base/files.ts";
import { snapshotDigestOf } from "../engine/request.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import type { Addition, Amendment } from "../operator/amend.ts";
import { type Draft, listOf, Policies, type PolicySet, personalFileOf, policyFileOf } from "../policy/load.ts";
import { type Origin, requireValid, type Source, sourceFrom, sourceOf } from "../policy/source.ts";
import { allGrants } from "../store/grants.ts";
import type { Store } from "../store/store.ts";
import { trustedPolicy } from "../store/trust.ts";
import { findWorkspace, type Workspace } from "../workspace/workspace.ts";
import { tomlOf } from "./rules.ts";

const EMPTY_POLICY = "version = 1\n";
const PERSONAL_START = `# Your own rules for one project. An edit is in force as soon as it is saved.\n${EMPTY_POLICY}`;

export interface Amended {
  amendment: Amendment;
  /** The workspace's policies once it is made. */
  policies: PolicySet;
  /** A project's policy file differs from the trusted text already. Those edits stay untrusted. */
  hasOtherEdits: boolean;
}

/** One layer of one workspace, to which rules may be added. */
export class Amender {
  readonly #loader = new Policies(DOCUMENT_FORMAT);

  constructor(
    readonly store: Store,
    readonly workspace: Workspace,
    readonly layer: Amendment["layer"],
  ) {}

  get file(): string {
    const { project, root } = this.workspace;
    return this.layer === "personal" ? personalFileOf(project) : policyFileOf(root);
  }

  inForce(): Promise<PolicySet> {
    return this.#loader.inForce(this.store, this.workspace);
  }

  /** The ids that a new rule cannot have. */
  async takenIds(): Promise<string[]> {
    const written = this.#files().map((file) =>
      existsSync(file) ? sourceFrom(readText(file), file).policy.rules : [],
    );
    const inForce = (await this.inForce()).trusted.rules.filter(({ layer }) => layer === this.layer);
    return [...inForce, ...written.flat()].map(({ id }) => id);
  }

  /** Throws if a file would not be valid with the rules. */
  async withRules(rules: Rule[]): Promise<Amended> {
    const { store, workspace, layer } = this;
    const { project } = workspace;
    const added = `\n${tomlOf(rules)}`;
    const trusted = trustedPolicy(store, project.root);
    const files = new Map<string, Source>();
    const additions: Addition[] = [];
    let hasOtherEdits = false;
    for (const file of this.#files()) {
      const origin: Origin = { name: layer, file, home: store.home };
      const stamp = stampOf(file);
      const before = stamp === undefined ? "" : readText(file);
      const text = additionTo(before, stamp === undefined ? PERSONAL_START + added : added);
      files.set(file, requireValid(await sourceOf(before + text, origin, DOCUMENT_FORMAT)));
      additions.push({ file, text, stamp });
      hasOtherEdits ||=
        layer === "workspace" && (await sourceOf(before, origin, DOCUMENT_FORMAT)).digest !== trusted?.digest;
    }

    // Only an enrolled project has a personal layer, so one that the user's policy alone governs is enrolled with it.
    const text = (trusted?.text ?? EMPTY_POLICY) + (layer === "workspace" ? added : "");
    const amended =
      layer === "workspace" || !trusted
        ? requireValid(sourceFrom(text, policyFileOf(project.root), trusted?.documents))
        : undefined;
    const draft = { files, trusted: amended };
    const amendment = {
      project: project.root,
      layer,
      ruleIds: rules.map(({ id }) => id),
      previous: trusted?.digest,
      amended,
      additions,
      snapshots: await this.#snapshotsOfGrants(draft),
    };
    return { amendment, policies: await this.#loader.inForce(store, workspace, { draft }), hasOtherEdits };
  }

  #files(): string[] {
    if (this.layer === "personal") return [this.file];
    return [...new Set([this.workspace.root, this.workspace.project.root])].map(policyFileOf).filter(existsSync);
  }

  /** For each worktree that has a grant: its snapshot now, and with the draft. */
  async #snapshotsOfGrants(draft: Draft): Promise<Map<Digest, Digest>> {
    const { store } = this;
    const grants = allGrants(store).filter(({ project }) => project === this.workspace.project.root);
    const snapshots = new Map<Digest, Digest>();
    for (const root of new Set(grants.map(({ root }) => root))) {
      const digestWith = async (options: { draft?: Draft }) =>
        snapshotDigestOf(listOf(await this.#loader.inForce(store, findWorkspace(store, root), options)));
      // Where the policy cannot be read, every action is denied and no grant is of use.
      const pair = await Promise.all([digestWith({}), digestWith({ draft })]).catch(() => undefined);
      if (pair) snapshots.set(...pair);
    }
    return snapshots;
  }
}

/** The text to append, in the file's own line ends. */
function additionTo(text: string, added: string): string {
  const whole = text === "" || /[\r\n]$/.test(text) ? added : `\n${added}`;
  return text.includes("\r\n") ? whole.replaceAll("\n", "\r\n") : whole;
}
