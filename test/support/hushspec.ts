import { expect } from "vitest";
import { stringify } from "yaml";
import { inSlices } from "../../daemon/base/slices.ts";
import { evaluateAction } from "../../daemon/extensions/hushspec/evaluator/evaluate.ts";
import { parseDocument } from "../../daemon/extensions/hushspec/resolve.ts";
import { Refusal } from "../../daemon/extensions/hushspec/yaml.ts";
import { policyText } from "./engine.ts";
import { enrolInProcess } from "./enrol.ts";
import { scratch } from "./scratch.ts";

/** Put together here, so that no scanner takes this file for a leak. */
export const AWS_KEY = `AKIA${"QWERTYUIOPASDFGH"}`;

export function yamlOf(parts) {
  return stringify({ hushspec: "1.0.0", ...parts }, { aliasDuplicateObjects: false });
}

export function documentOf(parts) {
  return parseDocument(yamlOf(parts), "test.yaml").document;
}

export function evaluated(parts, action, circumstances = {}) {
  return inSlices(evaluateAction(documentOf(parts), action, circumstances));
}

/** The decision, then the rule that it names. */
export async function ruling(parts, action, circumstances = {}) {
  const { decision, matched_rule = "" } = (await evaluated(parts, action, circumstances)).result;
  return `${decision} ${matched_rule}`.trim();
}

/** The first diagnostic of the refusal that `work` must end in. */
export function refusalOf(work) {
  try {
    work();
  } catch (error) {
    if (error instanceof Refusal) return error.diagnostics[0];
    throw error;
  }
  return expect.fail("It was accepted.");
}

/** A machine whose policy allows everything, unless given a `rule` list, and names a document with these parts. */
export function governedBy(parts, { rule = [{ effect: "allow", action_types: ["*"] }], ...policy } = {}, files = {}) {
  return enrolInProcess(
    scratch({ "rules/team.yaml": yamlOf(parts), ...files }),
    policyText(rule, {
      hushspec: ["rules/team.yaml"],
      risk: { secret_path: "allow", opaque_command: "allow", remote_write: "allow" },
      ...policy,
    }),
  );
}
