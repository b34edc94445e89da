// The HushSpec evaluation algorithm: one document, one action. Time, panic and posture all come in as data.
import type {
  HushSpecAction,
  HushSpecDetection,
  HushSpecMode,
  HushSpecResult,
  HushSpecTraceEntry,
} from "../../../../proto/hushspec.ts";
import type { Work } from "../../../base/slices.ts";
import { egress, toolAccess } from "./access-blocks.ts";
import { holds } from "./conditions.ts";
import { patchIntegrity, secretPatterns, shellCommands } from "./content-blocks.ts";
import { detectAll } from "./detection.ts";
import type { Document } from "./document.ts";
import { originProfileFor, postureGuard, stateOf, transitionOn } from "./guards.ts";
import { forbiddenPaths, pathAllowlist } from "./path-blocks.ts";
import type { BlockName, Rules } from "./rules.ts";
import {
  allowRuling,
  type BlockRuling,
  type BlockRulings,
  type Derivation,
  denyRuling,
  isStricter,
  type Subject,
} from "./ruling.ts";
import {
  browserAutomation,
  codeExecution,
  computerUse,
  inputInjection,
  remoteDesktopChannels,
} from "./runtime-blocks.ts";

const PANIC = "__hushspec_panic__";
const UNVERIFIED = "__hushspec_policy_unverified__";
const UNKNOWN_TYPE = "__unknown_action_type__";
const PATH_BLOCKS = ["forbidden_paths", "path_allowlist"] as const;

/** Each action type's rule blocks in order, the posture capability that it needs and the budget that it spends. */
export const NATIVE_TYPES = new Map<string, { blocks: BlockName[]; capability?: string; budget?: string }>([
  ["file_read", { blocks: [...PATH_BLOCKS], capability: "file_access" }],
  ["file_write", { blocks: [...PATH_BLOCKS, "secret_patterns"], capability: "file_write", budget: "file_writes" }],
  [
    "patch_apply",
    { blocks: [...PATH_BLOCKS, "patch_integrity", "secret_patterns"], capability: "patch", budget: "patches" },
  ],
  ["shell_command", { blocks: ["shell_commands"], capability: "shell", budget: "shell_commands" }],
  ["egress", { blocks: ["egress", "secret_patterns"], capability: "egress", budget: "egress_calls" }],
  ["tool_call", { blocks: ["tool_access", "secret_patterns"], capability: "tool_call", budget: "tool_calls" }],
  ["computer_use", { blocks: ["computer_use", "remote_desktop_channels"] }],
  ["input_inject", { blocks: ["input_injection"] }],
  ["browser_action", { blocks: ["browser_automation"] }],
  ["code_exec", { blocks: ["code_execution"] }],
  ["custom", { blocks: [], capability: "custom", budget: "custom_calls" }],
]);

export const BLOCKS: { [Name in BlockName]: (block: Rules[Name], subject: Subject) => BlockRulings } = {
  forbidden_paths: forbiddenPaths,
  path_allowlist: pathAllowlist,
  egress,
  secret_patterns: secretPatterns,
  patch_integrity: patchIntegrity,
  shell_commands: shellCommands,
  tool_access: toolAccess,
  computer_use: computerUse,
  remote_desktop_channels: remoteDesktopChannels,
  input_injection: inputInjection,
  browser_automation: browserAutomation,
  code_execution: codeExecution,
};

export interface EvaluationContext {
  panic?: boolean;
  /** The document's signature has expired since it was loaded. */
  expired?: boolean;
  /** Whether a rule is enforced. It changes the objections, never the result. */
  modeOf?: (rule: string) => HushSpecMode;
  /** The session's state, which wins over an origin profile's and the action's own. */
  state?: string;
  /** The denial that is due because a budget would be overspent. */
  overBudget?: BlockRuling;
  derived?: Derivation;
  /** The answer will be acted on, so a duty that Shiin cannot carry out is a deny. */
  enforcing?: boolean;
}

/** A warn or deny. */
export interface RuleObjection extends BlockRuling {
  rule: string;
  mode: HushSpecMode;
}

export interface Evaluation {
  result: HushSpecResult;
  trace: HushSpecTraceEntry[];
  detections?: HushSpecDetection[];
  /** Every rule that objected, not just the one that the result names. */
  objections: RuleObjection[];
}

export function* evaluateAction(
  document: Document,
  action: HushSpecAction,
  given: EvaluationContext = {},
): Work<Evaluation> {
  const tally = new Tally(given.modeOf);
  const { posture, origins, detection } = document.extensions ?? {};
  const type = NATIVE_TYPES.get(action.type);
  if (detection) tally.detections = [];
  if (given.panic) return tally.refuse("panic", denyRuling(PANIC, "panic mode is active"));
  if (given.expired) {
    tally.weigh(denyRuling(UNVERIFIED, "its signature has expired, so it needs a new one"));
    return tally;
  }
  if (!type) return tally.refuse("unknown_action_type", denyRuling(UNKNOWN_TYPE, "action type is not known"));

  const profile = originProfileFor(origins?.profiles, action.origin);
  const current = given.state ?? profile?.posture ?? action.posture?.current ?? posture?.initial ?? "";
  const blocks = given.derived?.only ?? type.blocks;
  if (profile) tally.select(profile.id);
  else if (origins?.default_behavior === "deny") {
    const ruling = denyRuling("extensions.origins.default_behavior", "no origin profile matched");
    if (tally.guard("origin_profile", ruling, blocks)) return tally;
  }
  if (posture && tally.result.decision === "allow")
    tally.result.posture = { current, next: transitionOn(posture, current, action.posture?.signal)?.to ?? current };
  const capability = given.derived?.incidental ? undefined : type.capability;
  for (const ruling of [posture && postureGuard(posture, current, capability), given.overBudget]) {
    if (ruling && tally.guard("posture_capability", ruling, blocks)) return tally;
  }
  if (!posture && action.type === "custom") {
    return tally.refuse("unknown_action_type", denyRuling(UNKNOWN_TYPE, "only a posture can grant a custom action"));
  }

  const subject = {
    ...action,
    target: action.target ?? "",
    derived: given.derived,
    enforcing: given.enforcing,
    profile,
  };
  const capabilities = posture && (stateOf(posture, current)?.capabilities ?? []);
  for (const name of blocks) {
    const block = document.rules?.[name];
    const inactive = whyInactive(name, block, subject, capabilities);
    if (inactive) tally.skip(name, inactive);
    else yield* tally.addBlock(name, rulingsOf(name, block as Rules[BlockName], subject));
  }

  if (detection && action.content !== undefined) {
    for (const found of yield* detectAll(detection, action.content)) {
      tally.detections?.push(found.detection);
      if (found.ruling) tally.weigh(found.ruling);
    }
  }
  return tally;
}

function rulingsOf<Name extends BlockName>(name: Name, block: Rules[Name], subject: Subject): BlockRulings {
  return BLOCKS[name](block, subject);
}

function whyInactive(name: BlockName, block: Rules[BlockName] | undefined, subject: Subject, capabilities?: string[]) {
  const overlaid = (name === "egress" || name === "tool_access") && subject.profile?.[name];
  if (!block) return overlaid ? undefined : "rule block is not configured";
  if (!block.enabled) return "rule block is disabled";
  if (block.when && holds(block.when, subject.context ?? {}, capabilities) === false) return "when condition is false";
  const scansOnlyContent = name === "secret_patterns" && (subject.type === "egress" || subject.type === "tool_call");
  return scansOnlyContent && subject.content === undefined ? "action has no content" : undefined;
}

/** Gathers rulings into an evaluation. */
class Tally implements Evaluation {
  readonly result: HushSpecResult = { decision: "allow" };
  readonly trace: HushSpecTraceEntry[] = [];
  readonly objections: RuleObjection[] = [];
  detections?: HushSpecDetection[];
  /** A guard denied, so the result and trace are final. If it is only monitored, objections are still gathered. */
  #settled = false;
  readonly #modeOf: EvaluationContext["modeOf"];

  constructor(modeOf: EvaluationContext["modeOf"]) {
    this.#modeOf = modeOf;
  }

  refuse(name: string, ruling: BlockRuling): this {
    this.guard(name, ruling);
    return this;
  }

  /** The trace names the profile, but it is no rule, so the result does not. */
  select(profile: string): void {
    this.result.origin_profile = profile;
    this.#record(
      "origin_profile",
      allowRuling(`extensions.origins.profiles.${profile}`, "origin matched this profile"),
    );
  }

  /** Returns whether the evaluation ends here. After a denial the trace has `blocks` as skipped. */
  guard(name: string, ruling: BlockRuling, blocks: readonly BlockName[] = []): boolean {
    this.#record(name, ruling);
    if (ruling.decision === "deny") for (const block of blocks) this.skip(block, `${name} has denied the action`);
    const enforced = this.weigh(ruling);
    this.#settled ||= ruling.decision === "deny";
    return enforced;
  }

  skip(name: string, reason: string): void {
    if (!this.#settled) this.trace.push({ rule_block: name, outcome: "skip", evaluated: false, reason });
  }

  *addBlock(name: string, rulings: BlockRulings): Work<void> {
    let answered = false;
    for (const ruling of rulings) {
      if (!ruling) {
        yield;
        continue;
      }
      if (!answered) this.#record(name, ruling);
      const enforced = answered ? this.#object(ruling) : this.weigh(ruling);
      if (enforced || ruling.decision === "allow") return;
      answered = true;
    }
    if (!answered) this.skip(name, "rule block does not cover this target");
  }

  /** Lets a ruling count towards the result. Returns whether it is an enforced objection. */
  weigh(ruling: BlockRuling): boolean {
    const { result } = this;
    const wins =
      isStricter(ruling.decision, result.decision) || (ruling.decision === result.decision && !result.matched_rule);
    if (wins && ruling.rule && !this.#settled) {
      Object.assign(result, { decision: ruling.decision, matched_rule: ruling.rule, reason: ruling.reason });
    }
    return this.#object(ruling);
  }

  #object(ruling: BlockRuling): boolean {
    const { rule } = ruling;
    if (ruling.decision === "allow" || rule === undefined) return false;
    const mode = rule === PANIC || rule === UNVERIFIED ? "enforce" : (this.#modeOf?.(rule) ?? "enforce");
    this.objections.push({ ...ruling, rule, mode });
    return mode === "enforce";
  }

  #record(name: string, { decision, rule, reason }: BlockRuling): void {
    if (this.#settled) return;
    this.trace.push({ rule_block: name, outcome: decision, evaluated: true, ...(rule && { rule_path: rule }), reason });
  }
}
