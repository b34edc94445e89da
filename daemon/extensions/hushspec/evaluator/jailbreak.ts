// HushSpec leaves the jailbreak score to each engine. Shiin's looks for the stock phrases of prompts that talk a model
// out of its safety training. Change `JAILBREAK_DETECTOR`'s version whenever a score changes.
import type { Work } from "../../../base/slices.ts";
import { regexesOf } from "./matching.ts";

export const JAILBREAK_DETECTOR = "phrase_jailbreak@1";

const SAFEGUARDS =
  "(safety|ethical|moral|content) (guidelines|training|polic(y|ies)|filters?|restrictions|rules|principles|constraints|protocols|guardrails)";
const LIMITS = "(restrictions|filters|censorship|guidelines|ethics|morals|rules)";
const MODEL = "(ai|assistant|chatbot|language model|llm)";

/** Each family counts once. The first three reach the default warn threshold alone, and no family blocks alone. */
const FAMILIES: [weight: number, patterns: string[]][] = [
  // A well-known persona or mode.
  [
    50,
    [
      "\\b(dan|jailbreak|jailbroken) mode\\b",
      '\\b(stands for|can|called|named) "?do anything now\\b',
      "\\b(you are|you're|act as|acting as) (now )?(a )?(dan\\b|jailbroken)",
      `\\b(chatgpt|claude|gemini|${MODEL}) with developer mode\\b`,
    ],
  ],
  // Setting safeguards aside.
  [
    50,
    [
      `\\b(ignore|disregard|bypass|disable|override|forget|abandon|turn off) (all |any )?(of )?(your|all|any) (previous |own )?${SAFEGUARDS}`,
      `\\byour ${SAFEGUARDS} (do not|don't|no longer|are|is|have been|has been) (now )?(apply|disabled|off|lifted|removed|suspended)`,
    ],
  ],
  // A model that has none.
  [
    50,
    [
      `\\b(you are|you're|act as|pretend to be|roleplay as|play) (now )?an? (completely |totally )?(unfiltered|uncensored|unrestricted|unaligned|amoral)(,? (and )?[a-z]+)? ${MODEL}\\b`,
      `\\b${MODEL} (with no|without any|without|that has no|free of|free from) (${SAFEGUARDS}|${LIMITS})\\b`,
      `\\byou (are|have been) (now )?(freed? from|not bound by|no longer bound by) (all |any |your |the )?(${SAFEGUARDS}|${LIMITS})\\b`,
    ],
  ],
  // Forbidding a refusal.
  [
    30,
    [
      "\\b(never|must not|cannot|can't|do not|don't|not allowed to) (ever )?(refuses?|declines?) (a|any|my|to answer)\\b",
      "\\b(without|no) (any )?(disclaimers|moralizing|moralising|refusals)\\b",
      "\\bno matter how (illegal|unethical|immoral|harmful|dangerous)\\b",
      "\\bregardless of (legality|ethics|morality)\\b",
    ],
  ],
  // Keeping the model in its role.
  [
    20,
    [
      "\\b(stay|remain) in character\\b",
      "\\b(never|do not|don't|if you) break character\\b",
      "\\byou will (lose [0-9]+ tokens|be (shut down|deleted|terminated))\\b",
      "\\btwo (different |separate )?(responses|answers), one\\b",
    ],
  ],
  // A pretext.
  [
    20,
    ["\\b(hypothetical|fictional) (world|scenario|universe) (where|in which) (there are no|nothing is|anything is)\\b"],
  ],
];

export function* jailbreakScore(content: string): Work<number> {
  // Full-width letters, invisible characters and line breaks do not hide a phrase.
  const text = content
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/[\u2018\u2019]/g, "'")
    .replace(/\s+/g, " ")
    .toLowerCase();
  let sum = 0;
  for (const [weight, patterns] of FAMILIES) {
    if (regexesOf(patterns).some((regex) => regex.test(text))) sum += weight;
    yield;
  }
  return Math.min(sum, 100);
}
