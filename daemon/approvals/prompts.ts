// The holds that went to a host's own prompt. Where the host lets a hook answer that prompt too, one that the person
// leaves unanswered is put to their device.
import { Recent } from "../base/recent.ts";
import type { Proposal } from "../gate/proposal.ts";
import { callOf } from "../state/ledger.ts";
import { findCall, type Hold } from "../store/holds.ts";
import type { Store } from "../store/store.ts";

const REMEMBERED = 64;

export interface OpenPrompt {
  proposal: Proposal;
  hold: Hold;
  /** A host does not report an answer. A yes shows when the command starts inside the sandbox, or has run. */
  isAnswered(): boolean;
}

export class HostPrompts {
  readonly #proposals = new Recent<Proposal[]>(REMEMBERED);

  constructor(readonly store: () => Store) {}

  note(proposal: Proposal): void {
    this.#proposals.set(keyOf(proposal), [proposal]);
  }

  /** The prompt for the same call, once. The host's second event has no id for the call, so its input names it. */
  take(asked: Proposal): OpenPrompt | undefined {
    const proposal = this.#proposals.get(keyOf(asked))?.pop();
    const call = proposal && callOf(proposal);
    const hold = call ? findCall(this.store(), call) : undefined;
    if (!proposal || !call || hold?.state !== "open") return undefined;
    const hasRun = () => {
      const latest = findCall(this.store(), call);
      return latest?.ticket !== hold.ticket || latest.state === "confirmed";
    };
    return { proposal, hold, isAnswered: () => Boolean(proposal.launch?.hasStarted) || hasRun() };
  }
}

function keyOf({ agent, session, host, context }: Proposal): string {
  return JSON.stringify([agent, session, host.tool, context]);
}
