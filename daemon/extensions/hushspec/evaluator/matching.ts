// Lists of path globs, host patterns and regexes. Each list is compiled when it is first used.
import { domainToASCII } from "node:url";
import { RE2JS } from "re2js";
import { compileRegex, literal } from "./regex.ts";

type Test = (text: string) => boolean;

/** Remembers a result for as long as its argument lives. */
export function memoized<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}

export const regexesOf = memoized((patterns: string[]) => patterns.map(compileRegex));

/** Lexical: it never looks at the disk. */
export function normalizePath(path: string): string {
  const slashed = path.normalize("NFC").replaceAll("\\", "/");
  const absolute = slashed.startsWith("/");
  const kept: string[] = [];
  for (const segment of slashed.split("/")) {
    if (segment === "" || segment === ".") continue;
    if (segment !== "..") kept.push(segment);
    else if (kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (!absolute) kept.push(segment);
  }
  return (absolute ? "/" : "") + kept.join("/");
}

const GLOB_TOKENS = /(?<=^|\/)\*\*\/|\*\*|[*?]|[^*?]+/g;
const GLOB_WILDCARDS = new Map([
  ["**/", "(?:[^/]*/)*"],
  ["**", "(?s:.*)"],
  ["*", "[^/]*"],
  ["?", "[^/]"],
]);

/** Tests a normalized path against all the globs in one pass. */
export function compileGlobs(globs: string[], caseless = false): Test {
  const translate = (glob: string) =>
    glob.normalize("NFC").replace(GLOB_TOKENS, (token) => GLOB_WILDCARDS.get(token) ?? literal(token));
  return anyOf(globs.map(translate), caseless ? RE2JS.CASE_INSENSITIVE : 0);
}

/** The host that a URL or authority names, or undefined when it is not a valid one. */
export function hostOf(target: string): string | undefined {
  const trimmed = target.trim();
  const scheme = trimmed.indexOf("://");
  // A `://` further along, as in `a.test/?next=https://b.test`, belongs to the query and hides nothing.
  const start = scheme >= 0 && !/[/\\?#]/.test(trimmed.slice(0, scheme)) ? scheme + 3 : 0;
  const [authority = ""] = trimmed.slice(start).split(/[/\\?#]/, 1);
  const address = authority.slice(authority.lastIndexOf("@") + 1);
  const [, name] = /^(\[[0-9a-f:.]+\]|[^:[\]]{1,1024})(?::\d*)?$/i.exec(address) ?? [];
  if (name === undefined) return undefined;
  const host = normalizeHost(name);
  return host.startsWith("[") || host.split(".").every((label) => /^[a-z0-9_-]+$/.test(label)) ? host : undefined;
}

const hostTestOf = memoized((patterns: string[]) => testOfEntries(patterns.map((pattern) => normalizeHost(pattern))));
const reachedTestOf = memoized((patterns: string[]) =>
  testOfEntries(patterns.map((pattern) => normalizeHost(pattern, true))),
);

function testOfEntries(normalized: string[]): Test {
  const entries = new Set(normalized);
  const translate = (entry: string) =>
    entry.replace(/\*\*|\*|[^*]+/g, (token) => (token === "**" ? ".+" : token === "*" ? "[^.]+" : literal(token)));
  const wildcards = anyOf([...entries].filter((entry) => entry.includes("*")).map(translate));
  return (host) => entries.has(host) || (!/^\[|^\d+\.\d+\.\d+\.\d+$/.test(host) && wildcards(host));
}

/**
 * An invalid host matches nothing, and an IP address only itself. `isReached`: a URL parser gave the host. It reads a
 * final `Σ` as `σ` where HushSpec reads `ς`, so a pattern then also stands for the host that its spelling leads to.
 */
export function isListedHost(patterns: string[], host: string | undefined, isReached = false): boolean {
  return host !== undefined && (hostTestOf(patterns)(host) || (isReached && reachedTestOf(patterns)(host)));
}

/** The start of `text` that fits in `bytes` of UTF-8, without a split character. */
export function firstBytes(text: string, bytes: number | undefined): string {
  if (bytes === undefined || text.length * 3 <= bytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** Label by label, because how a letter is lowercased can depend on whether it ends a word. */
function normalizeHost(name: string, asUrl = false): string {
  const normalize = (label: string) =>
    /^\p{ASCII}*$/u.test(label) ? label.toLowerCase() : domainToASCII(asUrl ? label : label.toLowerCase());
  return name.replace(/\.$/, "").split(".").map(normalize).join(".");
}

function anyOf(sources: string[], flags = 0): Test {
  if (sources.length === 0) return () => false;
  const regex = RE2JS.compile(sources.join("|"), flags);
  return (text) => regex.testExact(text);
}
