// Which team this account follows, and the bundle in force. Files are checked on every action; the network never is.
import { isRecord } from "../../proto/canonical.ts";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import { readText, stampOf } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { didYouMean } from "../base/suggest.ts";
import { printable } from "../base/text.ts";
import { readToml } from "../base/toml.ts";
import {
  keyObjectOf,
  type OpenedBundle,
  openBundle,
  refusedBundle,
  standingOf,
  supersedes,
  type TeamKey,
} from "./bundle.ts";
import { type Source, sourceFrom } from "./source.ts";
import type { TeamSettings } from "./team-settings.ts";

/** An administrator's folder. No setting or variable moves it, or a user could leave the team. */
export const MACHINE_FOLDER = "/etc/shiin";

export interface Membership {
  /** Where bundles are published: a path, an HTTPS URL or a git URL. */
  source: string;
  key: TeamKey;
  /** The proxy, certificate and ssh variables for reaching the source, which the daemon does not inherit. */
  environment: Record<string, string>;
  /** An administrator joined every account, and the person cannot leave. */
  isMachineWide: boolean;
}

export interface Team extends OpenedBundle {
  membership: Membership;
  layer: Source;
  settings: TeamSettings;
}

const KEYS = ["source", "key", "environment"];

const cache = new Map<string, { stamps: string; team: Team }>();

/** The machine's folder and the user's hold the same two files. */
export function teamFilesIn(folder: string): { membership: string; bundle: string } {
  return { membership: `${folder}/team.toml`, bundle: `${folder}/team.bundle` };
}

const MACHINE = teamFilesIn(MACHINE_FOLDER);

/** Undefined for an account in no team. Throws where there is a team and no bundle of its, so that nothing is allowed. */
export function readTeam(home: Home): Team | undefined {
  const found = findMembership(home);
  if (!found) return undefined;
  const copies = copiesOf(home, found.file === MACHINE.membership);
  const stamps = `${found.stamp} ${copies.map(stampOf)}`;
  const cached = cache.get(home.dir);
  if (cached?.stamps === stamps) return cached.team;
  const team = teamFrom(parseMembership(found.file), copies);
  cache.set(home.dir, { stamps, team });
  return team;
}

/** The machine's, or else the person's own. */
export function readMembership(home: Home): Membership | undefined {
  const found = findMembership(home);
  return found && parseMembership(found.file);
}

/** Throws unless the policy in the bundle is valid for this version of Shiin. */
export function teamOf(membership: Membership, opened: OpenedBundle): Team {
  const { policy, documents } = opened.bundle;
  const entries = documents.map((entry) => ({ ...entry, layer: "team" as const, files: [] }));
  const layer: Source = { ...sourceFrom(policy, "the team's policy", entries), name: "team" };
  const error = layer.diagnostics.find(({ severity }) => severity === "error");
  if (error) {
    const why = printable(`its policy is not valid for this Shiin, at line ${error.line}: ${error.message}`);
    throw refusedBundle(why.replace(/\.$/, ""), "Upgrade Shiin, or tell whoever signs the team's policy.");
  }
  if (layer.policy.references.some((name) => !documents.some(({ reference }) => reference === name))) {
    throw refusedBundle("it lacks a document that its policy names");
  }
  return { ...opened, membership, layer, settings: layer.policy.team };
}

function findMembership(home: Home): { file: string; stamp: string } | undefined {
  for (const file of [MACHINE.membership, teamFilesIn(home.dir).membership]) {
    const stamp = inMembership(file, () => stampOf(file));
    if (stamp !== undefined) return { file, stamp };
  }
  return undefined;
}

/** The administrator's copy serves an account that has fetched none, and no account can go back beyond it. */
function copiesOf(home: Home, isMachineWide: boolean): string[] {
  return [...(isMachineWide ? [MACHINE.bundle] : []), teamFilesIn(home.dir).bundle];
}

function teamFrom(membership: Membership, copies: string[]): Team {
  let newest: Team | undefined;
  let fault = "has not been fetched yet";
  for (const file of copies.filter((each) => stampOf(each) !== undefined)) {
    try {
      const team = teamOf(membership, openBundle(readText(file), membership.key));
      if (!newest || supersedes(team, standingOf(newest))) newest = team;
    } catch (thrown) {
      fault = `cannot be used from ${file} (${messageOf(thrown).replace(/\.$/, "")})`;
    }
  }
  if (newest) return newest;
  throw new ShiinError(Code.bundleMissing, `The team's policy ${fault}, so every action is denied.`, {
    remedy: "Run `shiin team sync`.",
  });
}

function parseMembership(file: string): Membership {
  return inMembership(file, () => {
    const table = readToml(file);
    const { source, key, environment = {} } = table;
    const unknown = Object.keys(table).find((name) => !KEYS.includes(name));
    if (unknown !== undefined) throw new Error(`Unknown key \`${unknown}\`. ${didYouMean(unknown, KEYS)}`);
    if (typeof source !== "string" || source === "") throw new Error("`source` must be a path or a URL, in quotes.");
    if (typeof key !== "string" || !keyObjectOf(key)) throw new Error("`key` must be the middle line of team.pub.");
    if (!isRecord(environment) || Object.values(environment).some((value) => typeof value !== "string")) {
      throw new Error("[environment] must hold only texts in quotes.");
    }
    const isMachineWide = file === MACHINE.membership;
    return { source, key, environment: { ...environment } as Membership["environment"], isMachineWide };
  });
}

function inMembership<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const remedy =
      file === MACHINE.membership
        ? "Ask your administrator to correct it. Every account must be able to read it."
        : "Run `shiin team join` again, or `shiin team leave`.";
    throw new ShiinError(Code.invalidConfig, `${file}: ${messageOf(cause).trim()}`, { remedy, cause });
  }
}
