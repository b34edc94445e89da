import { Approvals, type GateAccess } from "../approvals/approvals.ts";
import { Gate, type GateOptions } from "../gate/gate.ts";

/** The gate in this process, for when there is no daemon. No approver can attach to it. */
export function openLocalGate(
  env: NodeJS.ProcessEnv,
  options?: GateOptions,
): GateAccess & Pick<Gate, "finishRequest" | "close"> {
  const gate = new Gate(env, { ...options, isShortLived: true });
  const access = new Approvals(gate).accessFor({ signal: new AbortController().signal, keepAlive() {} });
  return {
    submit: (proposal, waitMs) => access.submit(proposal, waitMs),
    finish: (proposal) => access.finish(proposal),
    finishRequest: (id, start) => gate.finishRequest(id, start),
    close: () => gate.close(),
  };
}
