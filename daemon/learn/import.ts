// Reads the permission lists from Claude Code's settings files, and keeps those that would take effect here.
// Other agents' ignore files come along as deny rules.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isRecord } from "../../proto/canonical.ts";
import type { Rule } from "../../proto/policy.ts";
import { readText } from "../base/files.ts";
import { readHandwrittenJson } from "../base/json.ts";
import { canonicalPath } from "../base/paths.ts";
import { isWithin } from "../engine/action.ts";
import { escapeGlob } from "../engine/patterns/paths.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import type { Context } from "../gate/context.ts";
import { decisiveFindings, describeFinding, shortPath } from "../gate/explanation.ts";
import { machineOf } from "../gate/places.ts";
import { hostNamed } from "../hosts/registry.ts";
import { Policies, type PolicySet, setOf } from "../policy/load.ts";
import { starterPolicy } from "../policy/presets.ts";
import { requireValid, sourceFrom } from "../policy/source.ts";
import type { Amender } from "./amend.ts";
import { isSafeCommand } from "./commands.ts";
import { IGNORE_FILES, importIgnoreFile } from "./ignore-files.ts";
import { importPermissions, type Permission, rulesFrom, type Skipped } from "./permissions.ts";
import { type Selection, tomlOf } from "./rules.ts";
import { impliedBy, type TrialResult, type Tried, tryPermission } from "./trial.ts";

export interface Imported {
  files: string[];
  /** How many permissions take effect. Each of the others is in `skipped`. */
  imported: number;
  rules: Rule[];
  skipped: Skipped[];
}

const passes = ({ verdict }: Tried) => verdict.decision === "allow";

/** The user's settings and the workspace's, whether or not they exist. */
export function usualSettings(root: string, env: NodeJS.ProcessEnv): string[] {
  const inWorkspace = ["", ".local"].map((kind) => join(root, `.claude/settings${kind}.json`));
  return [join(hostNamed("claude-code").wiring.folder(env), "settings.json"), ...inWorkspace];
}

/** Turns permissions into rules for one layer. With no file named, it reads the usual ones. */
export class Importer {
  readonly files: string[];
  readonly ignoreFiles: string[];

  constructor(
    readonly amender: Amender,
    readonly named: string[],
    readonly confines: boolean,
  ) {
    const usual = usualSettings(amender.workspace.root, process.env).filter((file) => existsSync(file));
    const isIgnoreFile = (file: string) => IGNORE_FILES.includes(basename(file));
    const atTop = IGNORE_FILES.map((name) => join(amender.workspace.root, name)).filter((file) => existsSync(file));
    const files = named.length > 0 ? named.map((file) => resolve(file)) : [...usual, ...atTop];
    this.files = files.filter((file) => !isIgnoreFile(file));
    this.ignoreFiles = files.filter(isIgnoreFile);
  }

  /** Every list, whole. */
  async all(): Promise<Imported> {
    const { permissions, skipped } = this.#read(this.files);
    const { kept, lacking } = await this.#effective(permissions);
    const ignored = this.ignoreFiles.map((file) => this.#readIgnoreFile(file));
    return {
      files: [...this.files, ...this.ignoreFiles],
      imported: ignored.reduce((sum, { imported }) => sum + imported, permissions.length - lacking.length),
      rules: await this.#withFreeIds([...rulesFrom(kept), ...ignored.flatMap(({ rules }) => rules)]),
      skipped: [...lacking, ...skipped, ...ignored.flatMap((each) => each.skipped)],
    };
  }

  #readIgnoreFile(file: string) {
    const base = shortPath(canonicalPath(dirname(file)), this.amender.workspace.root, homedir());
    return importIgnoreFile(basename(file), readText(file), escapeGlob(base));
  }

  /**
   * What the person allowed and Shiin would ask about, with the restrictions that carve from it. A file that the
   * repository supplies is not their word, so unless it is named only its restrictions count.
   */
  async unanswered(): Promise<Imported> {
    const files = this.files.filter((file) => this.named.length > 0 || !isCommitted(file, this.amender.workspace.root));
    const own = this.#read(files);
    const skipped = own.skipped.filter(({ list }) => list === "allow");
    const now = await this.#contextWith([]);
    const before = new Map<string, Tried[]>();
    const wanted: Permission[] = [];
    for (const permission of own.permissions.filter(({ effect }) => effect === "allow")) {
      const { list, entry, selection } = permission;
      const { named } = await tryPermission(selection, now, this.confines);
      if (named.every(passes) || before.has(entry)) continue;
      before.set(entry, named);
      if (isTooWide(selection, now.machine.home))
        skipped.push({ list, entry, why: "It would open far more than one tool or folder." });
      else wanted.push(permission);
    }
    const restrictions = this.#read(this.files).permissions.filter(({ effect }) => effect !== "allow");
    const { kept, lacking, results } = await this.#effective(carved(wanted, restrictions));
    const gains = ({ entry }: Permission) =>
      results.get(entry)?.named.some(
        (tried, index) =>
          passes(tried) &&
          !before
            .get(entry)
            ?.slice(index, index + 1)
            .every(passes),
      );
    const allowed = kept.filter((each) => each.effect === "allow" && gains(each));
    const imported = allowed.filter(({ entry }) => !lacking.some((each) => each.entry === entry)).length;
    const rules = await this.#rulesOf(carved(allowed, restrictions));
    return { files, imported, rules, skipped: [...lacking, ...skipped] };
  }

  #read(files: string[]) {
    const userFolder = hostNamed("claude-code").wiring.folder(process.env);
    return importPermissions(
      files.map((file) => {
        const settings = readHandwrittenJson(file);
        const base = dirname(file) === userFolder ? shortPath(userFolder, this.amender.workspace.root, homedir()) : ".";
        return { permissions: isRecord(settings) && settings.permissions, base };
      }),
    );
  }

  /** An allow that takes effect only in part is both `kept` and `lacking`. */
  async #effective(given: Permission[]) {
    const byName = await this.#contextWith(given);
    const completed: Permission[] = [];
    for (const each of given) {
      const isCommand = each.effect === "allow" && each.selection.commands;
      const [plain] = isCommand ? (await tryPermission(each.selection, byName, this.confines)).named : [];
      completed.push({ ...each, implied: plain && impliedBy(each.selection, plain) });
    }
    const context = await this.#contextWith(completed);
    const results = new Map<string, TrialResult>();
    const kept = completed.filter(({ effect }) => effect !== "allow");
    const lacking: Skipped[] = [];
    for (const permission of completed.filter(({ effect }) => effect === "allow")) {
      const { list, entry, selection } = permission;
      const { named, implied } = await tryPermission(selection, context, this.confines);
      results.set(entry, { named, implied });
      const works = named.some(passes);
      // Where the command names its own host, a made-up argument would be read as another.
      const telling = permission.implied?.length ? implied : [...implied, ...named.slice(1)];
      const stopped = (works ? telling : named).find((tried) => !passes(tried));
      if (works) kept.push(permission);
      if (stopped) lacking.push({ list, entry, why: `${works ? "Only in part: " : ""}${describeStop(stopped)}` });
    }
    return { kept, lacking, results };
  }

  #rulesOf(permissions: Permission[]): Promise<Rule[]> {
    return this.#withFreeIds(rulesFrom(permissions));
  }

  async #withFreeIds(rules: Rule[]): Promise<Rule[]> {
    const taken = new Set(await this.amender.takenIds());
    return rules.map((rule) => {
      let { id } = rule;
      for (let count = 2; taken.has(id); count++) id = `${rule.id}-${count}`;
      taken.add(id);
      return { ...rule, id };
    });
  }

  async #contextWith(permissions: Permission[]): Promise<Context> {
    const { store, workspace } = this.amender;
    const policies = await this.#policiesWith(await this.#rulesOf(permissions));
    return { store, workspace, machine: machineOf(process.env), policies };
  }

  /** Before `shiin setup`, the standard preset stands for the project's policy. */
  async #policiesWith(rules: Rule[]): Promise<PolicySet> {
    const current = await this.amender.inForce();
    if (current.governs) return rules.length > 0 ? (await this.amender.withRules(rules)).policies : current;
    const loader = new Policies(DOCUMENT_FORMAT);
    const source = sourceFrom(starterPolicy("standard") + (rules.length > 0 ? tomlOf(rules) : ""), this.amender.file);
    return setOf(await loader.merged(await loader.user(this.amender.store), requireValid(source)));
  }
}

function describeStop({ sample, verdict }: Tried): string {
  const [finding] = decisiveFindings(verdict);
  const outcome = verdict.decision === "deny" ? "denied" : "held";
  return `\`${sample}\` is still ${outcome}. ${finding ? describeFinding(finding) : ""}`.trim();
}

/** Any code at all, every host, or a whole disk or home. As a rule, it would serve every agent and command. */
function isTooWide({ commands: [pattern] = [], hosts = [], resources = [] }: Selection, home: string): boolean {
  if (pattern === undefined)
    return hosts.some((host) => /^\*(?:\.\w+)?$/.test(host)) || resources.some((glob) => spansHome(glob, home));
  const [stem = "", rest] = pattern.split(/\{, \*\}|\*/);
  const words = stem.trim().split(" ");
  const choosesCode = words.length === 1 || /^(-.*|run|exec|eval|dlx|shell)$/.test(words.at(-1) ?? "");
  return rest !== undefined && choosesCode && !stem.startsWith("./") && !isSafeCommand(stem.trim());
}

/** Whether it is all of the home or of a folder above it, however that is spelt. */
function spansHome(glob: string, home: string): boolean {
  const [, start] = /^(~|(?:\/[^*/]+)*)\/(?:\*\/)*\*\*/.exec(glob) ?? [];
  return start !== undefined && (start === "~" || isWithin(home, canonicalPath(start || "/")));
}

/**
 * The allows, and no more of the restrictions than keeps them as narrow as the host has them. A path becomes an
 * exception, since a restriction on it would also hide it from the project's own tools in the sandbox.
 */
function carved(allows: Permission[], restrictions: Permission[]): Permission[] {
  const familyOf = ({ commands, hosts }: Selection) =>
    commands ? (/^[^ {]*/.exec(commands[0] ?? "")?.[0] ?? "") : hosts ? "/host" : "/tool";
  const families = allows.flatMap(({ selection }) => (selection.resources ? [] : familyOf(selection)));
  const overlaps = (one: string, other: string) => one === other || [one, other].some((each) => each.includes("*"));
  const exceptionsTo = ({ action_types = [] }: Selection) =>
    restrictions.flatMap(({ selection }) => {
      const applies = selection.action_types?.some((type) => type === "fs.read" || action_types.includes(type));
      return applies ? (selection.resources ?? []) : [];
    });
  return [
    ...allows.map((each) => {
      const except = each.selection.resources ? exceptionsTo(each.selection) : [];
      return except.length > 0 ? { ...each, selection: { ...each.selection, except } } : each;
    }),
    ...restrictions.filter(
      ({ selection }) => !selection.resources && families.some((each) => overlaps(each, familyOf(selection))),
    ),
  ];
}

function isCommitted(file: string, root: string): boolean {
  if (dirname(dirname(file)) !== root) return false;
  if (file.endsWith("/settings.json")) return true;
  const args = ["-c", "core.fsmonitor=false", "ls-files", "--", ".claude", file];
  const listed = spawnSync("git", args, { cwd: root, encoding: "utf8" }).stdout ?? "";
  // A committed link in the folder's place brings the file with it.
  return listed.split("\n").some((path) => [".claude", ".claude/settings.local.json"].includes(path.toLowerCase()));
}
