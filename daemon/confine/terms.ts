// What the gate hands to confinement with an allowed command, and what it is told in return.
import type { Project } from "../base/home.ts";
import type { DoorTerms } from "./doors/terms.ts";
import type { Visit } from "./doors/visit.ts";
import type { Mount, Regions } from "./mounts.ts";
import type { Address, Permit } from "./network/gatekeeper.ts";
import type { Opening } from "./openings.ts";
import type { Profile } from "./profile.ts";
import type { LoadNeighbour } from "./view.ts";

/** How an entrance starts the command that was decided. */
export interface Launchable {
  /** The launcher has asked to start it, where the entrance keeps track of that. */
  hasStarted?: boolean;
  /** What to run, given the launcher's words after its token. Undefined if they are not that command. */
  argvFor(
    words: string[],
    env: Record<string, string | undefined>,
    launcher: { cwd: string; pid: number },
  ): string[] | undefined;
  /** The host's own files that its shell needs inside. */
  filesFor?(words: string[], env: Record<string, string | undefined>): Opening[];
}

/** What the machine says about a connection, beside its address. */
export interface ConnectionFacts {
  /** A port of this machine whose server runs from the workspace. */
  isOwnServer: boolean;
  /** Whether one of the person's package tools reports the host. Asking them is slow, so it is done on demand. */
  isRegistry(): Promise<boolean>;
}

export interface LaunchTerms {
  /** The id of the request that was allowed. The self-test has none. */
  requestId?: string;
  project: Project;
  profile: Profile;
  command: Launchable;
  openings: Opening[];
  /** The paths that the line was seen to create or write. */
  changes: string[];
  runsUnreadCode: boolean;
  /** These are there, and empty, if they are hidden. */
  emptyFiles?: string[];
  /** The paths that the line names, before links are resolved. */
  spellings?: string[];
  /** The line asks which process has a port. */
  seeksServers?: boolean;
  /** The variables that the policy lets in. */
  keptVariables: string[];
  /** What `shiin why` prints inside, if the line runs that. */
  ownRefusal?: string;
  loadNeighbour: LoadNeighbour;
  /** Absent, the command has no doors. */
  doors?: DoorTerms;
  errand?: Errand;
  /** Why the decision no longer holds, if it does not. The text is for the agent. */
  recheck(): Promise<string | undefined>;
  /** Called once for each host and port. Never throws. */
  connect(address: Address, facts: ConnectionFacts): Promise<Permit>;
  /** Called when the command's own process has ended. Its background jobs may live on. */
  ended(ending: Ending): Promise<void>;
}

/** A launch that is part of a call to a door: the door program, or what that sends back inside. */
export interface Errand {
  visit: Visit;
  isDoor?: boolean;
  /** Changes the launch's view of the disk, and gives further mounts. */
  shape(regions: Regions): Mount[] | Promise<Mount[]>;
  /** Stands in for `connect`. */
  permit(address: Address, server?: number): Promise<Permit>;
}

export interface Ending {
  /** Absent if its launcher was killed. */
  status?: number;
  blocked: Address[];
}

export interface SetAside {
  path: string;
  /** Absent if it could not be moved. */
  movedTo?: string;
  /** The request of the newest running command that could have made it. */
  requestId?: string;
}
