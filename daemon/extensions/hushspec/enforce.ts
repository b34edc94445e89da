// A policy's HushSpec documents as part of the policy stage. Pure, like the engine that calls it. They only restrict.
import type { PolicyDocument } from "../../../proto/policy.ts";
import type { Documents } from "../../engine/documents.ts";
import { type Judgment, judgeFor, judgeSteps } from "./evaluator/judge.ts";
import { stepsOf } from "./evaluator/steps.ts";

export function checkerOf(entries: PolicyDocument[]): Documents["check"] {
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
      posture: after("allowed"),
      postureIfRefused: after("refused"),
    };
  };
}
