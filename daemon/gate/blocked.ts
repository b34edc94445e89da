// Remembers where a line was stopped from connecting, so that running it again asks the person for just that.
import { digestOf } from "../../proto/canonical.ts";
import { Recent } from "../base/recent.ts";
import type { Address } from "../confine/network/gatekeeper.ts";
import type { Proposal } from "./proposal.ts";

interface Question {
  addresses: Address[];
  until: number;
  /** The launch that the host's own prompt is asking about. */
  token?: string;
}

const REMEMBERED_LINES = 256;
/** Longer than a ticket lasts, so that the retry after an approval is the action that was approved. */
const REMEMBERED_MS = 30 * 60_000;
const MAX_ASKED = 8;

export class BlockedAddresses {
  readonly #questions = new Recent<Question>(REMEMBERED_LINES);

  constructor(readonly isUnspent: (token: string) => boolean) {}

  keyOf({ agent, session, start, cwd, operations }: Proposal): string {
    return digestOf([agent, session, start, cwd, operations]);
  }

  toAskFor(proposal: Proposal): Address[] {
    const question = proposal.mode === "attended" ? this.#questions.get(this.keyOf(proposal)) : undefined;
    if (!question || performance.now() > question.until) return [];
    // A host does not report a refusal. A launch that never happened is one, and the line then runs as before.
    if (question.token !== undefined && this.isUnspent(question.token)) question.addresses = [];
    return question.addresses;
  }

  admitted(proposal: Proposal, token: string): void {
    const question = this.#questions.get(this.keyOf(proposal));
    if (question) question.token = token;
  }

  /** What was approved is asked for again beside what is new, or a line that needs two hosts would never get both. */
  ended(key: string, blocked: Address[]): void {
    const earlier = this.#questions.get(key);
    if (!earlier && blocked.length === 0) return;
    const all = [...(earlier?.addresses ?? []), ...blocked].map(
      (address) => [JSON.stringify(address), address] as const,
    );
    const addresses = [...new Map(all).values()].slice(0, MAX_ASKED);
    this.#questions.set(key, { addresses, until: performance.now() + REMEMBERED_MS });
  }
}
