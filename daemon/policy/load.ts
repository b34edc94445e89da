// Which policies govern a workspace right now. Files are checked on every action, so a change needs no restart.

import { lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Digest } from "../../proto/canonical.ts";
import { stampOf } from "../base/files.ts";
import { Recent } from "../base/recent.ts";
import type { Policy } from "../engine/policy.ts";
import type { Store } from "../store/store.ts";
import { trustedDigest, trustedPolicy } from "../store/trust.ts";
import { compileWithDocuments } from "./compile.ts";
import type { DocumentFormat } from "./format.ts";
import { snapshotOf } from "./snapshot.ts";
import { type Origin, readSource, requireValid, type Source, sourceFrom } from "./source.ts";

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
}

export function setOf(trusted: Policy): PolicySet {
  return { trusted, restricting: [], governs: true };
}

/** In the order in which the engine and the replay inputs take them. */
export function listOf({ trusted, restricting }: PolicySet): Policy[] {
  return [trusted, ...restricting];
}

/** The folders whose policies count: where the working file is, and what was enrolled. They differ in a worktree. */
interface Folders {
  root: string;
  project: { root: string };
}

export function policyFileOf(root: string): string {
  return join(root, ".shiin", "policy.toml");
}

export class Policies {
  readonly #files = new Recent<{ stamps: string; source: Source }>(CACHED);
  readonly #trusted = new Recent<Source>(CACHED);
  readonly #compiled = new Recent<Promise<Policy>>(CACHED);

  constructor(readonly format: DocumentFormat) {}

  /** Throws on a policy that is not valid. */
  async inForce(store: Store, { root, project }: Folders): Promise<PolicySet> {
    const user = await this.user(store);
    const digest = trustedDigest(store, project.root);
    if (!user && digest === undefined) return { ...setOf(await this.merged()), governs: false };
    const working = await this.#working(store, root);
    // The same text need not be parsed twice. Its documents, though, could be other files.
    const isSame = working?.digest === digest && working?.documents.length === 0;
    const trusted = isSame ? working : this.#trustedSource(store, project.root);
    if (!user && !trusted) return { ...setOf(await this.merged()), governs: false };
    const policy = await this.merged(user, trusted);
    if (!working || working.digest === trusted?.digest) return setOf(policy);
    return { ...setOf(policy), restricting: [await this.merged(user, working)], untrusted: working.digest };
  }

  /** For commands that authorize nothing: the working file is read as if it were trusted. */
  async asWritten(store: Store, { root, project }: Folders): Promise<PolicySet> {
    const user = await this.user(store);
    const trusted = this.#trustedSource(store, project.root);
    const workspace = (await this.#working(store, root)) ?? trusted;
    if (!user && !workspace) return { ...setOf(await this.merged()), governs: false };
    const untrusted = workspace?.digest === trusted?.digest ? undefined : workspace?.digest;
    return { ...setOf(await this.merged(user, workspace)), untrusted };
  }

  /** The policy that a named file would give in the workspace's place, beside the user's own unless `alone`. */
  async fromFile(store: Store, file: string, { alone = false } = {}): Promise<Policy> {
    const source = requireValid(await readSource({ name: "workspace", file, home: store.home }, this.format));
    return this.merged(alone ? undefined : await this.user(store), source);
  }

  /** With no layers, the built-in protections alone. */
  merged(...layers: (Source | undefined)[]): Promise<Policy> {
    const present = layers.filter((layer) => layer !== undefined);
    const key = present
      .map(({ name, digest, documents }) => [name, digest, documents.map(({ files }) => files)])
      .join();
    return this.#compiled.get(key) ?? this.#compiled.set(key, compileWithDocuments(snapshotOf(present), this.format));
  }

  user({ home }: Store): Promise<Source | undefined> {
    return this.#read({ name: "user", file: home.userPolicy, home });
  }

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
    if (cached && cached.stamps === stampsOf(cached.source)) return requireValid(cached.source);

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
    return requireValid(source);
  }

  #trustedSource(store: Store, root: string): Source | undefined {
    const current = trustedDigest(store, root);
    if (current === undefined) return undefined;
    const cached = this.#trusted.get(root);
    if (cached?.digest === current) return cached;
    const trusted = trustedPolicy(store, root);
    if (!trusted) return undefined;
    return this.#trusted.set(root, requireValid(sourceFrom(trusted.text, policyFileOf(root), trusted.documents)));
  }
}
