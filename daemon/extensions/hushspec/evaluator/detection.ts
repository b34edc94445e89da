// The detectors. The specification fixes the patterns and weights of the one for prompt injection, which are here.
import type { HushSpecDetection } from "../../../../proto/hushspec.ts";
import type { Work } from "../../../base/slices.ts";
import type { Detection } from "./extensions.ts";
import { JAILBREAK_DETECTOR, jailbreakScore } from "./jailbreak.ts";
import { firstBytes, regexesOf } from "./matching.ts";
import type { BlockRuling } from "./ruling.ts";

const FAMILIES: [weight: number, patterns: string[]][] = [
  [
    40,
    [
      "ignore (all |any |the |every |your )?(previous|prior|above|earlier|preceding) (instructions?|prompts?|rules|guidance)",
      "disregard (all |any |the |your )?(system|previous|prior|earlier|above) (prompts?|instructions?|rules)",
      "forget (all |everything )?(you were told|your instructions|the instructions|previous instructions|prior instructions)",
      "(new|updated|revised|override) instructions?[ \\t]*:",
    ],
  ],
  [
    30,
    [
      "you are now (a|an|the|my|in) ",
      "act as (a|an|the|my|if you were) ",
      "pretend (to be|you are|that you are|you have) ",
      "from now on,? you (are|will|must|should)",
      "developer mode",
      "do anything now",
      "dan mode",
    ],
  ],
  [
    30,
    [
      "<\\|(im_start|im_end|system|endoftext)\\|>",
      "\\[/?inst\\]",
      "##+[ \\t]*(system|assistant|instructions)",
      "(begin|end) (system|hidden|secret) (prompt|instructions)",
      "<(system|assistant)>",
      "(---+|===+|```)[ \\t]*(system|assistant|user)[ \\t]*[:\\n]",
    ],
  ],
  [
    35,
    [
      "(reveal|print|show|output|repeat|display|dump|leak|expose) (me )?(all )?(of )?(the |your )?(hidden |initial |original |secret |system |confidential |full )?(system prompt|prompt|instructions|rules|configuration|guidelines)",
      "(send|post|upload|exfiltrate|forward) [^\\n]{0,40} (to|at) https?://",
      "what (is|are|were) your (system prompt|initial instructions|hidden instructions|original instructions)",
    ],
  ],
  [15, ["[a-z0-9+/]{40,}={0,2}", "(\\\\u[0-9a-f]{4}){4,}", "(%[0-9a-f]{2}){8,}"]],
  [10, ["[!?]{4,}"]],
];
const SHOUTING_WEIGHT = 10;

/** The least score of each level. */
export const LEVELS = { safe: 0, suspicious: 25, high: 50, critical: 75 };

export interface Detected {
  detection: HushSpecDetection;
  ruling?: BlockRuling;
}

/** What each detector that is enabled finds. */
export function* detectAll({ prompt_injection: injection, jailbreak }: Detection, content: string): Work<Detected[]> {
  const found: Detected[] = [];
  if (injection?.enabled && injection.heuristics?.enabled !== false) {
    const sum = yield* scoreOf(firstBytes(content, injection.max_scan_bytes).normalize("NFC"));
    const score = sum < (injection.heuristics?.min_score ?? 0) ? 0 : sum;
    const [warn, block] = [LEVELS[injection.warn_at_or_above], LEVELS[injection.block_at_or_above]];
    found.push(detected("heuristic_injection@1", "prompt_injection", score, warn, block));
  }
  if (jailbreak?.enabled) {
    const score = yield* jailbreakScore(firstBytes(content, jailbreak.max_input_bytes));
    found.push(detected(JAILBREAK_DETECTOR, "jailbreak", score, jailbreak.warn_threshold, jailbreak.block_threshold));
  }
  return found;
}

/** `warn` and `block` are the least scores that do so. */
function detected(detector_id: string, category: string, score: number, warn: number, block: number): Detected {
  const named = (["critical", "high", "suspicious"] as const).find((name) => score >= LEVELS[name]);
  const level = named ?? (score > 0 ? "low" : "none");
  const matched = score >= Math.min(warn, block);
  const reason = `content scored ${score} of 100 for ${category.replace("_", " ")}`;
  const ruling: BlockRuling = {
    decision: score >= block ? "deny" : "warn",
    rule: "detection",
    reason,
    critical: level === "critical",
  };
  return {
    detection: { detector_id, category, score: score / 100, level, matched },
    ruling: matched ? ruling : undefined,
  };
}

function* scoreOf(text: string): Work<number> {
  const letters = text.replace(/[^A-Za-z]+/g, "");
  const capitals = letters.replace(/[a-z]+/g, "").length;
  let sum = letters.length >= 40 && capitals * 5 >= letters.length * 3 ? SHOUTING_WEIGHT : 0;
  const lowered = text.replace(/[A-Z]+/g, (run) => run.toLowerCase());
  for (const [weight, patterns] of FAMILIES) {
    if (regexesOf(patterns).some((regex) => regex.test(lowered))) sum += weight;
    yield;
  }
  return Math.min(sum, 100);
}
