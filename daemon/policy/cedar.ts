// The only module that calls Cedar, and the traps that come with running it as WebAssembly.
import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import type * as Cedar from "@cedar-policy/cedar-wasm/nodejs";
import { Code, messageOf, ShiinError } from "../../proto/codes.ts";

const MODULE = "@cedar-policy/cedar-wasm/nodejs";

let instance: typeof Cedar | undefined;

/** For a process that decides once: compiles only the code that it runs, and optimizes none. */
export function preferQuickStart(): void {
  setFlagsFromString("--liftoff-only --wasm-lazy-validation --no-wasm-dynamic-tiering");
}

/** The ids of the determining policies. An error in any policy throws, because Cedar would skip a failing `forbid`. */
export function authorize(call: Cedar.AuthorizationCall): string[] {
  const answer = withCedar((cedar) => cedar.isAuthorized(call));
  if (answer.type === "failure") throw failed(answer.errors[0]?.message);
  const { errors, reason } = answer.response.diagnostics;
  if (errors.length > 0) throw failed(errors[0]?.error.message);
  return reason;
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
    throw failed(messageOf(thrown), thrown);
  }
}

function load(): typeof Cedar {
  // Node 20 and 22 can abort when V8 deoptimises a caller during an inlined WebAssembly call.
  setFlagsFromString("--no-turbo-inline-js-wasm-calls");
  const require = createRequire(import.meta.url);
  delete require.cache[require.resolve(MODULE)];
  return require(MODULE) as typeof Cedar;
}

function failed(message = "no reason given", cause?: unknown): ShiinError {
  const remedy = "Try again. If it repeats, run `shiin policy compile` to find the rule.";
  return new ShiinError(Code.ruleNotCompiled, `Cedar could not evaluate the policy: ${message}`, { remedy, cause });
}
