// A policy's HushSpec documents as part of the policy stage. Pure, like the engine that calls it. They only restrict.
import type { PolicyDocument } from "../../../proto/policy.ts";
import type { Work } from "../../base/slices.ts";
import type { DocumentAnswer } from "../../engine/documents.ts";
import type { Situation } from "../../engine/verdict.ts";
import { type EvaluatedStep, type Judgment, judgeFor, judgeSteps } from "./evaluator/judge.ts";
import { stepsOf } from "./evaluator/steps.ts";

export interface Checked extends DocumentAnswer {
  /** For each document, the step that its receipt describes. */
  steps: (EvaluatedStep | undefined)[];
}

export function checkerOf(entries: PolicyDocument[]): (situation: Situation) => Work<Checked> {
  const judges = entries.map(judgeFor);
  return function* (situation) {
    const judgments: Judgment[] = [];
    for (const judge of judges) {
      judgments.push(yield* judgeSteps(judge, yield* stepsOf(situation.action, judge.document), situation));
    }
    const after = (outcome: "allowed" | "refused") => {
      const kept = judges.flatMap(({ key }, index) => (key ? [[key, judgments[index]?.[outcome]]] : []));
      return kept.length > 0 ? { ...situation.posture, ...Object.fromEntries(kept) } : undefined;
    };
    return {
      findings: judgments.flatMap(({ findings }) => findings),
      steps: judgments.map(({ decisive }) => decisive),
      posture: after("allowed"),
      postureIfRefused: after("refused"),
    };
  };
}
