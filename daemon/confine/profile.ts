import type { Grant } from "../../proto/action.ts";
import type { RiskSignal } from "../../proto/policy.ts";
import { Recent } from "../base/recent.ts";
import { type Action, type Effect, isChange, isWithin, type Places, temporaryFolderOf } from "../engine/action.ts";
import { decide } from "../engine/decide.ts";
import type { DocumentLimits } from "../engine/documents.ts";
import { isMigration } from "../engine/migrations.ts";
import { matchesType } from "../engine/patterns/names.ts";
import { anyPath } from "../engine/patterns/paths.ts";
import { aliasesOf } from "../engine/patterns/spellings.ts";
import type { Policy } from "../engine/policy.ts";
import { isListedSecret } from "../engine/secrets.ts";
import { type CompiledRule, restricts } from "../engine/selectors.ts";
import { NO_USAGE } from "../engine/usage.ts";
import { ACCESS_TYPES, type Access, CLOSED, meet, type PathAccess } from "./access.ts";
import { type ProfileInput, pathGrantsOf, profileKeyOf } from "./profile-input.ts";
import { allowingStartsOf, guardedFoldersOf, hides, hidingStartsOf, spelledNamesOf } from "./profile-patterns.ts";

/** What only the disk can say about a path. */
export interface Facts {
  isSecret?: boolean;
  /** It is, or lies in, a folder that a build or install remakes. */
  isRemade?: boolean;
  /** It is a folder, which is listed and not read, and is changed as a whole. */
  isFolder?: boolean;
}

type Level = "allowed" | "ceiling" | "approvable";

/** Stands for a name that nobody has chosen yet. Only a pattern that takes every name matches it. */
const ANY_NAME = "\ue000".repeat(40);

export class Profile {
  /** Equal for profiles that give equal answers. */
  readonly key: string;
  readonly places: Places;
  readonly #input: ProfileInput;
  readonly #policies: Policy[];
  readonly #grants: (Grant & { kind: "scoped" })[];
  readonly #limits: ((path: string) => PathAccess)[];
  readonly #patterns: ((path: string, places: Places) => boolean)[];
  readonly #hostFiles: Record<"commands" | "credentials", (path: string, places: Places) => boolean>;
  readonly #telling: (path: string, places: Places) => boolean;
  readonly #guardedFolders: Set<string>;
  /** Paths that match the same patterns get the same answer. */
  readonly #answers = new Map<string, PathAccess>();
  /** Each launch asks about the same few paths again. */
  readonly #recent = new Recent<PathAccess>(256);

  constructor(input: ProfileInput) {
    const { policies, places, task } = input;
    this.key = profileKeyOf(input);
    this.places = places;
    this.#input = input;
    this.#guardedFolders = new Set(guardedFoldersOf(input));
    this.#telling = anyPath(spelledNamesOf(input).map((name) => `/${name}`));
    this.#hostFiles = {
      commands: anyPath(input.hostFiles.commands),
      credentials: anyPath(input.hostFiles.credentials),
    };
    this.#policies = policies.map((policy) => ({ ...policy, documents: undefined }));
    this.#grants = pathGrantsOf(input);
    this.#limits = policies.flatMap(({ documents }) => documents?.limits ?? []).map((each) => limitOf(each, places));
    this.#patterns = [task?.scope?.paths ?? [], ...this.#grants.map(({ scope }) => [scope.resource])].map(anyPath);
  }

  /** False only for a name that gets the same answer as any other new entry of its folder. Far quicker than `of`. */
  isTelling(name: string): boolean {
    return this.#guardedFolders.has(name) || this.#telling(`/${name.normalize()}`, this.places);
  }

  /** Whether a hidden folder of this name lies on the way to something guarded, as `.claude` does. */
  leadsToGuarded(name: string): boolean {
    return this.#guardedFolders.has(name);
  }

  get isScoped(): boolean {
    return Boolean(this.#input.task?.scope?.paths?.length);
  }

  /** For one canonical path. */
  of(path: string, facts: Facts = {}): PathAccess {
    const key = `${+!facts.isSecret}${+!facts.isRemade}${+!facts.isFolder}${path}`;
    const judged = () =>
      this.#limits.reduce((least, limit) => meet(least, limit(path)), this.#ruled(path.normalize(), facts));
    return this.#recent.get(key) ?? this.#recent.set(key, judged());
  }

  /** For whatever may be created in a folder, at any depth. */
  below(folder: string, { isRemade }: Facts = {}): PathAccess {
    const child = `${folder === "/" ? "" : folder}/${ANY_NAME}`;
    return meet(this.of(child, { isRemade }), this.of(`${child}/${ANY_NAME}/${ANY_NAME}`, { isRemade }));
  }

  get policyKey(): string {
    return this.#policies.map(({ digest }) => digest).join();
  }

  /** Another project's restrictions, for the same agent. */
  forNeighbour(policies: readonly Policy[], places: Places): Profile {
    return new Profile({ ...this.#input, policies, places, task: null, grants: [] });
  }

  /** A team's restrictions for a repository in the workspace, where `./` means its top. Undefined without a team. */
  forRepository(top: string): Profile | undefined {
    const ceilings = this.#input.policies.filter(({ snapshot }) => snapshot.ceiling && snapshot.within === undefined);
    return ceilings.length > 0 ? this.forNeighbour(ceilings, { ...this.places, root: top }) : undefined;
  }

  /** Where the patterns that allow any command begin: no other folder can be open. */
  get starts(): string[] {
    return allowingStartsOf(this.#input);
  }

  /** Where the patterns that restrict reading begin. */
  get hiddenStarts(): string[] {
    return hidingStartsOf(this.#input);
  }

  /** Whether a restriction of the user's spells this folder name, so that it means what lies in such folders. */
  restrictsUnder(name: string, access: "read" | "write"): boolean {
    const spells = (rule: CompiledRule) =>
      (access === "read" ? hides : restricts)(rule) && rule.resources?.some((glob) => glob.includes(name));
    return this.#policies.some(({ rules }) => rules.some((rule) => rule.layer !== "built-in" && spells(rule)));
  }

  #ruled(path: string, facts: Facts): PathAccess {
    const { places } = this;
    const { isRemade = false, isFolder = false } = facts;
    const isSecret = facts.isSecret || isListedSecret(path, places) || this.#hostFiles.credentials(path, places);
    const runsCommands = !path.includes("/node_modules/") && this.#hostFiles.commands(path, places);
    // The folders that lead to Shiin's own files are kept in place without being made read-only.
    const isTree = isFolder && !leadsToProtected(path, places);
    const effect: Effect = { kind: "path", value: path, confidence: "exact", action_type: "fs.read" };
    const isScratch = temporaryFolderOf(path, places) !== undefined;
    const holdsMigrations = isMigration(path, places.root);
    const matched = this.#policies.map(({ selectors, snapshot: { within } }) =>
      selectors.byPath(effect, within === undefined ? places : { ...places, root: within }),
    );
    const flags = [
      isSecret,
      runsCommands,
      isRemade,
      isFolder,
      isTree,
      isScratch,
      holdsMigrations,
      isWithin(path, places.root),
      ...this.#policies.map(({ selectors }) => selectors.isNotSecret(effect, places)),
      /\/\.git(\/|$)/i.test(path),
    ];
    const matches = this.#patterns.map((matchesPath) => matchesPath(path, places));
    const signature = `${[...flags, ...matches].map(Number).join("")}${matched.map((rules) => rules.map(({ key }) => key)).join(";")}`;
    let answer = this.#answers.get(signature);
    if (!answer) {
      const signals: RiskSignal[] = [];
      if (isSecret) signals.push("secret_path");
      if (runsCommands) signals.push("host_commands");
      const probe = { ...effect, signals, ...(isTree && { tree: true as const }) };
      answer = this.#decide(probe, isFolder, isRemade || isScratch, matched.flat().some(restrictsShell));
      this.#answers.set(signature, answer);
    }
    return answer;
  }

  #decide(probe: Effect, isFolder: boolean, isOutOfScope: boolean, mayRestrictShell: boolean): PathAccess {
    const { agent, session, task: active } = this.#input;
    // A mount cannot count, and a scope is about the work itself, not its build output or temporary files.
    const task = active && { ...active, limits: undefined, ...(isOutOfScope && { scope: undefined }) };
    const judge = (type: string, requestType: string) => {
      // Code finds its files by itself, as a sweep does.
      const effect: Effect = { ...probe, action_type: type, swept: true };
      if (!isChange(effect)) effect.signals = effect.signals?.filter((signal) => signal !== "host_commands");
      else if (isMigration(effect.value, this.places.root)) effect.purpose = "migration";
      const action: Action = {
        id: "profile",
        session,
        agent,
        action_type: requestType,
        task: task?.id ?? null,
        host: { name: "profile" },
        places: this.places,
        effects: [effect],
        commands: [],
      };
      return decide(this.#policies, {
        action,
        task,
        usage: NO_USAGE,
        mode: "attended",
        now: null,
        grants: this.#grants,
      });
    };
    const permits = (type: string): Record<Level, boolean> => {
      const alone = judge(type, type);
      // A rule may restrict a path for shell commands only. One that holds every command says nothing about paths.
      const inShell = (mayRestrictShell ? judge(type, "shell.exec").findings : []).filter(
        ({ rule }) => rule && this.#namesPaths(rule.layer, rule.id),
      );
      const results = [...alone.findings.filter(({ stage }) => stage !== "capability"), ...inShell].map(
        ({ result }) => result,
      );
      const approvable = !results.includes("deny");
      const ceiling = approvable && (alone.grant !== undefined || !results.includes("pending"));
      return { allowed: ceiling && alone.decision === "allow", ceiling, approvable };
    };
    const reads = (isFolder ? ["fs.list"] : ACCESS_TYPES.read).map(permits);
    const creating = permits("fs.create");
    // Each question costs a call to Cedar, and a denial settles the rest.
    const isSettled = [...reads, creating].some(({ approvable }) => !approvable);
    const writes = isSettled
      ? [creating]
      : ACCESS_TYPES.write.map((type) => (type === "fs.create" ? creating : permits(type)));
    const level = (key: Level): Access => {
      if (!reads.every((each) => each[key])) return "none";
      return writes.every((each) => each[key]) ? "write" : "read";
    };
    return {
      allowed: level("allowed"),
      ceiling: level("ceiling"),
      approvable: level("approvable"),
      isCreatable: creating.allowed,
    };
  }

  #namesPaths(layer: string, id: string): boolean {
    return this.#policies.some(({ rules }) =>
      rules.some((rule) => rule.layer === layer && rule.id === id && rule.resources),
    );
  }
}

function restrictsShell(rule: CompiledRule): boolean {
  return restricts(rule) && (rule.action_types ?? []).some((pattern) => matchesType(pattern, "shell.exec"));
}

function leadsToProtected(folder: string, { root, home, state, install, guarded = [] }: Places): boolean {
  return [root, home, state, install, ...guarded].some((path) => isWithin(path, folder));
}

/** A document's list of allowed paths leaves the read-only system alone, as a missing rule does. */
function limitOf({ forbidden, allowed }: DocumentLimits, places: Places): (path: string) => PathAccess {
  const [isForbidden, isExcepted] = [anyPath(forbidden?.paths ?? []), anyPath(forbidden?.except ?? [])];
  const [mayRead, mayWrite] = [anyPath(allowed?.read ?? ["/**"]), anyPath(allowed?.write ?? ["/**"])];
  return (path) => {
    const names = [
      path,
      ...aliasesOf({ kind: "path", value: path, confidence: "exact", action_type: "fs.read" }, places),
    ];
    if (names.some((name) => isForbidden(name, places) && !isExcepted(name, places))) return CLOSED;
    const isCreatable = mayWrite(path, places);
    return {
      allowed: !mayRead(path, places) ? "none" : isCreatable ? "write" : "read",
      ceiling: "write",
      approvable: "write",
      isCreatable,
    };
  };
}
