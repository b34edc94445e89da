import { expect, onTestFinished, test } from "vitest";
import { Gate } from "../../../daemon/gate/gate.ts";
import { policyText } from "../../support/engine.ts";
import { enrolInProcess } from "../../support/enrol.ts";
import { decideWith } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

const RULES = [
  { effect: "allow", action_types: ["fs.*", "shell.exec"] },
  { effect: "pending", resources: ["./held"] },
  { effect: "deny", resources: ["./denied"] },
];

/** A gate that gives every action one obligation, which notes when it is met and when the action has run. */
function obliged(meet = () => {}) {
  const machine = enrolInProcess(scratch(), policyText(RULES));
  const events = [];
  const source = ({ action }) => [
    {
      meet: async () => meet() ?? events.push(`before ${action.line}`),
      after: async () => events.push(`after ${action.line}`),
    },
  ];
  const gate = new Gate(machine.env, { obligations: [source] });
  onTestFinished(() => gate.close());
  const finish = (callId) => gate.finish({ agent: "test-agent", session: "s", callId, operations: [] });
  return { machine, events, decide: decideWith(gate, machine), finish };
}

test("obligations are met before the answer, only for an action that may run next", async () => {
  const { decide, events } = obliged();
  await decide("touch denied");
  await decide("touch held", { hold: "ticket" });
  await decide("touch later", { preliminary: true });
  expect(events).toEqual([]);
  // The other obligation is undo's.
  expect(await decide("touch a")).toMatchObject({ kind: "allow", obligations: [{}, {}] });
  expect(await decide("touch held", { hold: "host-prompt" })).toMatchObject({ kind: "hold", obligations: [{}, {}] });
  expect(events).toEqual(["before touch a", "before touch held"]);
});

test("an allowed action gets its own after-event, once", async () => {
  const { decide, finish, events } = obliged();
  for (const name of ["a", "b"]) await decide(`touch ${name}`, { callId: name });
  for (const callId of ["b", "b", "unknown"]) await finish(callId);
  expect(events.slice(2)).toEqual(["after touch b"]);
});

test("an obligation that cannot be met denies, is logged, and gives the task's counters back", async () => {
  let isBroken = true;
  const { machine, decide } = obliged(() => {
    if (isBroken) throw new Error("no room");
  });
  expect(machine.shiin(["task", "start", "one file", "--max-writes", "1"]).stderr).toBe("");
  // The other obligation is undo's.
  expect(await decide("touch a")).toMatchObject({ kind: "deny", notice: expect.stringContaining("no room") });
  expect(machine.shiin(["log", "--json"]).stdout).toContain("deny.failure");
  isBroken = false;
  expect([(await decide("touch a")).kind, (await decide("touch b")).kind === "allow"]).toEqual(["allow", false]);
});
