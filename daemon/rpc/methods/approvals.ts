import type { AttachParams, OperatorParams, ResolveParams, RevokeParams } from "../../../proto/approvals.ts";
import { isRecord } from "../../../proto/canonical.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { validate } from "../../../proto/validate.ts";
import { checkScope } from "../../approvals/constraints.ts";
import { type OperatorSession, openSession } from "../../operator/session.ts";
import type { Method, Methods, RpcCaller } from "../method.ts";

/** The credential is checked before anything else, so that without it a caller learns nothing. */
export function forOperator<Params>(
  schema: string,
  work: (operator: OperatorSession, params: Params, call: RpcCaller) => unknown,
): Method {
  return async (params, call) => {
    const credential = isRecord(params) ? params.credential : undefined;
    const operator = await openSession(call, credential, call.signal).catch((error) => {
      call.remote?.noteWrongCredential();
      throw error;
    });
    return (await work(operator, validate<Params>(`approval-${schema}-params`, params, "The call"), call)) ?? null;
  };
}

export const approvalMethods: Methods = {
  "shiin.pending": forOperator<OperatorParams>("operator", (operator) => operator.pending()),
  "shiin.grants": forOperator<OperatorParams>("operator", (operator) => operator.grants()),
  "shiin.revoke": forOperator<RevokeParams>("revoke", (operator, { id }) => operator.revoke(id)),
  "shiin.approve.attach": forOperator<AttachParams>("attach", (operator, { workspace }, call) =>
    operator.attach((update) => call.notify("shiin.approve.update", update), workspace),
  ),
  "shiin.approve.resolve": forOperator<ResolveParams>("resolve", (operator, { credential, ...answer }) => {
    if ((answer.resolution === "allow_always") !== (answer.scope !== undefined)) {
      throw new ShiinError(Code.invalidInput, "A `scope` goes with allow_always, and only with that.");
    }
    if (answer.reason !== undefined && answer.resolution !== "deny") {
      throw new ShiinError(Code.invalidInput, "A `reason` goes only with deny.");
    }
    if (answer.scope) checkScope(answer.scope);
    return operator.resolve(answer);
  }),
};
