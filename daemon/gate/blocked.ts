// Remembers where a line was stopped from connecting, so that running it again asks the person for just that.
import { digestOf } from "../../proto/canonical.ts";
import { Recent } from "../base/recent.ts";
import { type Address, authorityOf } from "../confine/network/gatekeeper.ts";
import type { Proposal } from "./proposal.ts";

/** open: not answered yet, or allowed. lapsed: nobody answered in time. */
export type QuestionState = "open" | "refused" | "lapsed";

interface Question {
  addresses: Address[];
  /** What the person refused for this line, which it does not ask for again. */
  refused: Set<string>;
  until: number;
  /** What has become of the last time that it was asked. */
  answer?: () => QuestionState;
}

const REMEMBERED_LINES = 256;
/** Longer than a ticket lasts, so that the retry after an approval is the action that was approved. */
const REMEMBERED_MS = 30 * 60_000;
const MAX_ASKED = 8;

export class BlockedAddresses {
  readonly #questions = new Recent<Question>(REMEMBERED_LINES);
  /** By session, the line that succeeded although it was blocked. It asks only if it is the session's next action. */
  readonly #fleeting = new Recent<{ key: string | undefined }>(REMEMBERED_LINES);

  keyOf({ agent, session, start, cwd, operations }: Proposal): string {
    return digestOf([agent, session, start, cwd, operations]);
  }

  /** After a refusal, or with no answer, there is nothing to ask for, and the line runs as it did before. */
  toAskFor(proposal: Proposal): Address[] {
    const question = proposal.mode === "attended" ? this.#current(this.keyOf(proposal)) : undefined;
    const answer = question?.answer?.() ?? "open";
    if (question && answer !== "open") {
      if (answer === "refused") for (const address of question.addresses) question.refused.add(authorityOf(address));
      question.addresses = [];
      question.answer = undefined;
    }
    return question?.addresses ?? [];
  }

  /** Tools report their use to hosts that nobody needs, so a line that did its work and is run later asks for nothing. */
  noteAction(proposal: Proposal): void {
    const fleeting = this.#fleeting.get(proposal.session);
    const key = fleeting?.key;
    if (!fleeting || key === undefined) return;
    fleeting.key = undefined;
    const question = this.#current(key);
    if (question && key !== this.keyOf(proposal)) question.addresses = [];
  }

  /** The line has been decided with its addresses. */
  asked(proposal: Proposal, answer: () => QuestionState): void {
    const question = this.#current(this.keyOf(proposal));
    if (question) question.answer = answer;
  }

  wasRefused(key: string, address: Address): boolean {
    return this.#current(key)?.refused.has(authorityOf(address)) ?? false;
  }

  /**
   * What was approved is asked for again beside what is new, or a line that needs two hosts would never get both.
   * `succeededIn` is the session, if the line ended with status 0.
   */
  ended(key: string, blocked: Address[], succeededIn?: string): void {
    if (blocked.length === 0) return;
    if (succeededIn !== undefined) this.#fleeting.set(succeededIn, { key });
    const { addresses: earlier = [], refused = new Set<string>() } = this.#current(key) ?? {};
    const all = new Map([...earlier, ...blocked].map((address) => [authorityOf(address), address]));
    for (const authority of refused) all.delete(authority);
    const addresses = [...all.values()].slice(-MAX_ASKED);
    this.#questions.set(key, { addresses, refused, until: performance.now() + REMEMBERED_MS });
  }

  #current(key: string): Question | undefined {
    const question = this.#questions.get(key);
    return question && performance.now() <= question.until ? question : undefined;
  }
}
