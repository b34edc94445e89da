import { ShiinError } from "../../../proto/codes.ts";
import type { HushSpecRequest, HushSpecResponse } from "../../../proto/hushspec.ts";
import { validate } from "../../../proto/validate.ts";
import type { Methods } from "../method.ts";

export const hushSpecMethods: Methods = {
  async "shiin.hushspec.evaluate"(params, { entrance, pid }): Promise<HushSpecResponse> {
    const request = validate<HushSpecRequest>("hushspec-request", params);
    // Whoever can reach the socket could otherwise lift a lockdown by claiming a person's approval.
    if (![undefined, "pattern_match"].includes(request.action.posture?.signal)) {
      throw new ShiinError("SHIIN-GEN-0003", "A caller may raise only the posture signal `pattern_match`.", {
        remedy: "The daemon raises the others itself.",
      });
    }
    const { proposalOf, receiptsOf } = await import("../../extensions/hushspec/native.ts");
    // The desk bounds the wait.
    const outcome = await entrance.submit({ ...proposalOf(request), pid }, request.wait ? Number.POSITIVE_INFINITY : 0);
    return { decision: outcome.decision, receipts: await receiptsOf(outcome) };
  },
};
