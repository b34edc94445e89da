import { expect, test } from "vitest";
import { enrolled, runShiin } from "../../support/cli.ts";
import { hookPath, payloadOf } from "../../support/hosts.ts";
import { scratch } from "../../support/scratch.ts";

test("text typed into a shell is held unseen, until one approval or one rule lets it through", async () => {
  const machine = await enrolled(scratch());
  const hooks = hookPath(machine);
  const type = (chars_length) =>
    hooks.send("cursor", payloadOf("cursor", machine.project, ["WriteShellStdin", { shell_id: 1, chars_length }]));
  const ticket = (await type(2)).outcome.decision.approval.ticket;
  await (await hooks.operator()).resolve({ ticket, resolution: "allow_once" });
  const reasons = [await type(3), await type(2), await type(2)].map(({ reason }) => reason);
  expect(reasons).toEqual(["pending.opaque", "allow.grant", "pending.opaque"]);
  await runShiin(machine, "allow", "--yes");
  expect((await type(9)).reason).toBe("allow.policy");
});
