// A policy's HushSpec documents as part of the policy stage. Pure, like the engine that calls it. They only restrict.
import type { Work } from "../../base/slices.ts";
import type { Finding, Postures, Situation } from "../../engine/verdict.ts";
import { type Entry, hear, type Judgment, judgeFor } from "./evaluator/judge.ts";
import { stepsOf } from "./evaluator/steps.ts";

/** The postures are absent when no document keeps state. The gate saves the one that fits its final decision. */
export function prepare(entries: Entry[]): (situation: Situation) => Work<{ findings: Finding[] } & Postures> {
  const judges = entries.map(judgeFor);
  return function* (situation) {
    const judgments: Judgment[] = [];
    for (const judge of judges) {
      judgments.push(yield* hear(judge, yield* stepsOf(situation.action, judge.document), situation));
    }
    const after = (outcome: "allowed" | "refused") => {
      const kept = judges.flatMap(({ key }, index) => (key ? [[key, judgments[index]?.[outcome]]] : []));
      return kept.length > 0 ? { ...situation.posture, ...Object.fromEntries(kept) } : undefined;
    };
    return {
      findings: judgments.flatMap(({ findings }) => findings),
      posture: after("allowed"),
      postureIfRefused: after("refused"),
    };
  };
}
