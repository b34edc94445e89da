// A space's doors. Some programs need what the sandbox keeps out. Inside, each is a stand-in that hands its call to the
// keeper, which brings it here to be decided and told where to run.
import { messageOf } from "../../../proto/codes.ts";
import type { Home } from "../../base/home.ts";
import { DOOR_PROGRAMS } from "../../classify/needs.ts";
import type { Admission } from "../confinement.ts";
import type { Launch } from "../launch.ts";
import type { Backend } from "../launcher.ts";
import type { Mount, Regions } from "../mounts.ts";
import { linkOf } from "../processes.ts";
import type { Space } from "../space.ts";
import type { LaunchTerms } from "../terms.ts";
import type { Environment } from "../toolchains.ts";
import type { SandboxView } from "../view.ts";
import { DoorRefusal, type KeeperAnswer, prepareDoor, runHere, variablesIn } from "./answers.ts";
import { Checkouts } from "./checkouts.ts";
import { answerDocker } from "./docker.ts";
import { answerGh } from "./gh.ts";
import { configures, gitNeedOf, parseGitLine } from "./git/arguments.ts";
import { GitDoors } from "./git/git.ts";
import { DoorKeeper, SHARED } from "./keeper.ts";
import { answerOutside } from "./outside.ts";
import { type DoorProgram, findDoorProgram, standInMounts } from "./stand-ins.ts";
import type { Asker } from "./terms.ts";
import { Visit } from "./visit.ts";

export interface DoorsOptions {
  home: Home;
  backend: Backend;
  admit(terms: LaunchTerms): Admission;
  onFailure(thrown: unknown): void;
}

/** A program that is installed or moved is found this much later. */
const LOOKUP_MS = 10_000;

export class Doors {
  readonly keeper: DoorKeeper;
  readonly checkouts: Checkouts;
  readonly perl: string;
  readonly admit: DoorsOptions["admit"];
  readonly onFailure: DoorsOptions["onFailure"];
  readonly #git: GitDoors;
  readonly #lastPlaces = new WeakMap<SandboxView, Map<string, { place: string[]; folder: string }>>();
  readonly #found = new WeakMap<SandboxView, Map<string, { at: number; program: DoorProgram | undefined }>>();

  constructor(
    readonly space: Space,
    { home, backend, admit, onFailure }: DoorsOptions,
  ) {
    this.keeper = new DoorKeeper(home, backend, () => space.close());
    this.perl = backend.perl;
    this.admit = admit;
    this.onFailure = onFailure;
    this.checkouts = new Checkouts(space, this.keeper, onFailure);
    this.#git = new GitDoors(this.keeper);
  }

  /** Adds to a launch's view of the disk, and gives the mounts that go with that. */
  async shape(regions: Regions, terms: LaunchTerms, view: SandboxView, env: Environment): Promise<Mount[]> {
    if (!terms.doors) return [];
    const repository = this.#git.shape(regions, view);
    const shared: Mount = { kind: "bind", path: SHARED, value: this.keeper.shared, creates: true };
    const own = (await terms.errand?.shape(regions)) ?? [];
    if (terms.errand?.isDoor) return [shared, ...own];
    const programs = [...new Set([...DOOR_PROGRAMS, ...terms.doors.programs])].flatMap(
      (name) => this.#find(name, view, env) ?? [],
    );
    return [shared, ...repository, ...own, ...programs.flatMap((program) => standInMounts(program, this.perl))];
  }

  /** `words` are the stand-in's own. The caller ends the visit, whatever the answer. */
  begin(caller: Launch, pid: number, words: string[], asker: Asker): Visit | undefined {
    const [umask, count, ...rest] = words;
    const [name = "", ...args] = rest.splice(0, Number(count));
    const isDoor = DOOR_PROGRAMS.includes(name) || caller.terms.doors?.programs.includes(name);
    const program = isDoor ? this.#find(name, caller.view, caller.env) : undefined;
    const cwd = linkOf(pid, "cwd");
    if (!program || cwd === undefined) return undefined;
    const standIn = { pid, cwd, args, env: variablesIn(rest), umask: Number(umask) & 0o777 };
    return new Visit(this, caller, program, standIn, asker);
  }

  /** Making a door's mounts takes as long as deciding the call, and they are usually those of the last such call. */
  guess(visit: Visit): KeeperAnswer | undefined {
    const last = this.#lastPlaces.get(visit.command.view)?.get(kindOf(visit));
    if (!last) return undefined;
    const { folder } = visit;
    return prepareDoor(last.place.map((word) => word.replace(last.folder, () => folder)));
  }

  remember(visit: Visit, place: string[] | undefined): void {
    const [{ view }, kind] = [visit.command, kindOf(visit)];
    const places = this.#lastPlaces.get(view) ?? new Map();
    if (!place) places.delete(kind);
    else if (kind !== "") this.#lastPlaces.set(view, places.set(kind, { place, folder: visit.folder }));
  }

  async answer(visit: Visit): Promise<KeeperAnswer> {
    const { name, inside } = visit.program;
    const outside = await answerOutside(visit);
    if (outside) return outside;
    if (name === "git") return this.#git.answer(visit);
    if (name === "gh") return answerGh(visit);
    return DOOR_PROGRAMS.includes(name) ? answerDocker(visit) : runHere([inside, name, ...visit.standIn.args]);
  }

  /** Whatever goes wrong runs nothing. */
  refusalOf = (thrown: unknown): KeeperAnswer => {
    if (thrown instanceof DoorRefusal) return ["refuse", thrown.message];
    this.onFailure(thrown);
    const cause = messageOf(thrown).replace(/\.?\s*$/, "");
    return [
      "refuse",
      `The door could not be opened, so nothing ran: ${cause}. Ask the person to run \`shiin doctor\`.`,
    ];
  };

  #find(name: string, view: SandboxView, env: Environment): DoorProgram | undefined {
    const found = this.#found.get(view) ?? new Map();
    this.#found.set(view, found);
    if (!(performance.now() - found.get(name)?.at < LOOKUP_MS))
      found.set(name, { at: performance.now(), program: findDoorProgram(name, env, view.profile.places) });
    return found.get(name).program;
  }
}

/** Calls of one kind get the same mounts. Empty for gh and docker, whose settings lie at a new path for each call. */
function kindOf({ program, standIn }: Visit): string {
  if (program.name !== "git") return "";
  const { words } = parseGitLine(standIn.args, standIn.cwd);
  const need = gitNeedOf(words);
  return need === "nothing" ? "" : `${need} ${configures(words)}`;
}
