// What a rule block is given, and what it answers.

import type { HushSpecAction, HushSpecDecision } from "../../../../proto/hushspec.ts";
import type { Places } from "../../../engine/action.ts";
import type { OriginProfile } from "./extensions.ts";
import type { BlockName } from "./rules.ts";

export interface BlockRuling {
  decision: HushSpecDecision;
  /** Absent when nothing matched. */
  rule?: string;
  /** It may quote the document, never the action. */
  reason: string;
  critical?: boolean;
}

/**
 * A block's rulings in order of precedence, with undefined wherever the work could be paused. The first is the block's
 * answer. Later ones are asked for only while the earlier are merely monitored, which so cannot hide an enforced one.
 */
export type BlockRulings = Generator<BlockRuling | undefined, void, void>;

/** What Shiin knows of an action that it derived from an effect. A native action has none of this. */
export interface Derivation {
  /** The target is a canonical path, and patterns may be relative to these folders. */
  places: Pick<Places, "root" | "home" | "links">;
  /** Only these blocks apply. */
  only?: BlockName[];
  /** It is another view of an action, so it needs no capability of its own. */
  incidental?: boolean;
  /** The path may be a folder: one that is merely named, or one that is changed with all that is under it. */
  folder?: "named" | "whole";
  caseless?: boolean;
  /** Other names for the tool, which only `block` and `require_confirmation` match. */
  aliases?: string[];
}

export interface Subject extends HushSpecAction {
  target: string;
  derived?: Derivation;
  profile?: OriginProfile;
  enforcing?: boolean;
}

export function allowRuling(rule: string | undefined, reason: string): BlockRuling {
  return { decision: "allow", rule, reason };
}

export function denyRuling(rule: string, reason: string): BlockRuling {
  return { decision: "deny", rule, reason };
}

export function isStricter(decision: HushSpecDecision, than: HushSpecDecision): boolean {
  return decision !== than && (decision === "deny" || than === "allow");
}
