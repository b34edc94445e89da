// What a source offers, and whether it may replace the bundle in force.
import { messageOf } from "../../proto/codes.ts";
import type { TeamBundle } from "../../proto/team.ts";
import { validate } from "../../proto/validate.ts";
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { isExpired, type OpenedBundle, refusedBundle, standingOf, supersedes } from "../policy/bundle.ts";
import { Policies } from "../policy/load.ts";
import { type Membership, readTeam, type Team, teamOf } from "../policy/membership.ts";
import type { FetchedBundle } from "./fetch.ts";
import { readSyncState } from "./sync-state.ts";

export interface BundleOffer extends FetchedBundle {
  team: Team;
}

/** Throws unless the bundle is the team's, has not expired, and compiles here. */
export async function examineOffer(
  fetched: FetchedBundle,
  opened: OpenedBundle,
  membership: Membership,
): Promise<BundleOffer> {
  try {
    validate<TeamBundle>("team-bundle", opened.bundle, "its content");
  } catch (thrown) {
    throw refusedBundle(asClause(thrown), "Upgrade Shiin, or tell whoever signs the team's policy.");
  }
  // It may lack restrictions that the one in force has.
  if (isExpired(opened.bundle)) throw refusedBundle(`it expired at ${printable(opened.bundle.expires_at ?? "", 40)}`);
  const team = teamOf(membership, opened);
  await new Policies(DOCUMENT_FORMAT).ceilingOf(team).catch((thrown) => {
    throw refusedBundle(asClause(thrown));
  });
  return { ...fetched, team };
}

/** Throws if this account has had a newer bundle of the same team, or one from a key that replaced the signer. */
export function requireNewest(home: Home, { team }: BundleOffer): void {
  const current = attempt(() => readTeam(home));
  const isSameTeam = current?.keys.some((key) => team.keys.includes(key));
  const known = [isSameTeam && current && standingOf(current), readSyncState(home, team.membership).taken];
  for (const earlier of known) {
    if (!earlier || earlier.digest === team.digest || supersedes(team, earlier)) continue;
    throw refusedBundle(
      earlier.signer === standingOf(team).signer
        ? `its version, ${team.bundle.version}, is not newer than ${earlier.version}, which this account has had`
        : "the key that signed it has been replaced",
    );
  }
}

function asClause(thrown: unknown): string {
  return printable(messageOf(thrown), 400).replace(/\.$/, "");
}
