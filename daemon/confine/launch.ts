// One confined command, from its launch until the last of its processes has ended.

import { withProxyOf } from "../base/upstream.ts";
import { isWithin } from "../engine/action.ts";
import { NAMES_REGISTRY } from "./environment.ts";
import type { KeptMounts } from "./mount-namespaces.ts";
import type { Regions } from "./mounts.ts";
import { type Address, authoritiesIn, authorityOf, type NetworkGatekeeper, type Permit } from "./network/gatekeeper.ts";
import { isRegistry } from "./network/registries.ts";
import { isServedFrom } from "./processes.ts";
import type { LaunchTerms } from "./terms.ts";
import type { Environment } from "./toolchains.ts";
import { hasLogin } from "./tools/tokens.ts";
import type { SandboxView } from "./view.ts";

/** Each is recorded, so a command may not fill the log. */
const MAX_ADDRESSES = 256;

export class Launch implements NetworkGatekeeper {
  readonly startedAt = performance.now();
  /** The UTS namespace of its processes, once they exist. */
  tag: string | undefined;
  /** Its own user namespace. A door's program has none. */
  users: number | undefined;
  /** Its mount namespace, once it has a tag. A door's program has none. */
  mounts: KeptMounts | undefined;
  isForeground = true;
  /** Why Shiin ended it, for the agent. */
  stoppedBecause: string | undefined;
  readonly blocked = new Map<string, Address>();
  readonly denied = new Set<string>();
  /** The files that were set aside while it ran. */
  readonly setAside: string[] = [];
  readonly #permits = new Map<string, Promise<Permit>>();

  constructor(
    readonly terms: LaunchTerms,
    readonly view: SandboxView,
    readonly regions: Regions,
    readonly env: Environment,
    /** The launcher's process. */
    readonly pid: number,
  ) {}

  get proxyVariables(): Environment {
    return withProxyOf(this.view.toolchains.proxy, this.env);
  }

  /** The hosts that it connected to without the login that the person's tools have for them. */
  get withoutLogin(): string[] {
    const inVariables = Object.entries(this.env).flatMap(([name, value = ""]) =>
      NAMES_REGISTRY.test(name) && hasLogin(value) ? authoritiesIn(value) : [],
    );
    const logins = [...this.view.toolchains.logins, ...inVariables];
    return [...this.#permits.keys()].filter(
      (each) => logins.includes(each) && !this.blocked.has(each) && !this.denied.has(each),
    );
  }

  permit(address: Address, server?: number): Promise<Permit> {
    if (this.terms.errand) return this.terms.errand.permit(address, server);
    const key = authorityOf(address);
    let permit = this.#permits.get(key);
    if (!permit) {
      if (this.#permits.size >= MAX_ADDRESSES) return Promise.resolve("blocked");
      permit = this.#decide(address, server);
      this.#permits.set(key, permit);
    }
    return permit;
  }

  block(address: Address): void {
    this.terms.errand?.visit.command.block(address);
    this.blocked.set(authorityOf(address), { host: address.host, port: address.port });
  }

  /** Whether the line's own visible effects change the path. */
  changes(path: string): boolean {
    return this.terms.openings.some(
      (each) => each.access === "write" && each.reach === "whole" && isWithin(path, each.path),
    );
  }

  async #decide(address: Address, server: number | undefined): Promise<Permit> {
    const { places } = this.view.profile;
    // The host also works in the workspace, and its own server would run anything that it is sent.
    const isOwnServer =
      server !== undefined &&
      !isWithin(places.home, places.root) &&
      isServedFrom(places.root, server, [this.pid, process.pid]);
    const permit = await this.terms.connect(address, {
      isOwnServer,
      isRegistry: () => isRegistry(address, this.env, places),
    });
    if (permit === "blocked") this.block(address);
    if (permit === "denied") this.denied.add(authorityOf(address));
    return permit;
  }
}
