// Which of a team's export endpoints the person has been told of. A later bundle, or an administrator, can add one.
import { join } from "node:path";
import { attempt } from "../base/disk.ts";
import { PROTOCOLS } from "../base/export-settings.ts";
import { readJson, replaceFile } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { printable } from "../base/text.ts";
import type { Team } from "./membership.ts";

/** By URL: when the person was told, or null if they agreed to it as they joined. */
type Told = Record<string, string | null>;

/** A host may not show the one notice, so `status` and `doctor` repeat it for this long. */
const REPEATED_MS = 7 * 86_400_000;

/** Those whose endpoints are all known to have been told. */
const settled = new WeakSet<Team>();

export function endpointsOf({ settings }: Team): string[] {
  return PROTOCOLS.flatMap((protocol) => settings.export[protocol] || []);
}

export function noteExportAgreed(home: Home, team: Team): void {
  write(home, Object.fromEntries(endpointsOf(team).map((url) => [url, null])));
}

/** A sentence about the endpoints that the person has not heard of. It is given once. */
export function takeExportNews(home: Home, team: Team): string | undefined {
  if (settled.has(team)) return undefined;
  settled.add(team);
  const [told, endpoints] = [read(home), endpointsOf(team)];
  const untold = endpoints.filter((url) => told[url] === undefined);
  const now = new Date().toISOString();
  if (untold.length > 0 || Object.keys(told).length !== endpoints.length)
    attempt(() =>
      write(home, Object.fromEntries(endpoints.map((url) => [url, url in told ? (told[url] ?? null) : now]))),
    );
  return sentenceFor(untold);
}

/** The same, for as long as it is recent. */
export function recentExportNews(home: Home, team: Team): string | undefined {
  const told = read(home);
  const isRecent = (at: string | null | undefined) =>
    at === undefined || (at !== null && Date.now() - Date.parse(at) < REPEATED_MS);
  return sentenceFor(endpointsOf(team).filter((url) => isRecent(told[url])));
}

function sentenceFor(urls: string[]): string | undefined {
  if (urls.length === 0) return undefined;
  return `Your team's policy now sends the audit logs of all your projects, past and future, to ${printable(urls.join(" and "), 600)}.`;
}

function read(home: Home): Told {
  return { ...attempt(() => readJson(fileOf(home)) as Told) };
}

function write(home: Home, told: Told): void {
  replaceFile(fileOf(home), `${JSON.stringify(told, null, 2)}\n`, 0o600);
}

function fileOf({ dir }: Home): string {
  return join(dir, "team-export.json");
}
