// What the person is told before and after a rule is saved. Every line is printable.
import { plural } from "../../base/text.ts";
import { isLoopback } from "../../engine/patterns/names.ts";
import { describeFinding } from "../../gate/explanation.ts";
import type { ProposedRules } from "../../learn/allow.ts";
import { blockedConnectionsOf } from "../../learn/registries.ts";
import type { Aftermath } from "../../operator/amend.ts";
import type { HoldWithExcerpt } from "../../store/holds.ts";

/** What the rules give up, beyond what they plainly say. */
export function cautionsOf({ lifted, isDoor }: ProposedRules, held: HoldWithExcerpt): string[] {
  const cautions = lifted.map((finding) => `No longer a reason to ask: ${describeFinding(finding)}`);
  if (isDoor) {
    cautions.push(
      "It would run outside the sandbox, as you. Say no if it runs the project's code or settings, which an agent can write.",
      "The agent should then leave out `shiin outside`, which is always held.",
    );
  }
  if (blockedConnectionsOf(held).every(({ value }) => isLoopback(value))) return cautions;
  return [
    ...cautions,
    "Any confined command could then send data there.",
    `If it is a package registry, \`shiin allow --registry ${held.ticket}\` opens it for all projects instead.`,
  ];
}

export function describeAftermath({ keptGrants, endedGrants, withdrawn }: Aftermath, held?: HoldWithExcerpt): string[] {
  const others = withdrawn.filter((ticket) => ticket !== held?.ticket).length;
  return [
    ...(keptGrants > 0 ? [`Still in force: ${plural(keptGrants, "grant")}.`] : []),
    ...(endedGrants.length > 0 ? [`Ended with the change of policy: grant ${endedGrants.join(", ")}.`] : []),
    ...(others > 0
      ? [`${plural(others, "other request")} will be decided again, at once or when the agent retries.`]
      : []),
  ];
}
