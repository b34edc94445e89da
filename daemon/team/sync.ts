// One refresh of the team's bundle. Whatever goes wrong, the last good one stays in force.
import { Code, ShiinError } from "../../proto/codes.ts";
import { attempt } from "../base/disk.ts";
import type { Home } from "../base/home.ts";
import type { Change } from "../operator/operator.ts";
import { openBundle } from "../policy/bundle.ts";
import { type Membership, readMembership, readTeam, type Team } from "../policy/membership.ts";
import { noteTaken, updateTeam } from "./changes.ts";
import { type BundleOffer, examineOffer } from "./offer.ts";
import { fetchBundle } from "./source.ts";
import { readSyncState, writeSyncState } from "./sync-state.ts";

export interface SyncTerms {
  home: Home;
  env: NodeJS.ProcessEnv;
  make(change: Change<void>): Promise<unknown>;
  signal?: AbortSignal;
}

export async function syncTeam(terms: SyncTerms): Promise<{ team: Team; isNew: boolean }> {
  const { home, env, make, signal } = terms;
  const membership = readMembership(home);
  if (!membership) throw notAMember();
  const current = attempt(() => readTeam(home));
  const { taken } = readSyncState(home, membership);
  const tag = current && taken?.digest === current.digest ? taken.tag : undefined;
  try {
    const fetched = await fetchBundle(membership, { tag, env, signal, home });
    const opened = fetched && openBundle(fetched.text, membership.key);
    if (fetched && opened && opened.digest !== current?.digest) {
      const offer = await examineOffer(fetched, opened, membership);
      await make(updateTeam(offer, env.HOME));
      return { team: offer.team, isNew: true };
    }
    const team = current as Team;
    // Another process may have taken a newer bundle meanwhile.
    const isNewest = (readSyncState(home, membership).taken?.digest ?? team.digest) === team.digest;
    if (isNewest) noteTaken(home, { team, tag: fetched ? fetched.tag : tag });
    return { team, isNew: false };
  } catch (thrown) {
    const { message, remedy } = ShiinError.from(thrown);
    const failure = { at: new Date().toISOString(), message, remedy };
    if (!signal?.aborted) attempt(() => writeSyncState(home, { ...readSyncState(home, membership), failure }));
    throw thrown;
  }
}

/** For joining: the source's bundle, if it is the team's and can be used. */
export async function fetchOffer(
  membership: Membership,
  { home, env, signal }: Omit<SyncTerms, "make">,
): Promise<BundleOffer> {
  const fetched = await fetchBundle(membership, { env, home, signal });
  if (!fetched) throw new ShiinError(Code.internal, "The source said that nothing had changed, unasked.");
  return examineOffer(fetched, openBundle(fetched.text, membership.key), membership);
}

export function notAMember(): ShiinError {
  return new ShiinError(Code.invalidInput, "This account follows no team.", {
    remedy: "`shiin team join SOURCE --key team.pub` joins one.",
  });
}
