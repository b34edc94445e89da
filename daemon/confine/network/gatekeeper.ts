// What the network needs to know of the command that made a connection.

export interface Address {
  /** Lowercase, and without brackets. */
  host: string;
  port: number;
}

/**
 * named: open, and allowed by this very name. matched: open by a pattern, so it must not lead to a private address.
 * fetch: open to HTTP requests that only read. blocked: a person could open it. denied: nobody is asked.
 */
export type Permit = "named" | "matched" | "fetch" | "blocked" | "denied";

export interface NetworkGatekeeper {
  /** The host's environment, which names the person's own proxy. */
  env: Record<string, string | undefined>;
  /** Never throws. `server` is the inode of the socket that listens there, for a port of this machine. */
  permit(address: Address, server?: number): Promise<Permit>;
  /** Notes a refusal that no permit showed. */
  block(address: Address): void;
}

export function authorityOf({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
