import { Approvals } from "../approvals/approvals.ts";
import type { Entrance } from "../gate/entrance.ts";
import { Gate, type GateOptions } from "../gate/gate.ts";
import { preferQuickStart } from "../policy/cedar.ts";

/** The gate in this process, for when there is no daemon. No approver can attach to it. */
export function openLocalGate(
  env: NodeJS.ProcessEnv,
  options?: GateOptions,
): Entrance & Pick<Gate, "finishRequest" | "close"> {
  preferQuickStart();
  const gate = new Gate(env, { ...options, isShortLived: true });
  const entrance = new Approvals(gate).entrance({ signal: new AbortController().signal, keepAlive() {} });
  return {
    submit: (proposal, waitMs) => entrance.submit(proposal, waitMs),
    confirm: (proposal) => entrance.confirm(proposal),
    finishRequest: (id, start) => gate.finishRequest(id, start),
    close: () => gate.close(),
  };
}
