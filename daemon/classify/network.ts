import type { Effect } from "../engine/action.ts";
import { addressOf, MAX_PORT } from "../engine/patterns/names.ts";
import { isKnown, NUMBER, shown } from "./words.ts";

const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;
const BARE_IPV6 = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i;
const READING_METHODS = ["GET", "HEAD", "OPTIONS"];

export const SSH_PORT = 22;

const SCHEME_PORTS: Record<string, number> = {
  "http://": 80,
  "https://": 443,
  "ws://": 80,
  "wss://": 443,
  "ftp://": 21,
  "ssh://": 22,
  "scp://": 22,
  "sftp://": 22,
  "git://": 9418,
  "postgres://": 5432,
  "postgresql://": 5432,
  "mysql://": 3306,
  "redis://": 6379,
};

/** The one spelling of a host that patterns match. Undefined where programs would disagree on which host is meant. */
function hostOf(address: string): string | undefined {
  const authority = /^[^/?#]*/.exec(address.replace(SCHEME, ""))?.[0] ?? "";
  if (!isKnown(authority) || /[\\\s\p{Cc}]|@.*@/u.test(authority)) return undefined;
  const rest = authority.slice(authority.indexOf("@") + 1);
  const host = BARE_IPV6.test(rest) ? `[${rest}]` : (/^\[[^\]]*\]|^[^:]*/.exec(rest)?.[0] ?? "");
  if (/[{},]/.test(authority) || host.includes(NUMBER) || !URL.canParse(`http://${host}`)) return undefined;
  return new URL(`http://${host}`).hostname.replace(/^\[|\]$|\.$/g, "") || undefined;
}

/** What follows the host's colon, if there is one. */
function writtenPort(address: string): string | undefined {
  const authority = /^[^/?#]*/.exec(address.replace(SCHEME, ""))?.[0] ?? "";
  if (BARE_IPV6.test(authority.slice(authority.indexOf("@") + 1))) return undefined;
  return /^(?:\[[^\]]*\]|[^:[]*):(.*)$/.exec(authority.slice(authority.indexOf("@") + 1))?.[1];
}

function portOf(address: string): number | undefined {
  const written = writtenPort(address);
  if (written === undefined) return SCHEME_PORTS[SCHEME.exec(address)?.[0].toLowerCase() ?? ""];
  return /^\d{1,5}$/.test(written) && Number(written) > 0 && Number(written) <= MAX_PORT ? Number(written) : undefined;
}

/**
 * The address as `host:port`, for a program that can be told its port in other ways too. Where those `given` and the
 * address disagree, the port is left unknown. With none it is the program's `usual` one.
 */
export function atPort(address: string, given: (string | undefined)[], usual?: number): string {
  const host = hostOf(address);
  if (host === undefined) return address;
  const [port = usual, ...others] = new Set([writtenPort(address), ...given].filter((each) => each !== undefined));
  const isCertain = others.length === 0 && /^\d+$/.test(String(port));
  return addressOf(host, isCertain ? Number(port) : undefined);
}

/** The machine that scp, rsync and git read in `user@host:path`. Whatever follows the colon is a path. */
export function withoutRemotePath(word: string): string {
  return SCHEME.test(word) ? word : word.replace(/^((?:[^:@]*@)?(?:\[[^\]]*\]|[^:[]*)):.*$/s, "$1");
}

function located(effect: Effect, address: string): Effect {
  const host = hostOf(address);
  if (!host) return { ...effect, confidence: "opaque", note: "Its host cannot be told for certain." };
  const port = portOf(address);
  return { ...effect, host, ...(port !== undefined && { port }) };
}

export function fetchEffect(url: string, method = "GET"): Effect {
  const whole = SCHEME.test(url) ? url : `http://${url}`;
  const isTidy = isKnown(whole) && !whole.includes(NUMBER) && hostOf(whole) !== undefined && URL.canParse(whole);
  const value = isTidy ? withoutCredentials(new URL(whole)) : shown(whole);
  const effect: Effect = { kind: "url", value, confidence: "exact", action_type: "net.fetch" };
  if (!READING_METHODS.includes(method.toUpperCase())) effect.signals = ["remote_write"];
  return located(effect, whole);
}

function withoutCredentials(url: URL): string {
  return Object.assign(url, { username: "", password: "" }).href;
}

export function connectEffect(address: string): Effect {
  const value = hostOf(address) ?? shown(address);
  return located({ kind: "host", value, confidence: "exact", action_type: "net.connect" }, address);
}

/** The path that a `file:` URL names. */
export function pathOfFileUrl(url: string): string | undefined {
  if (!/^\s*file:/i.test(url) || !URL.canParse(url)) return undefined;
  const escapes = /(?:%[\da-f]{2})+/gi;
  return new URL(url).pathname.replace(escapes, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
