import type { LayerName, Rule } from "../../proto/policy.ts";
import type { Command, Effect, Places } from "./action.ts";
import { ANY_PLAIN, CommandIndex } from "./patterns/commands.ts";
import { hostPatternsOf, parseHostPattern } from "./patterns/names.ts";
import { anyPathUnder, PathIndex, WORKTREES } from "./patterns/paths.ts";
import { aliasesOf, trueNamesOf } from "./patterns/spellings.ts";

/** The presets' rule against secret files. Like the signal, it spares what is known to be no secret. */
export const SECRETS_RULE = "no-secrets";

/** The presets' rule for a host that also takes writes. The sandbox opens a host to the whole line, unread code included. */
export const PUBLIC_API_RULE = "read-github-api";

export interface CompiledRule extends Rule {
  layer: LayerName;
  /** Unique in the snapshot: the id of its Cedar policy. */
  key: string;
  /** For a preset's pending rule: the allow rules whose effects it does not hold. */
  overriddenBy?: CompiledRule[];
}

export interface CommandRules {
  matching: CompiledRule[];
  /** Those whose pattern starts with the program's literal name. */
  naming: CompiledRule[];
}

/**
 * Finds the rules whose patterns match an effect. An allow rule sees only what would really happen: the resolved
 * path and the normalized command. A restriction also sees every other spelling.
 */
export class Selectors {
  /** The rules that name branches. */
  readonly byBranches: CompiledRule[];
  readonly namesWorktrees: boolean;
  readonly #resources = new PathIndex<CompiledRule>();
  readonly #exceptions = new PathIndex<CompiledRule>();
  readonly #commands = new CommandIndex<CompiledRule>();
  readonly #anyPlain: CompiledRule[] = [];
  readonly #hosts = new Map<string, { rule: CompiledRule; port?: number }[]>();

  readonly #notSecret = new PathIndex<true>();

  constructor(rules: CompiledRule[], notSecret: readonly string[] = []) {
    this.byBranches = rules.filter(({ branches }) => branches);
    this.namesWorktrees = rules.some(({ resources }) => resources?.some((glob) => glob.startsWith(WORKTREES)));
    for (const glob of notSecret) this.#notSecret.add(glob, true, true);
    for (const rule of rules) {
      // What is restricted in the workspace is restricted in the project's other worktrees too.
      for (const glob of rule.resources ?? []) this.#resources.add(glob, rule, restricts(rule));
      for (const glob of rule.except ?? []) this.#exceptions.add(glob, rule, true);
      for (const pattern of rule.commands ?? []) {
        if (pattern === ANY_PLAIN) this.#anyPlain.push(rule);
        else this.#commands.add(pattern, rule);
      }
      for (const { host, port } of (rule.hosts ?? []).map(parseHostPattern)) {
        if (!this.#hosts.get(host)?.push({ rule, port })) this.#hosts.set(host, [{ rule, port }]);
      }
    }
  }

  byPath(effect: Effect, places: Places): CompiledRule[] {
    const rules = effect.deep ? this.#byTree(effect, places) : this.#byPath(effect, places);
    const isSpared = rules.some(({ id }) => id === SECRETS_RULE) && this.isNotSecret(effect, places);
    return isSpared ? rules.filter(({ id }) => id !== SECRETS_RULE) : rules;
  }

  /** Whether the policy declares the file itself not secret, or it is a new env file. */
  isNotSecret({ kind, value, newEnvFile }: Effect, places: Places): boolean {
    return kind === "path" && (newEnvFile === true || this.#notSecret.match(value, places).length > 0);
  }

  /** The sandbox opens all that such an effect reaches, so an allow rule must cover more than the folder's own name. */
  #byTree(effect: Effect, places: Places): CompiledRule[] {
    const below = this.#byPath({ ...effect, value: anyPathUnder(effect.value), spelt: undefined }, places);
    return this.#byPath(effect, places).filter((rule) => restricts(rule) || below.includes(rule));
  }

  #byPath(effect: Effect, places: Places): CompiledRule[] {
    if (effect.kind !== "path") return [];
    const trueNames = trueNamesOf(effect.value, places);
    const aliases = aliasesOf(effect, places);
    const rules = this.#matching("match", trueNames, places);
    if (aliases.length === 0 && !effect.caseless) return rules;

    // `.GIT/config` is `.git/config` on a volume that ignores case.
    const ways = effect.caseless ? (["match", "matchCaseless"] as const) : (["match"] as const);
    const spellings = [trueNames, ...aliases.map((alias) => [alias])];
    const restrictions = ways.flatMap((way) => spellings.flatMap((names) => this.#matching(way, names, places)));
    // An allow rule's exception restricts, so it sees aliases too. A record with no `links` was decided without them.
    const seen = places.links ? spellings.flat() : trueNames;
    const excepted = ways.flatMap((way) => seen.flatMap((name) => this.#exceptions[way](name, places)));
    return [...rules.filter((rule) => !restricts(rule) && !excepted.includes(rule)), ...restrictions.filter(restricts)];
  }

  byCommand(command: Command): CommandRules {
    const direct = this.#commands.match(command.text, command.program);
    return {
      matching: [
        ...direct.map(({ tag }) => tag),
        ...(command.kind === "plain" ? this.#anyPlain : []),
        ...(command.aliases ?? []).flatMap((alias) => this.restrictionsOn(alias)),
      ],
      naming: direct.filter(({ names }) => names).map(({ tag }) => tag),
    };
  }

  restrictionsOn(text: string): CompiledRule[] {
    return this.#commands
      .match(text.trim())
      .map(({ tag }) => tag)
      .filter(restricts);
  }

  byHost(effect: Effect): CompiledRule[] {
    if (this.#hosts.size === 0) return [];
    const named = hostPatternsOf(effect).flatMap((pattern) => this.#hosts.get(pattern) ?? []);
    const unknownHost = effect.host === undefined && effect.action_type.startsWith("net.");
    const anywhere = unknownHost ? (this.#hosts.get("*") ?? []).filter(({ rule }) => restricts(rule)) : [];
    // A port that is not known could be the one that a restriction names.
    return [...named, ...anywhere]
      .filter(
        ({ rule, port }) => port === undefined || (effect.port === undefined ? restricts(rule) : port === effect.port),
      )
      .map(({ rule }) => rule);
  }

  /** The rules whose `resources` match one of a file's names, and whose `except` matches none. */
  #matching(way: "match" | "matchCaseless", names: string[], places: Places): CompiledRule[] {
    const rules = names.flatMap((name) => this.#resources[way](name, places));
    if (!rules.some((rule) => rule.except)) return rules;
    const excepted = names.flatMap((name) => this.#exceptions[way](name, places));
    return rules.filter((rule) => !excepted.includes(rule));
  }
}

export function restricts(rule: CompiledRule): boolean {
  return rule.effect !== "allow";
}
