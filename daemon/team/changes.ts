// Joining a team, taking its next bundle and leaving it, as operator's changes.
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { stringify } from "smol-toml";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";
import type { Transition } from "../audit/entry.ts";
import { attempt } from "../base/disk.ts";
import { replaceFile, stampOf } from "../base/files.ts";
import type { Home } from "../base/home.ts";
import { canonicalPath } from "../base/paths.ts";
import { type Change, inEveryProject } from "../operator/operator.ts";
import { signerOf, standingOf, teamKeyId } from "../policy/bundle.ts";
import { MACHINE_FOLDER, readMembership, type Team, teamFilesIn } from "../policy/membership.ts";
import { noteExportAgreed } from "../policy/team-export.ts";
import { enrolledRoots } from "../store/trust.ts";
import { type BundleOffer, requireNewest } from "./offer.ts";
import { sourceAsShown } from "./source.ts";
import { removeSyncState, writeSyncState } from "./sync-state.ts";

const HEADING = "# The team whose policy Shiin follows. `shiin team status` shows it.\n";

/** `project` is the one that the person is in. */
export function joinTeam(project: string, offer: BundleOffer): Change<void> {
  const { membership } = offer.team;
  const { isMachineWide, source, key, environment } = membership;
  return (store) => {
    const { home } = store;
    requireOwnChoice(isMachineWide);
    requireNewest(home, offer);
    return {
      result: undefined,
      ...inEveryProject(store, project, eventOf("team.joined", offer.team)),
      loosen() {
        requireNewest(home, offer);
        const table = { source, key, ...(Object.keys(environment).length > 0 && { environment }) };
        inFolder(home, isMachineWide, (files) => {
          const mode = isMachineWide ? 0o644 : 0o600;
          for (const [file, text] of [
            [files.bundle, offer.text],
            [files.membership, `${HEADING}${stringify(table)}\n`],
          ] as const) {
            replaceFile(file, text, mode);
            chmodSync(file, mode);
          }
        });
        noteTaken(home, offer);
        noteExportAgreed(home, offer.team);
        return [];
      },
    };
  };
}

/** A log that cannot take the event does not stop it, or a broken log would keep the team's new restrictions out. */
export function updateTeam(offer: BundleOffer, userHome = homedir()): Change<void> {
  return (store) => {
    const { home } = store;
    const requireStillDue = () => {
      if (readMembership(home)?.key !== offer.team.membership.key) {
        throw new ShiinError(Code.invalidInput, "This account's team changed while its bundle was fetched.");
      }
      requireNewest(home, offer);
    };
    requireStillDue();
    const enrolled = enrolledRoots(store);
    const event = eventOf("team.updated", offer.team);
    return {
      result: undefined,
      events: [],
      copies: (enrolled.length > 0 ? enrolled : [canonicalPath(userHome)]).map((project) => ({ ...event, project })),
      // This runs under the database's write lock, so of two processes that sync at once the newer bundle stays.
      loosen() {
        requireStillDue();
        replaceFile(teamFilesIn(home.dir).bundle, offer.text, 0o600);
        noteTaken(home, offer);
        return [];
      },
    };
  };
}

/** The result is whether there was a team to leave. It works on files that cannot be read. */
export function leaveTeam(project: string, isMachineWide: boolean): Change<boolean> {
  return (store) => {
    const { home } = store;
    requireOwnChoice(isMachineWide);
    if (!hasMembership(isMachineWide ? MACHINE_FOLDER : home.dir)) return { result: false, events: [] };
    const left = attempt(() => readMembership(home));
    const source = left ? sourceAsShown(left.source) : null;
    return {
      result: true,
      ...inEveryProject(store, project, { kind: "team.left", details: { source } }),
      loosen() {
        inFolder(home, isMachineWide, ({ membership, bundle }) => {
          for (const file of [membership, bundle]) rmSync(file, { force: true });
        });
        removeSyncState(home);
        return [];
      },
    };
  };
}

/** Throws where an administrator has chosen the team, unless the change is to that choice. */
export function requireOwnChoice(isMachineWide: boolean): void {
  if (isMachineWide || !hasMembership(MACHINE_FOLDER)) return;
  const file = teamFilesIn(MACHINE_FOLDER).membership;
  throw new ShiinError(
    Code.invalidInput,
    `${file} joins every account here to a team, so you cannot leave it or join another.`,
    {
      remedy: "Ask your administrator. `shiin team status` shows the team.",
    },
  );
}

export function noteTaken(home: Home, { team, tag }: Pick<BundleOffer, "team" | "tag">): void {
  const { source, key } = team.membership;
  writeSyncState(home, { source, key, confirmed_at: new Date().toISOString(), taken: { ...standingOf(team), tag } });
}

function hasMembership(folder: string): boolean {
  // A file that cannot be examined counts as there.
  return attempt(() => stampOf(teamFilesIn(folder).membership) !== undefined) ?? true;
}

function inFolder(home: Home, isMachineWide: boolean, work: (files: ReturnType<typeof teamFilesIn>) => void): void {
  const folder = isMachineWide ? MACHINE_FOLDER : home.dir;
  try {
    mkdirSync(folder, { recursive: true });
    if (isMachineWide) chmodSync(folder, 0o755);
    work(teamFilesIn(folder));
  } catch (cause) {
    const remedy = isMachineWide ? "Only root can use --all-users." : undefined;
    throw new ShiinError(Code.invalidInput, `${folder} could not be changed: ${messageOf(cause)}`, { remedy, cause });
  }
}

function eventOf(kind: "team.joined" | "team.updated", team: Team): Transition {
  const { membership, bundle, digest } = team;
  const source = sourceAsShown(membership.source);
  return { kind, details: { source, version: bundle.version, bundle: digest, key: teamKeyId(signerOf(team)) } };
}
