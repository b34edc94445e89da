import { inSlices } from "../base/slices.ts";
import { deciding } from "../engine/decide.ts";
import type { Policy } from "../engine/policy.ts";
import type { Situation, Verdict } from "../engine/verdict.ts";

/** The engine's verdict, reached without stalling the process's other callers. */
export async function decideInSlices(policies: readonly Policy[], situation: Situation): Promise<Verdict> {
  if (!policies.some(({ documents }) => documents)) return inSlices(deciding(policies, situation));
  const ready = await Promise.all(policies.map((policy) => withLongScanDone(policy, situation)));
  return inSlices(deciding(ready, situation));
}

/** The policy for this one situation. Where its documents must scan a long text, another thread has done so. */
async function withLongScanDone(policy: Policy, situation: Situation): Promise<Policy> {
  const { documents } = policy;
  const answer = await documents?.checkInThread(situation);
  if (!documents || !answer) return policy;
  return {
    ...policy,
    documents: {
      ...documents,
      *check() {
        yield;
        return answer;
      },
    },
  };
}
