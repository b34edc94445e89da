// Which policies govern a workspace right now. Files are checked on every action, so a change needs no restart.

import { lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Digest, digestOf } from "../../proto/canonical.ts";
import type { PolicySnapshot } from "../../proto/policy.ts";
import { stampOf } from "../base/files.ts";
import type { Project } from "../base/home.ts";
import { Recent } from "../base/recent.ts";
import { nearestCheckout } from "../base/repository.ts";
import type { Policy } from "../engine/policy.ts";
import type { Store } from "../store/store.ts";
import { trustedDigest, trustedPolicy } from "../store/trust.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { isExpired } from "./bundle.ts";
import { compileWithDocuments } from "./compile.ts";
import { PolicyConflict, sidesOf } from "./conflict.ts";
import type { DocumentFormat } from "./format.ts";
import { readTeam, type Team } from "./membership.ts";
import { snapshotOf } from "./snapshot.ts";
import { type Origin, readSource, requireValid, type Source, sourceFrom, sourceOf } from "./source.ts";
import { teamLayerAs } from "./team-layer.ts";
import { governingRemote } from "./team-remotes.ts";

const CACHED = 256;
/** File times are coarse: a file this new could change again and keep its stamp. */
const SETTLED_MS = 20;

/** The policies in force in a workspace. Each decides every action, and the strictest verdict stands. */
export interface PolicySet {
  /** The trusted layers, merged. MCP mappings, agents' executables and posture come from it alone. */
  trusted: Policy;
  /** Policies that can only make a verdict stricter. */
  restricting: Policy[];
  /** False where no trusted layer can allow anything. */
  governs: boolean;
  /** The working file's digest, when it is not the trusted one. */
  untrusted?: Digest;
  /** The working file has a merge conflict, so both of its sides restrict, and this denies all but the way out. */
  conflict?: PolicyConflict;
  /** The team that the account follows. Its ceiling is among `restricting`. */
  team?: Team;
  /** The git remote for which the team governs a workspace that was never set up. */
  remote?: string;
}

/** Changes that are not made yet. */
export interface Draft {
  /** By path, in place of what is on the disk. */
  files: Map<string, Source>;
  /** In place of the project's trusted text. */
  trusted: Source | undefined;
}

export function setOf(trusted: Policy): PolicySet {
  return { trusted, restricting: [], governs: true };
}

/** In the order in which the engine and the replay inputs take them. */
export function listOf({ trusted, restricting }: PolicySet): Policy[] {
  return [trusted, ...restricting];
}

export function policyFileOf(root: string): string {
  return join(root, ".shiin", "policy.toml");
}

/** The person's own layer for a project. It lies with the project's log, and so follows a rename. */
export function personalFileOf({ dir }: Project): string {
  return join(dir, "personal.toml");
}

export class Policies {
  readonly #files = new Recent<{ stamps: string; source: Source }>(CACHED);
  readonly #trusted = new Recent<Source>(CACHED);
  readonly #compiled = new Recent<Promise<Policy>>(CACHED);
  readonly #ceilings = new WeakMap<Source, Policy>();
  readonly #variants = new WeakMap<Policy, Recent<Policy>>();

  constructor(readonly format: DocumentFormat) {}

  /** Throws on a policy that is not valid, unless `despiteConflict` is set and the fault is a merge conflict. */
  async inForce(
    store: Store,
    workspace: Workspace,
    { despiteConflict = false, draft }: { despiteConflict?: boolean; draft?: Draft } = {},
  ): Promise<PolicySet> {
    const { root, project, enrolled, related, switchedOff } = workspace;
    const user = await this.user(store);
    const working =
      switchedOff && !grantsCapability(user)
        ? undefined
        : (draft?.files.get(policyFileOf(root)) ?? (await this.#working(store, root)));
    const own = draft?.trusted ?? (enrolled ? this.#trustedSource(store, project.root, working) : undefined);
    const personal = own && (draft?.files.get(personalFileOf(project)) ?? (await this.#personal(store, project)));
    const {
      layer: teams,
      governs,
      ceilings,
      ...membership
    } = await this.#teamIn(store, workspace, own !== undefined || grantsCapability(user));
    const layers = [teams, user, own, personal];
    const trusted = await (governs ? this.merged(...layers) : this.#restricting(layers));

    const inherited = related && (this.#trustedSource(store, related) ?? (await this.#working(store, related)));
    const versions: Source[] = [];
    let conflict: PolicyConflict | undefined;
    for (const source of [working, inherited || undefined]) {
      if (!source) continue;
      const sides = despiteConflict && !isValid(source) ? await this.#sidesOf(store, root, source) : [];
      if (sides.length > 0) conflict ??= new PolicyConflict(source);
      versions.push(...(sides.length > 0 ? sides : [requireValid(source)]));
    }
    const untrusted = [...new Map(versions.map((each) => [each.digest, each])).values()].filter(
      ({ digest }) => digest !== own?.digest,
    );
    // A text that is not trusted stands in for the project's layer, in a policy of its own.
    const restricting = untrusted.map((source) =>
      own ? this.merged(teams, user, source, personal) : this.#restricting([teams, user, source]),
    );
    return {
      trusted,
      restricting: [...(await Promise.all(restricting)), ...ceilings],
      governs,
      untrusted: untrusted[0]?.digest,
      conflict,
      ...membership,
    };
  }

  /** For commands that authorize nothing: the working file is read as if it were trusted. */
  async asWritten(store: Store, workspace: Workspace): Promise<PolicySet> {
    const { root, project } = workspace;
    const user = await this.user(store);
    const trusted = this.#trustedSource(store, project.root);
    const working = await this.#working(store, root);
    const own = working ? requireValid(working) : trusted;
    const { layer, ceilings, ...rest } = await this.#teamIn(
      store,
      workspace,
      own !== undefined || grantsCapability(user),
    );
    if (!rest.governs) return { trusted: await this.#restricting([layer, user]), restricting: ceilings, ...rest };
    const untrusted = own?.digest === trusted?.digest ? undefined : own?.digest;
    const personal = trusted && (await this.#personal(store, project));
    return { trusted: await this.merged(layer, user, own, personal), restricting: ceilings, untrusted, ...rest };
  }

  /**
   * The policies that a named file would give in the workspace's place. With `alone`, no other layer allows anything,
   * and only the team's restricts.
   */
  async fromFile(store: Store, file: string, workspace: Workspace, { alone = false } = {}): Promise<PolicySet> {
    const source = requireValid(await readSource({ name: "workspace", file, home: store.home }, this.format));
    const { layer, ceilings, team } = await this.#teamIn(store, workspace, true);
    const personal = workspace.enrolled && !alone ? await this.#personal(store, workspace.project) : undefined;
    const trusted = await (alone
      ? this.merged(team && teamLayerAs("restricting", team.layer), source)
      : this.merged(layer, await this.user(store), source, personal));
    return { trusted, restricting: ceilings, governs: true, team };
  }

  /** With no layers, the built-in protections alone. */
  merged(...layers: (Source | undefined)[]): Promise<Policy> {
    const present = layers.filter((layer) => layer !== undefined);
    const key = present
      .map(({ name, digest, documents }) => [name, digest, documents.map(({ files }) => files)])
      .join();
    return this.#compiled.get(key) ?? this.#compiled.set(key, compileWithDocuments(snapshotOf(present), this.format));
  }

  async user({ home }: Store): Promise<Source | undefined> {
    const source = await this.#read({ name: "user", file: home.userPolicy, home });
    return source && requireValid(source);
  }

  /** A project's policy as it applies to an agent that was started elsewhere. */
  within(root: string, policy: Policy): Policy {
    return policy.snapshot.within === undefined ? this.#variant(policy, { within: root }) : policy;
  }

  /** The team's layer alone. What it does not allow is left to the other layers, unless it is exclusive. */
  async ceilingOf({ bundle, layer, settings }: Team): Promise<Policy> {
    const source = isExpired(bundle) ? teamLayerAs("expiredCeiling", layer) : layer;
    const known = this.#ceilings.get(source);
    if (known) return known;
    const { name, contact, exclusive, members_vouch, require_confinement } = settings;
    const alone = await this.merged(source);
    const ceiling = { name, contact, require_confinement: require_confinement || undefined };
    // The merged layers still have the signal, and there every layer's rules vouch.
    const risk = members_vouch ? { ...alone.snapshot.risk, opaque_command: undefined } : alone.snapshot.risk;
    const policy = this.#variant(alone, { ceiling, risk, restricts_only: exclusive ? undefined : true });
    this.#ceilings.set(source, policy);
    return policy;
  }

  /** The team's restrictions with `./` meaning a repository's top, so that no choice of workspace moves them. */
  async ceilingWithin(top: string, team: Team): Promise<Policy> {
    return this.#variant(await this.ceilingOf(team), { within: top, restricts_only: true });
  }

  /** The team's part in a workspace. `isGoverned`: another layer can allow something there. */
  async #teamIn({ home }: Store, workspace: Workspace, isGoverned: boolean) {
    const team = readTeam(home);
    if (!team) return { governs: isGoverned, ceilings: [] };
    const checkout = nearestCheckout(workspace.root);
    const remote = isGoverned ? undefined : governingRemote(team, workspace, checkout);
    const governs = isGoverned || remote !== undefined;
    const form = governs ? isExpired(team.bundle) && "expired" : "restricting";
    const ceilings = [await this.ceilingOf(team)];
    if (checkout && checkout.top !== workspace.root) ceilings.push(await this.ceilingWithin(checkout.top, team));
    return { layer: form ? teamLayerAs(form, team.layer) : team.layer, governs, ceilings, team, remote };
  }

  /** Layers that grant no capability would deny everything, so only what they object to counts. */
  async #restricting(layers: (Source | undefined)[]): Promise<Policy> {
    const policy = await this.merged(...layers);
    return layers.some(grantsCapability) ? policy : this.#variant(policy, { restricts_only: true });
  }

  #variant(policy: Policy, change: Pick<PolicySnapshot, "within" | "restricts_only" | "ceiling" | "risk">): Policy {
    const variants = this.#variants.get(policy) ?? new Recent<Policy>(CACHED);
    this.#variants.set(policy, variants);
    const key = JSON.stringify(change);
    const snapshot = { ...policy.snapshot, ...change };
    return variants.get(key) ?? variants.set(key, { ...policy, snapshot, digest: digestOf(snapshot) });
  }

  /** The sides of a merge conflict that are valid policies. */
  async #sidesOf({ home }: Store, root: string, { text }: Source): Promise<Source[]> {
    const origin: Origin = { name: "workspace", file: policyFileOf(root), home };
    return (await Promise.all(sidesOf(text).map((side) => sourceOf(side, origin, this.format)))).filter(isValid);
  }

  async #personal({ home }: Store, project: Project): Promise<Source | undefined> {
    const source = await this.#read({ name: "personal", file: personalFileOf(project), home });
    return source && requireValid(source);
  }

  /** Valid or not. */
  async #working({ home }: Store, root: string): Promise<Source | undefined> {
    const file = policyFileOf(root);
    // In the home folder itself, that file is the user layer.
    return file === home.userPolicy ? undefined : this.#read({ name: "workspace", file, home });
  }

  async #read(origin: Origin): Promise<Source | undefined> {
    const stamp = stampOf(origin.file);
    // Nothing stands in for the user's policy, so a link to one that has gone is read, and fails.
    const isOwed = () => origin.name === "user" && lstatSync(origin.file, { throwIfNoEntry: false });
    if (stamp === undefined && !isOwed()) return undefined;
    const documentsOf = (source: Source) => source.documents.flatMap(({ files }) => files);
    const stampsOf = (source: Source) => [stamp, ...documentsOf(source).map(stampOf)].join();
    const cached = this.#files.get(origin.file);
    if (cached && cached.stamps === stampsOf(cached.source)) return cached.source;

    const started = Date.now();
    const source = await readSource(origin, this.format);
    const isSettled = (file: string) => {
      const { ctimeMs } = statSync(file);
      return ctimeMs < started - SETTLED_MS || ctimeMs > Date.now() + SETTLED_MS;
    };
    // A document that failed to load has no stamp to watch, so such a source is read afresh each time.
    const complete = source.documents.length === new Set(source.policy.references).size;
    if (complete && [origin.file, ...documentsOf(source)].every(isSettled)) {
      this.#files.set(origin.file, { stamps: stampsOf(source), source });
    }
    return source;
  }

  #trustedSource(store: Store, root: string, working?: Source): Source | undefined {
    const current = trustedDigest(store, root);
    if (current === undefined) return undefined;
    // The same text need not be parsed twice. Its documents, though, could be other files.
    if (working?.digest === current && working.documents.length === 0) return working;
    const cached = this.#trusted.get(root);
    if (cached?.digest === current) return cached;
    const trusted = trustedPolicy(store, root);
    if (!trusted) return undefined;
    return this.#trusted.set(root, requireValid(sourceFrom(trusted.text, policyFileOf(root), trusted.documents)));
  }
}

export function grantsCapability(source: Source | undefined): boolean {
  return Object.values(source?.policy.capabilities ?? {}).some(({ allow }) => allow);
}

function isValid({ diagnostics }: Source): boolean {
  return diagnostics.every(({ severity }) => severity !== "error");
}
