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
  /** The variables that name the person's own proxy. */
  proxyVariables: Record<string, string | undefined>;
  /** Never throws. `server` is the inode of the socket that listens there, for a port of this machine. */
  permit(address: Address, server?: number): Promise<Permit>;
  /** Notes a refusal that no permit showed. */
  block(address: Address): void;
}

export function authorityOf({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** Of each URL in a line, or of the line if it is a bare host name, as Go's checksum database is. */
export function authoritiesIn(line: string): string[] {
  const urls =
    line.match(/https?:\/\/[^\s"',|)<>]+/g) ?? (/^[a-z\d-]+(?:\.[a-z\d-]+)+$/.test(line) ? [`https://${line}`] : []);
  return urls
    .filter((url) => URL.canParse(url))
    .map((text) => {
      const url = new URL(text);
      const host = /^(?:127\.0\.0\.1|\[::1\])$/.test(url.hostname) ? "localhost" : url.hostname;
      return `${host}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
    });
}
