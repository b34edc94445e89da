import type { Action, Effect } from "../action.ts";
import { SCHEMA_CHANGE } from "../migrations.ts";

export const HOST_SETS = ["$LOOPBACK", "$REMOTES", "$REGISTRIES"];
export const MAX_PORT = 65_535;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/;

/** An exact action type, or a prefix with a trailing `*`. */
export function matchesType(pattern: string, type: string): boolean {
  return pattern.endsWith("*") ? type.startsWith(pattern.slice(0, -1)) : pattern === type;
}

/** Creating a file writes it, so whatever restricts writing restricts creating. */
export function impliedType(type: string): string {
  return type === "fs.create" ? "fs.write" : type;
}

/** Whether a restriction on these action types reaches the effect. */
export function restrictsType(patterns: readonly string[], effect: Effect, action: Action): boolean {
  const types = [effect.action_type, impliedType(effect.action_type), action.action_type];
  if (effect.purpose === "migration") types.push(SCHEMA_CHANGE);
  return patterns.some((pattern) => types.some((type) => matchesType(pattern, type)));
}

/** Every host pattern that matches a network effect: `*`, the host, `*.` and each parent domain, and the sets. */
export function hostPatternsOf({ host, remote, registry }: Effect): string[] {
  const patterns = remote ? ["$remotes"] : [];
  if (registry) patterns.push("$registries");
  if (host === undefined) return patterns;
  patterns.push("*");
  // A host that is spelt like a set is not in it.
  if (!host.startsWith("$")) patterns.push(host);
  if (LOOPBACK.test(host)) patterns.push("$loopback");
  for (let dot = host.indexOf("."); dot >= 0; dot = host.indexOf(".", dot + 1)) patterns.push(`*${host.slice(dot)}`);
  return patterns;
}

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/** A pattern of `hosts`. With no port it matches any. */
export interface HostPattern {
  host: string;
  port?: number;
}

/** A bare IPv6 address has no port: one that has is written in brackets. */
export function splitHostPattern(pattern: string): HostPattern {
  const [, host = pattern, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(pattern) ?? [];
  return { host, port: port === undefined ? undefined : Number(port) };
}

/** With its host as `hostPatternsOf` spells it. */
export function parseHostPattern(pattern: string): HostPattern {
  const { host, port } = splitHostPattern(pattern);
  return { host: host.toLowerCase().replace(/^\[(.*)\]$|\.$/, "$1"), port };
}

/** Whether a network effect is within a scope. One whose port is not known is within no pattern that names a port. */
export function matchesHost(patterns: readonly string[], effect: Effect): boolean {
  const matching = hostPatternsOf(effect);
  return patterns
    .map(parseHostPattern)
    .some(({ host, port }) => matching.includes(host) && (port === undefined || port === effect.port));
}

/** A host and port as people and patterns write them. */
export function addressOf(host: string, port: number | undefined): string {
  if (port === undefined) return host;
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The pattern to offer for one host. Each port of this machine is another service, so it is kept. */
export function narrowHostPattern(host: string, port: number | undefined): string {
  return LOOPBACK.test(host) ? addressOf(host, port) : host;
}
