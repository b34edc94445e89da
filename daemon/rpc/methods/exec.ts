import type { ExecRequest } from "../../../proto/enforcement.ts";
import { validate } from "../../../proto/validate.ts";
import { enforcementOf, execProposal } from "../../entrances/wrappers.ts";
import type { Methods } from "../method.ts";

export const execMethods: Methods = {
  async "shiin.exec"(params, { access, pid }) {
    const request = validate<ExecRequest>("exec-request", params);
    return enforcementOf(await access.submit({ ...execProposal(request), pid }, request.wait_ms));
  },
};
