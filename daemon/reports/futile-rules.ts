// Allow rules that can never allow anything. Each is tried on examples made from its own patterns, by the real
// classifier and engine. Where examples cannot speak for a whole pattern, the rule gets the benefit of the doubt.
import { Code } from "../../proto/codes.ts";
import type { Diagnostic } from "../../proto/policy.ts";
import { classify } from "../classify/classify.ts";
import { type Action, type Classification, type Effect, isWithin, type Places } from "../engine/action.ts";
import { ANY_NUMBER, expandBraces } from "../engine/patterns/commands.ts";
import { matchesType, parseHostPattern } from "../engine/patterns/names.ts";
import type { Policy } from "../engine/policy.ts";
import { isSecret } from "../engine/secrets.ts";
import type { CompiledRule } from "../engine/selectors.ts";
import { settingOf } from "../engine/stages/risk.ts";
import { effectsOf, type Finding } from "../engine/verdict.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { describeRule } from "../gate/explanation.ts";
import { machineOf } from "../gate/places.ts";
import { verdictUnder } from "../learn/suggest.ts";
import { Policies } from "../policy/load.ts";
import type { Source } from "../policy/source.ts";
import type { Here } from "../workspace/workspace.ts";

interface Obstacle {
  why: string;
  fix: string;
}

const MAX_RULES = 200;
const MAX_EXAMPLES = 64;
/** Stands for a name that no other pattern spells. */
const ANY = "zq7";
/** For a command's `*`: nothing, any word, and the subcommands that most programs only read with. */
const ARGUMENTS = ["", ANY, "list", "ls", "get", "status", "plan"];
const FILE_TYPES = ["fs.read", "fs.write", "fs.create", "fs.delete", "fs.move", "fs.chmod", "fs.list"];
/** Whether these fire depends on the files at the time. */
const PASSING = ["risk.bulk_delete", "risk.uncommitted_work", "risk.opaque_command"];

export async function futileRules(source: Source, file: string, { store, workspace }: Here): Promise<Diagnostic[]> {
  const isTried = ({ id, effect, preset }: Source["policy"]["rules"][number]) =>
    effect === "allow" && !preset && !source.diagnostics.some(({ message }) => message.includes(`\`${id}\``));
  if (!source.policy.rules.some(isTried)) return [];
  const loader = new Policies(DOCUMENT_FORMAT);
  const user = source.name === "user" ? undefined : await loader.user(store).catch(() => undefined);
  const policy = await loader.merged(user, source);
  const trial = new Trial(policy, { ...machineOf(process.env), root: workspace.root });
  const lines = source.text.split("\n");
  const diagnostics: Diagnostic[] = [];
  for (const rule of policy.rules.filter((each) => each.layer === source.name && isTried(each)).slice(0, MAX_RULES)) {
    const obstacle = await trial.obstacleTo(rule);
    if (!obstacle) continue;
    const { id, line = 1 } = rule;
    const message = `Rule \`${id}\` can never allow anything: ${obstacle.why}.`;
    const place = { file, line, text: lines[line - 1] ?? "" };
    diagnostics.push({ severity: "warning", code: Code.ruleNeverMatches, message, fix: obstacle.fix, ...place });
  }
  return diagnostics;
}

class Trial {
  constructor(
    readonly policy: Policy,
    readonly places: Places,
  ) {}

  /** What stops its first example, if something stops them all. */
  async obstacleTo(rule: CompiledRule): Promise<Obstacle | undefined> {
    const { commands, resources, hosts, branches } = rule;
    if (branches) return this.#toPushing(rule);
    const patterns = (commands ?? resources ?? hosts ?? []).flatMap((each) => expandBraces(each) ?? each);
    if (patterns.length > MAX_EXAMPLES || (commands && (resources || hosts || !names(rule, "shell.exec"))))
      return undefined;
    let first: Obstacle | undefined;
    for (const pattern of patterns) {
      const obstacle = commands ? await this.#toCommand(rule, pattern) : this.#toEffects(rule, pattern);
      if (!obstacle) return undefined;
      first ??= obstacle;
    }
    return first;
  }

  #toPushing({ accepts }: CompiledRule): Obstacle | undefined {
    const { decision } = settingOf(this.policy.snapshot.risk?.remote_write);
    if (decision === "allow" || (decision === "pending" && accepts?.includes("remote_write"))) return undefined;
    return bySignal("remote_write", decision, "every push");
  }

  async #toCommand(rule: CompiledRule, pattern: string): Promise<Obstacle | undefined> {
    if (/^\S*[*$]/.test(pattern)) return undefined;
    if (/ (&&|\|\|?) /.test(pattern))
      return { why: `\`${pattern}\` is several commands, and each is judged alone`, fix: "Give each its own pattern." };
    const isOpen = /^\S+ \*/.test(pattern);
    const examples = new Set(
      ARGUMENTS.map((word) =>
        pattern
          .replace(/(?<= )\*/g, word)
          .replaceAll("*", "")
          .replaceAll(ANY_NUMBER, "1")
          .trim(),
      ),
    );
    const obstacles: Obstacle[] = [];
    let spelling: string | undefined;
    for (const example of examples) {
      const argv = example.split(/ +/);
      const found = await classify([{ op: "exec", argv }], { places: this.places, cwd: this.places.root });
      if (!found.commands.some((command) => this.policy.selectors.byCommand(command).matching.includes(rule))) {
        if (!example.includes(ANY)) spelling ??= found.commands.at(-1)?.text;
        continue;
      }
      const obstacle = this.#judge(rule, "shell.exec", found, `\`${example.replaceAll(ANY, "…")}\``, pattern, !isOpen);
      if (!obstacle) return undefined;
      obstacles.push(obstacle);
    }
    if (obstacles.length > 0 || spelling === undefined || pattern.replace(/ ?\*$/, "").includes("*"))
      return obstacles[0];
    return { why: `rules see \`${pattern}\` as \`${spelling}\``, fix: "Write the pattern for that." };
  }

  #toEffects(rule: CompiledRule, pattern: string): Obstacle | undefined {
    const examples = rule.resources ? this.#pathsFor(rule, pattern) : hostsFor(rule, pattern);
    const obstacles = examples.map((effect) =>
      this.#judge(rule, effect.action_type, { effects: [effect], commands: [] }, `\`${pattern}\``, pattern),
    );
    return obstacles.includes(undefined) ? undefined : obstacles[0];
  }

  #pathsFor(rule: CompiledRule, glob: string): Effect[] {
    if (/[[\\$]/.test(glob)) return [];
    const { root, home } = this.places;
    const anchored = glob
      .replace(/^\.(?=\/)|^(?=\*\*)/, () => (glob.startsWith(".") ? root : `${root}/`))
      .replace(/^~/, () => home);
    const paths = [ANY, `${ANY}/${ANY}`].map((deep) =>
      anchored.replaceAll("**", deep).replaceAll("*", ANY).replaceAll("?", "z"),
    );
    // A rule that names no types is there for more than listing.
    const types = FILE_TYPES.filter((type) => names(rule, type));
    const meant = types.length > 1 ? types.filter((type) => type !== "fs.list") : types;
    return paths.flatMap((value) =>
      meant.map((type): Effect => ({ kind: "path", value, confidence: "exact", action_type: type })),
    );
  }

  #judge(rule: CompiledRule, type: string, found: Classification, subject: string, pattern: string, needsAll = false) {
    const action: Action = {
      ...found,
      id: "example",
      session: rule.sessions?.[0] ?? ANY,
      agent: { id: rule.agents?.[0] ?? ANY, assurance: "asserted" },
      action_type: type,
      task: rule.tasks?.[0] ?? null,
      host: { name: "example" },
      places: this.places,
    };
    // A signal that the rule accepts still holds the effects that it does not cover, which says more.
    const isAccepted = ({ result, cause }: Finding) =>
      result === "pending" && rule.accepts?.some((signal) => cause === `risk.${signal}`);
    const findings = verdictUnder(this.policy, action).findings.filter((finding) => !isAccepted(finding));
    const obstacles = findings.map((finding) => this.#obstacleIn(finding, action, subject, pattern, needsAll));
    return obstacles.find(Boolean);
  }

  #obstacleIn(
    finding: Finding,
    action: Action,
    subject: string,
    pattern: string,
    needsAll: boolean,
  ): Obstacle | undefined {
    const { result, stage, cause, rule } = finding;
    if (result === "allow" || PASSING.includes(cause)) return undefined;
    if (result === "uncovered") {
      const lacking = needsAll
        ? effectsOf(finding, action).find((each) => each.action_type.startsWith("net."))
        : undefined;
      if (!lacking || (pattern.includes("*") && !lacking.signals && lacking.value.includes(ANY))) return undefined;
      const why = `${subject} also needs ${lacking.action_type}, which no rule allows it`;
      return lacking.branches
        ? { why, fix: FOR_BRANCHES }
        : { why, fix: 'Add action_types = ["shell.exec", "net.*"].' };
    }
    if (stage === "risk")
      return bySignal(
        cause.replace("risk.", ""),
        result,
        subject,
        action.effects.some(({ branches }) => branches),
      );
    if (cause.startsWith("capability:"))
      return { why: `${cause.replace(":", " ")} refuses ${subject}`, fix: "Narrow that capability." };
    if (!rule) return undefined;
    const other = this.policy.rules.find(({ id, layer }) => id === rule.id && layer === rule.layer);
    const isPartial = other?.branches || (other?.except && /[*?]/.test(pattern));
    if (isPartial) return undefined;
    const why = `${subject} is ${result === "deny" ? "denied" : "held"} by ${describeRule(rule)}, which wins`;
    if (rule.layer === "built-in") return { why, fix: "Remove the rule: nothing overrides that one." };
    if (action.effects.some((each) => isSecret(each, this.places) && isWithin(each.value, this.places.root)))
      return { why, fix: "If the file holds no secret, name it in `not_secret` at the top of the policy instead." };
    if (!rule.preset) return { why, fix: "Narrow that rule, or remove this one." };
    return { why, fix: result === "deny" ? `Add "${rule.id}" to \`disable\`.` : `Add overrides = ["${rule.id}"].` };
  }
}

const FOR_BRANCHES = 'Write branches = ["$FEATURE"] and accepts = ["remote_write"] in place of `commands`.';

function bySignal(signal: string, decision: string, subject: string, isPush = false): Obstacle {
  const why = `the signal ${signal} ${decision === "deny" ? "denies" : "holds"} ${subject}`;
  if (decision === "deny" || signal === "secret_path")
    return { why, fix: `Change ${signal} under [risk], or remove the rule.` };
  return { why, fix: isPush && signal === "remote_write" ? FOR_BRANCHES : `Add accepts = ["${signal}"].` };
}

function names({ action_types: patterns = ["*"] }: CompiledRule, type: string): boolean {
  return patterns.some((pattern) => matchesType(pattern, type));
}

function hostsFor(rule: CompiledRule, pattern: string): Effect[] {
  if (pattern.startsWith("$")) return [];
  const { host, port } = parseHostPattern(pattern.replace("*", ANY));
  const types = ["net.fetch", "net.connect"].filter((type) => names(rule, type));
  return types.map((type) => ({
    kind: "host",
    value: host,
    host,
    port: port ?? 7,
    confidence: "exact",
    action_type: type,
  }));
}
