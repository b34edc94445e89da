// "Always", at the approver's screen: what `shiin allow` does, for the request that is shown.
import { ShiinError } from "../../../proto/codes.ts";
import { printable } from "../../base/text.ts";
import { findHeld, proposeRules, requirePasses } from "../../learn/allow.ts";
import { noRule } from "../../learn/obstacles.ts";
import { amendPolicy } from "../../operator/amend.ts";
import { makeLocally } from "../../operator/operator.ts";
import type { Here } from "../here.ts";
import { cautionsOf, describeAftermath } from "../learn/wording.ts";
import { homeRelative } from "./wording.ts";

export interface RuleOffer {
  /** Printable: the rules, or why there are none. */
  lines: string[];
  /** Absent when there are none. Gives a line for the person. */
  save?(): Promise<string>;
}

/** Never rejects. */
export async function offerRules({ store, workspace }: Here, ticket: string): Promise<RuleOffer> {
  try {
    const held = findHeld(store, workspace, ticket);
    const proposed = await proposeRules(store, held);
    if (!proposed) throw noRule("The policy already allows it.", "Allow it once, and it will not be held again.");
    const heading = `Always allow this in ${homeRelative(held.project)}, with these rules of your own:`;
    return {
      lines: [heading, "", ...proposed.toml.split("\n"), ...cautionsOf(proposed, held)],
      async save() {
        const { result } = await makeLocally(store, amendPolicy(proposed.amendment, held));
        await requirePasses(store, held);
        return [
          ...describeAftermath({ ...result, keptGrants: 0 }, held),
          "Saved. `shiin allow --list` shows your rules.",
        ].join(" ");
      },
    };
  } catch (thrown) {
    const { message, remedy = "" } = ShiinError.from(thrown);
    return { lines: [printable(message), "", printable(remedy)] };
  }
}
