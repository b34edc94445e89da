// A host's search that would meet a restricted file. Its glob is rewritten where the host allows that, and otherwise the
// refusal gives the agent the glob to use.
import { MESSAGES } from "../gate/messages.ts";
import type { Proposal } from "../gate/proposal.ts";
import { texts, withValueAt } from "../hosts/fields.ts";
import type { Answer, Fields, HookOrigin, Host } from "../hosts/host.ts";
import { narrowedGlob, skippingGlob } from "../hosts/one-glob.ts";
import { environmentOf } from "../hosts/shell/processes.ts";

/** A model must copy it. */
const LONGEST_ADVICE = 2000;

/** Lets the gate narrow the proposal. The result adds what came of that to the answer. */
export function offerNarrowing(
  host: Host,
  payload: Fields,
  proposal: Proposal,
  origin: HookOrigin,
  mayRewrite: boolean,
): (answer: Answer) => Answer {
  if (!host.searchGlob || !proposal.operations.every(({ op }) => op === "search")) return (answer) => answer;
  let input: Fields | undefined;
  let advice: string | undefined;
  proposal.narrow = (skipped, harmlessHooks) => {
    const search = host.searchGlob?.(payload, { env: environmentOf(origin.pid), root: proposal.start, harmlessHooks });
    if (!search) return undefined;
    const [own = "", ...more] = texts(search.input, search.key);
    // The last glob that matches decides, so these win over the agent's own.
    const several = search.several && [...search.several, ...skipped.globs.map((each) => `!${each}`)].join(" ");
    const glob = several ?? (more.length === 0 ? narrowedGlob(own, skipped) : undefined);
    if (glob === undefined || !mayRewrite || !search.isRewritten) {
      const advised = [glob, skippingGlob(skipped.globs)].find((each) => each && each.length <= LONGEST_ADVICE);
      advice = advised && `To skip them, search again with "${search.key}": ${JSON.stringify(advised)}.`;
      return undefined;
    }
    input = { ...search.input, [search.key]: glob };
    const { read, argumentsKey = "tool_input" } = host.protocol;
    return read(withValueAt(payload, argumentsKey, input), origin)?.operations;
  };
  return (answer) => {
    if (answer.kind !== "deny") return input ? { ...answer, input } : answer;
    if (!advice || !answer.message.startsWith(MESSAGES.tooWide)) return answer;
    return { ...answer, message: `${answer.message} ${advice}` };
  };
}
