import type { ActionRequest, Mode } from "../../../proto/action.ts";
import { validate } from "../../../proto/validate.ts";
import { stampOf } from "../../base/files.ts";
import { INSTALL_DIR, installedFile, VERSION } from "../../base/install.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { decisionIn } from "../../gate/outcome.ts";
import { proposalOf } from "../../gate/outside.ts";
import { policyFileOf } from "../../policy/load.ts";
import { sourceOf, validationOf } from "../../policy/source.ts";
import type { Method, Methods } from "../method.ts";

/** The user's `wait_seconds` also bounds a wait. */
const LONGEST_WAIT_MS = 24 * 60 * 60 * 1000;

const buildStamp = () => stampOf(installedFile("dist/shiind.js"));
const startedFrom = buildStamp();

function evaluating(mode: Mode, waitMs = 0): Method {
  return async (params, { access, pid }) => {
    const proposal = proposalOf(validate<ActionRequest>("action-request", params), mode);
    return decisionIn(await access.submit({ ...proposal, pid }, waitMs));
  };
}

export const coreMethods: Methods = {
  "shiin.evaluate": evaluating("attended"),
  "shiin.evaluate.unattended": evaluating("unattended"),
  "shiin.evaluate.wait": evaluating("attended", LONGEST_WAIT_MS),

  async "shiin.finish"(params, { gate }) {
    const { id, workspace } = validate<{ id: string; workspace: string }>("finish-params", params);
    await gate.finishRequest(id, workspace);
    return null;
  },

  async "shiin.policy.validate"(params, { gate }) {
    const { source, workspace } = validate<{ source: string; workspace: string }>("policy-validate-params", params);
    return validationOf(
      await sourceOf(source, { name: "workspace", file: policyFileOf(workspace), home: gate.home }, DOCUMENT_FORMAT),
    );
  },

  "shiin.status": (_, { authenticator }) => ({
    version: VERSION,
    pid: process.pid,
    node: process.execPath,
    install: INSTALL_DIR,
    stale: buildStamp() !== startedFrom,
    operator: authenticator.hasCredential,
  }),
};
