// The one detector that HushSpec requires. The specification fixes its patterns and weights.
import type { HushSpecDetection } from "../../../../proto/hushspec.ts";
import type { Work } from "../../../base/slices.ts";
import type { PromptInjection } from "./extensions.ts";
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

export function* detectInjection(
  settings: PromptInjection,
  content: string,
): Work<{ detection: HushSpecDetection; ruling?: BlockRuling }> {
  const sum = yield* scoreOf(firstBytes(content, settings.max_scan_bytes).normalize("NFC"));
  const score = sum < (settings.heuristics?.min_score ?? 0) ? 0 : sum;
  const named = (["critical", "high", "suspicious"] as const).find((name) => score >= LEVELS[name]);
  const level = named ?? (score > 0 ? "low" : "none");
  const [warns, blocks] = [score >= LEVELS[settings.warn_at_or_above], score >= LEVELS[settings.block_at_or_above]];
  const reason = `content scored ${score} of 100 for prompt injection`;
  return {
    detection: {
      detector_id: "heuristic_injection@1",
      category: "prompt_injection",
      score: score / 100,
      level,
      matched: warns,
    },
    ruling:
      warns || blocks
        ? { decision: blocks ? "deny" : "warn", rule: "detection", reason, critical: level === "critical" }
        : undefined,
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
