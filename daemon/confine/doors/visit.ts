// One call to a door, from the stand-in's request until the program has ended.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { nameOf } from "../../base/bytes.ts";
import { attempt } from "../../base/disk.ts";
import { type Effect, isWithin } from "../../engine/action.ts";
import { isLoopback } from "../../engine/patterns/names.ts";
import type { Launch } from "../launch.ts";
import type { Plan } from "../launcher.ts";
import type { Mount, Regions } from "../mounts.ts";
import type { Address, Permit } from "../network/gatekeeper.ts";
import type { Opening } from "../openings.ts";
import { linkOf } from "../processes.ts";
import type { Errand, LaunchTerms } from "../terms.ts";
import { type Environment, searchPathOf } from "../toolchains.ts";
import {
  assignmentsOf,
  DoorRefusal,
  type FileAndArgv,
  type KeeperAnswer,
  pick,
  runAtDoor,
  runOutside,
  STAY,
  spaceWordsOf,
  variablesIn,
  WATCH,
} from "./answers.ts";
import type { Doors } from "./doors.ts";
import { removeFolder } from "./keeper.ts";
import type { DoorProgram } from "./stand-ins.ts";
import type { Asker, DoorCall, DoorPass } from "./terms.ts";

/** What a stand-in says of itself. Only `pid` and `cwd` are the kernel's word. */
export interface StandIn {
  pid: number;
  cwd: string;
  args: string[];
  env: Environment;
  umask: number;
}

/** A program that a door program has started, stopped before its first instruction. */
export interface StartedProgram {
  /** The file that was loaded. For a script, that is its interpreter. */
  file: string;
  argv: string[];
  cwd: string;
  env: Environment;
  /** Those of its variables that the door's programs have set. */
  changed: Environment;
  /** The arguments of the program that started it. */
  parentArgv: string[];
}

export interface Door {
  program: FileAndArgv;
  cwd: string;
  env: Environment;
  openings: Opening[];
  /** Turns the calling command's view of the disk into the door's, and gives the mounts that only the door has. */
  shape(regions: Regions): Mount[] | Promise<Mount[]>;
  /** None of its mounts stands on a file that confined code can remove, so they may be made ahead of the decision. */
  isPlain?: boolean;
  /** Without this, a link that confined code could have made leads nowhere. */
  followsLinks?: boolean;
  /** Whether the door may connect there. Otherwise the calling command's own terms decide. */
  reaches(address: Address): boolean | Promise<boolean>;
  /** Where a program that it starts is to run. Undefined means inside. */
  route(started: StartedProgram): KeeperAnswer | undefined | Promise<KeeperAnswer | undefined>;
  /** A program is to run elsewhere. What this gives is called when that has ended, and may refuse to let the door go on. */
  waitFor?: ((started: StartedProgram) => () => Promise<void>) | undefined;
  /** A program stays. What this gives is called as that exits, and may end the door. */
  check?: ((started: StartedProgram) => (() => Promise<void>) | undefined) | undefined;
}

export interface InsideOptions extends Partial<Pick<Errand, "shape">> {
  openings?: Opening[];
  ended?(): void;
}

/** What any door gets of the host's variables. */
const HOST_VARIABLES = /^(?:HOME|USER|LOGNAME|SSL_CERT_(?:FILE|DIR)|XDG_CONFIG_HOME)$/;
/** And of those from inside. They change only how output looks. */
export const APPEARANCE = /^(?:TERM|COLORTERM|COLUMNS|LINES|NO_COLOR|CLICOLOR(?:_FORCE)?|TZ|LANG(?:UAGE)?|LC_[A-Z]+)$/;
/** The keeper puts a door's root together here. */
const DOOR_ROOT = /^\/dev\/pts\/root(?=\/|$)/;

const hostEnvs = new WeakMap<Launch, Environment>();

export class Visit {
  /** The confined command on whose behalf all of this runs. */
  readonly command: Launch;
  /** The door call from which this one comes, as when a hook calls git. */
  readonly outer: Visit | undefined;
  /** Run in order when the program has ended, before the stand-in does. */
  readonly afterwards: (() => unknown)[] = [];
  /** Run after those, perhaps more than once. */
  readonly atLast: (() => void)[] = [];
  /** By the stopped process that stands for a program which runs elsewhere, or by the one that is watched. */
  readonly #waits = new Map<number, () => Promise<void>>();
  #open: { door: Door; launch: Launch; env: Environment } | undefined;
  #folder: string | undefined;

  constructor(
    readonly doors: Doors,
    /** The launch in which the stand-in runs. */
    readonly caller: Launch,
    readonly program: DoorProgram,
    readonly standIn: StandIn,
    readonly asker: Asker,
  ) {
    this.outer = caller.terms.errand?.visit;
    this.command = this.outer?.command ?? caller;
  }

  get places() {
    return this.command.view.profile.places;
  }

  get isCallerAlive(): boolean {
    return linkOf(this.standIn.pid, "ns/uts") === this.caller.tag;
  }

  /** The host's variables, with a PATH on which no confined command can have put a program. */
  get hostEnv(): Environment {
    const { command, places } = this;
    const env = hostEnvs.get(command) ?? { ...command.env, PATH: searchPathOf(command.env, places).join(":") };
    hostEnvs.set(command, env);
    return env;
  }

  /** A folder for this call alone, which confined commands cannot see. */
  get folder(): string {
    if (this.#folder === undefined) {
      this.#folder = mkdtempSync(join(this.doors.keeper.folder, "call-"));
      mkdirSync(join(this.#folder, "tmp"));
    }
    return this.#folder;
  }

  /** The door's temporary folder, which has the same path outside. */
  get temp(): string {
    return join(this.folder, "tmp");
  }

  /** Throws the refusal, if the gate does not allow the call. */
  async decide(call: DoorCall, { waits = true } = {}): Promise<DoorPass> {
    const decided = await this.command.terms.doors?.decide(call, waits ? this.asker : undefined);
    if (!decided || "refusal" in decided) throw new DoorRefusal(decided?.refusal ?? "This command has no doors.");
    return decided;
  }

  /** Whether a confined command could have written the file, or the way to it. */
  isProjects(path: string): boolean {
    const { root, home, temp } = this.places;
    const region = this.command.regions.at(path);
    const isTemporary = temp.some((folder) => isWithin(path, folder) && !isWithin(home, folder));
    return (isWithin(path, root) && !isWithin(home, root)) || isTemporary || region?.access === "write";
  }

  async open(door: Door): Promise<KeeperAnswer> {
    const { temp } = this;
    const errand: Errand = {
      visit: this,
      isDoor: true,
      shape: async (regions) => {
        // Confined code writes the private caches, and programs find settings there.
        for (const [path, { source }] of regions) if (source && isWithin(path, this.places.home)) regions.delete(path);
        return [
          ...(await door.shape(regions)),
          { kind: "bind", path: temp, value: temp, access: "write", creates: true },
        ];
      },
      permit: async (address, server): Promise<Permit> =>
        (await door.reaches(address)) ? "named" : this.command.permit(address, server),
    };
    const { env: hostEnv, pid } = this.command;
    const request = { words: [], cwd: door.cwd, env: hostEnv, pid };
    const { launch, plan } = await this.doors.space.launch(this.#termsOf(errand, door.openings), [], request);
    // What a program asks for by name is looked for inside as well, to be run there.
    const further = (this.standIn.env.PATH ?? "").split(":").filter(isAbsolute);
    const env = {
      ...pick(hostEnv, HOST_VARIABLES),
      ...pick(this.standIn.env, APPEARANCE),
      ...pick(plan.variables, /^(?:https?|no)_proxy$/i),
      PATH: [
        ...new Set([dirname(this.program.file), ...(this.hostEnv.PATH ?? "").split(":").filter(Boolean), ...further]),
      ].join(":"),
      TMPDIR: temp,
      ...door.env,
    };
    this.#open = { door, launch, env };
    const place = spaceWordsOf(plan);
    // A mount is skipped if its file is missing, so none may depend on a file that is made while the call is decided.
    const isMadeLater = ({ kind, value = "" }: Mount) =>
      kind === "bind" && value !== temp && isWithin(value, this.folder);
    const isForeseeable = door.isPlain && !plan.mounts.some(isMadeLater);
    this.doors.remember(this, isForeseeable ? place : undefined);
    const linkless = door.followsLinks ? [] : writableIn(plan, temp);
    return runAtDoor(door.program, place, { cwd: plan.cwd, env, umask: this.standIn.umask, linkless });
  }

  /** A process of the door has loaded a program. The first is about to load the door program itself. */
  async onExec(pid: number): Promise<KeeperAnswer> {
    if (!this.#open) throw new DoorRefusal("The door is not open.");
    const { door, launch, env } = this.#open;
    if (launch.tag === undefined) {
      await this.doors.space.start(launch, linkOf(pid, "ns/uts") ?? "");
      return STAY;
    }
    const pathOf = (name: string) => (linkOf(pid, name) ?? "").replace(DOOR_ROOT, "") || "/";
    const all = variablesIn(wordsOf(pid, "environ"));
    const started: StartedProgram = {
      file: pathOf("exe"),
      argv: wordsOf(pid, "cmdline"),
      cwd: pathOf("cwd"),
      env: all,
      changed: Object.fromEntries(Object.entries(all).filter(([name, value]) => env[name] !== value)),
      parentArgv: wordsOf(parentOf(pid), "cmdline"),
    };
    const answer = (await door.route(started)) ?? this.runInside(argvOf(started), started.cwd, {});
    const wait = answer === STAY ? door.check?.(started) : door.waitFor?.(started);
    if (wait) this.#waits.set(pid, wait);
    return answer === STAY && wait ? WATCH : answer;
  }

  /** A watched program, or one that ran in a stopped process's place, has ended. Throws if that must look as if it had failed. */
  async onReturn(pid: number): Promise<KeeperAnswer> {
    const resume = this.#waits.get(pid);
    this.#waits.delete(pid);
    try {
      await resume?.();
      return STAY;
    } finally {
      if (!this.#open) await this.end();
    }
  }

  /** Runs a program in a sandbox like the caller's, with the caller's variables and these. */
  runInside(argv: string[], cwd: string, variables: Environment, options: InsideOptions = {}): KeeperAnswer {
    const { openings = [], shape = () => [], ended } = options;
    const errand: Errand = { visit: this, shape, permit: (address, server) => this.command.permit(address, server) };
    const env = assignmentsOf({ ...this.standIn.env, ...variables });
    // The launcher gets the host's variables, since it is from those that the sandbox takes its toolchains.
    const command = { argvFor: () => ["/usr/bin/env", "-i", "--", ...env, ...argv] };
    const terms = { ...this.#termsOf(errand, openings), command, ended: async () => ended?.() };
    const { program, token } = this.doors.admit(terms);
    return runOutside([program, program, token], cwd, this.command.env);
  }

  /** Never rejects. */
  async end(): Promise<void> {
    for (const work of this.afterwards.splice(0)) await Promise.resolve().then(work).catch(this.doors.onFailure);
    if (this.#open) this.doors.space.release(this.#open.launch);
    this.#open = undefined;
    for (const work of this.atLast) work();
    // The caller need not wait for this.
    if (this.#folder !== undefined) setTimeout(removeFolder, 20, this.#folder).unref();
    this.#folder = undefined;
  }

  #termsOf(errand: Errand, openings: Opening[]): LaunchTerms {
    const { terms } = this.command;
    return {
      ...terms,
      errand,
      command: { argvFor: () => [] },
      openings: [...terms.openings, ...openings],
      changes: [],
      runsUnreadCode: true,
      recheck: async () => this.command.stoppedBecause,
      ended: async () => {},
    };
  }
}

/** Whether one of the effects that were decided is a connection to the address. */
export function isDecided(effects: Effect[], address: Address): boolean {
  return effects.some(({ host, port, action_type }) => {
    if (host === undefined || !action_type.startsWith("net.")) return false;
    const isSameHost = host === address.host || (isLoopback(host) && isLoopback(address.host));
    return isSameHost && (port === address.port || (port === undefined && !isLoopback(host)));
  });
}

/** A program that was asked for by name is looked up again, on the caller's own PATH. */
export function argvOf({ file, argv: [first = file, ...rest] }: StartedProgram): string[] {
  return [first.includes("=") ? file : first, ...rest];
}

export function isNamed(started: StartedProgram, names: RegExp): boolean {
  return names.test(basename(started.argv[0] ?? ""));
}

/** A read-only mount for one of the person's files or folders, if it exists. */
export function lend(source: string | undefined, path = source): Mount[] {
  const real = source !== undefined && isAbsolute(source) && attempt(() => realpathSync.native(source));
  return real && path ? [{ kind: "bind", path, value: real, creates: true }] : [];
}

function writableIn({ mounts }: Plan, except: string): string[] {
  return mounts.filter(({ access, path }) => access === "write" && path !== except).map(({ path }) => path);
}

function parentOf(pid: number): number {
  return Number(/^PPid:\s*(\d+)/m.exec(attempt(() => readFileSync(`/proc/${pid}/status`, "latin1")) ?? "")?.[1] ?? 0);
}

function wordsOf(pid: number, name: string): string[] {
  const words = attempt(() => readFileSync(`/proc/${pid}/${name}`, "latin1").split("\0")) ?? [];
  return words.slice(0, -1).map((word) => nameOf(Buffer.from(word, "latin1")));
}
