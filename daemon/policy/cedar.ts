// The only module that calls Cedar, and the traps that come with running it as WebAssembly.
import { hash } from "node:crypto";
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import type * as Cedar from "@cedar-policy/cedar-wasm/nodejs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";

const MODULE = "@cedar-policy/cedar-wasm/nodejs";

/** Cedar cannot free a parsed policy set, only replace it, so the ids are reused. */
const MAX_PARSED_SETS = 256;

export type CedarRequest = Omit<Cedar.StatefulAuthorizationCall, "preparsedPolicySetId">;

let instance: typeof Cedar | undefined;
/** The id of each parsed set, by the set's digest. Parsing takes ten times as long as deciding. */
const parsed = new Map<string, string>();

/** The ids of the determining policies. An error in any policy throws, because Cedar would skip a failing `forbid`. */
export function authorize(request: CedarRequest, policies: Record<string, Cedar.PolicyJson>): string[] {
  const preparsedPolicySetId = parse(policies);
  const answer = withCedar((cedar) => cedar.statefulIsAuthorized({ ...request, preparsedPolicySetId }));
  if (answer.type === "failure") throw failed(answer.errors[0]?.message);
  const { errors, reason } = answer.response.diagnostics;
  if (errors.length > 0) throw failed(errors[0]?.error.message);
  return reason;
}

function parse(staticPolicies: Record<string, Cedar.PolicyJson>): string {
  const digest = hash("sha256", JSON.stringify(staticPolicies));
  const known = parsed.get(digest);
  if (known !== undefined) return known;
  if (parsed.size >= MAX_PARSED_SETS) parsed.clear();
  const id = String(parsed.size);
  const answer = withCedar((cedar) => cedar.preparsePolicySet(id, { staticPolicies }));
  if (answer.type === "failure") throw failed(answer.errors[0]?.message);
  parsed.set(digest, id);
  return id;
}

export function policyText(policy: Cedar.PolicyJson): string {
  const text = withCedar((cedar) => cedar.policyToText(policy));
  if (text.type === "failure") throw failed(text.errors[0]?.message);
  // One condition to a line. Cedar's own formatter would take longer than all the rest of `policy compile`.
  return text.text.replace(/("(?:[^"\\]|\\.)*")| (?=when \{)/g, (_, quoted?: string) => quoted ?? "\n");
}

function withCedar<T>(use: (cedar: typeof Cedar) => T): T {
  try {
    instance ??= load();
    return use(instance);
  } catch (thrown) {
    // A throw leaves the instance's memory damaged, so the next call starts from a fresh one.
    instance = undefined;
    parsed.clear();
    throw failed(messageOf(thrown), thrown);
  }
}

function load(): typeof Cedar {
  // Node 20 and 22 can abort when V8 deoptimises a caller during an inlined WebAssembly call.
  setFlagsFromString("--no-turbo-inline-js-wasm-calls");
  // Cedar's answers are remembered, so optimizing it would cost far more than it saves.
  setFlagsFromString("--liftoff-only --wasm-lazy-validation --no-wasm-dynamic-tiering");
  const require = createRequire(import.meta.url);
  delete require.cache[require.resolve(MODULE)];
  return require(MODULE) as typeof Cedar;
}

function failed(message = "no reason given", cause?: unknown): ShiinError {
  const remedy = "Try again. If it repeats, run `shiin policy compile` to find the rule.";
  return new ShiinError(Code.ruleNotCompiled, `Cedar could not evaluate the policy: ${message}`, { remedy, cause });
}
