// What a case of HushSpec's test format expects, and where a receipt differs from that.
import { canonicalJson, isRecord } from "../../../proto/canonical.ts";
import type { HushSpecReceipt } from "../../../proto/hushspec.ts";
import { JAILBREAK_DETECTOR } from "./evaluator/jailbreak.ts";
import { arrayOf, checked, dotted, mapOf, object, oneOf, type Path, required, string } from "./evaluator/shape.ts";

const tracedRule = object({
  rule_block: required(string),
  outcome: required(oneOf("allow", "warn", "deny", "skip")),
  rule_path: string,
});

export const expectation = object({
  decision: required(oneOf("allow", "warn", "deny")),
  matched_rule: string,
  reason: string,
  origin_profile: string,
  posture: object({ current: required(string), next: required(string) }),
  rule_trace: arrayOf(tracedRule),
  receipt: checked(
    mapOf((value) => value),
    (members) => Object.keys(members).length === 0 && "must not be empty",
  ),
});
export type CaseExpectation = ReturnType<typeof expectation>;

/** The reference engine's detectors whose scoring the specification does not give. */
const REFERENCE_DETECTORS = ["regex_injection@1", "regex_jailbreak@1", "regex_exfiltration@1"];

/**
 * One line for each difference. Only what is expected is compared, and a list in order and in full. What is each engine's
 * own is not: the wording of a `reason`, and the scores of the other's detectors.
 */
export function differencesFrom({ receipt = {}, ...result }: CaseExpectation, actual: HushSpecReceipt): string[] {
  const { actor: _actor, timestamp: _timestamp, receipt_id: _id, ...expected } = receipt;
  let { detection_trace } = actual;
  if (Array.isArray(expected.detection_trace)) {
    const named = expected.detection_trace.map((entry) => entry?.detector_id);
    expected.detection_trace = expected.detection_trace.filter(
      (_, index) => !REFERENCE_DETECTORS.includes(named[index]),
    );
    detection_trace = detection_trace?.filter(({ detector_id: id }) => id !== JAILBREAK_DETECTOR || named.includes(id));
  }
  return [...differences(result, actual, []), ...differences(expected, { ...actual, detection_trace }, ["receipt"])];
}

function differences(expected: unknown, actual: unknown, path: Path): string[] {
  if (isRecord(expected) && isRecord(actual)) {
    const isCompared = (key: string) => key !== "reason" || path.includes("action");
    return Object.keys(expected)
      .filter(isCompared)
      .flatMap((key) => differences(expected[key], actual[key], [...path, key]));
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    return expected.flatMap((item, index) => differences(item, actual[index], [...path, index]));
  }
  const [wanted, got] = [expected, actual].map((value) => (value === undefined ? "nothing" : canonicalJson(value)));
  return wanted === got ? [] : [`${dotted(path)}: expected ${wanted}, got ${got}`];
}
