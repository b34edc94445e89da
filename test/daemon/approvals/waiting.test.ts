import { rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MESSAGES } from "../../../daemon/gate/messages.ts";
import { validate } from "../../../proto/validate.ts";
import { policyText } from "../../support/engine.ts";
import { openHarness, RULES, until, writing } from "../../support/gate.ts";

const WAITING = writing("held/a", { waitMs: 60_000 });

/** An approver is attached, and an agent waits for it. */
async function waiting(action = WAITING, given = undefined) {
  const harness = given ?? (await openHarness());
  const approver = await harness.attach();
  const decided = harness.submit(action).then(({ decision }) => decision);
  const request = await approver.next();
  return { harness, approver, decided, request, ticket: request.approval.ticket };
}

describe("with an approver attached", () => {
  test("the agent waits, and carries on when it is allowed", async () => {
    const { harness, approver, decided, ticket } = await waiting({ ...WAITING, hold: "host-prompt" });
    await harness.answer(ticket);
    expect(await decided).toMatchObject({ reason: "allow.grant" });
    expect(approver.updates.at(-1)).toEqual({ ticket, state: "allow_once" });
    for (const update of approver.updates) validate("approval-update", JSON.parse(JSON.stringify(update)));
    expect((await harness.operator()).grants()).toEqual([]);
  });

  test("a denial reaches the agent as the person's own", async () => {
    const { harness, decided, ticket } = await waiting();
    await harness.answer(ticket, "deny");
    expect(await decided).toMatchObject({ decision: "deny", message: MESSAGES.refused });
  });

  test("the request is withdrawn when the agent goes away", async () => {
    const agent = new AbortController();
    const { harness, approver, decided, ticket } = await waiting({ ...WAITING, signal: agent.signal });
    agent.abort();
    await decided;
    expect(approver.updates.at(-1)).toEqual({ ticket, state: "withdrawn" });
    await expect(harness.answer(ticket)).rejects.toThrow("was withdrawn");
  });

  test("it asks again when the effects changed meanwhile, and the first approval is gone", async () => {
    const harness = await openHarness({ "held/a": "", "held/b": "" });
    const link = harness.machine.path("link");
    symlinkSync("held/a", link);
    const { approver, decided, ticket } = await waiting(writing("link", { waitMs: 60_000 }), harness);
    rmSync(link);
    symlinkSync("held/b", link);
    await harness.answer(ticket);
    const again = await approver.next();
    expect(again).toMatchObject({ again: true, effects: [{ value: harness.machine.path("held/b") }] });
    expect((await harness.operator()).grants()).toEqual([]);
    await harness.answer(again.approval.ticket);
    expect(await decided).toMatchObject({ reason: "allow.grant" });
    expect(harness.transitions()).toContain("grant.revoked action-changed");
  });

  test("a rule that denies it meanwhile beats the approval", async () => {
    const { harness, decided, ticket } = await waiting();
    await harness.trust(policyText([...RULES, { effect: "deny", resources: ["./held/a"] }]));
    await harness.answer(ticket);
    expect(await decided).toMatchObject({ reason: "deny.policy" });
  });

  test("a task that starts meanwhile has it decided afresh", async () => {
    const { harness, approver, decided } = await waiting();
    await harness.startTask({ id: "later" });
    const { approval, task } = await approver.next();
    expect(task).toBe("later");
    await harness.answer(approval.ticket);
    expect(await decided).toMatchObject({ reason: "allow.grant" });
  });

  test("allowing once lets one of two identical actions through, and asks about the other", async () => {
    const { harness, approver, decided, ticket } = await waiting();
    const twin = harness.submit(WAITING).then(({ decision }) => decision);
    await harness.answer(ticket);
    await Promise.race([decided, twin]);
    await harness.answer((await approver.next()).approval.ticket, "deny");
    expect([(await decided).decision, (await twin).decision].sort()).toEqual(["allow", "deny"]);
  });

  test("allowing similar actions releases those that already wait", async () => {
    const { harness, approver, decided, request, ticket } = await waiting();
    const other = harness.submit({ ...WAITING, ...writing("held/b") });
    await approver.next();
    await harness.answer(ticket, "allow_always", { scope: { ...request.similar, resource: "./held/**" } });
    expect([(await decided).reason, (await other).decision.reason]).toEqual(["allow.grant", "allow.grant"]);
    expect((await harness.operator()).pending()).toEqual([]);
  });

  test("an agent that cannot wait gets its ticket, and the approver sees it all the same", async () => {
    const harness = await openHarness();
    const { updates } = await harness.attach();
    const ticket = await harness.ticket(writing("held/a"));
    expect(await until(() => updates[0])).toMatchObject({ ticket, request: { waiting: false } });
  });
});

describe("a wait that ends with no answer", () => {
  test("leaves the agent a ticket that still works", async () => {
    const harness = await openHarness();
    await harness.attach();
    await harness.answer(await harness.ticket({ ...WAITING, waitMs: 50 }));
    expect(await harness.reason(WAITING)).toBe("allow.grant");
  });

  test("goes to the host's own prompt, where it has one", async () => {
    const { harness, approver, decided } = await waiting({ ...WAITING, hold: "host-prompt" });
    approver.leave();
    expect(await decided).toMatchObject({ decision: "pending", approval: null });
    expect((await harness.operator()).pending()).toEqual([]);
  });

  test("is as long as the user's setting allows", async () => {
    const harness = await openHarness({ "../.shiin/config.toml": "[approvals]\nwait_seconds = 0.05\n" });
    await harness.attach();
    expect(await harness.reason({ ...WAITING, waitMs: 3_600_000 })).toBe("pending.grantable");
  });
});

test("a denial's reason reaches the agent as text, whether it waits or retries", async () => {
  const harness = await openHarness();
  const approver = await harness.attach();
  const waiting = harness.submit(writing("held/a", { waitMs: 20_000 }));
  await harness.answer((await approver.next()).approval.ticket, "deny", { reason: "Use notes/ \x1b[2J\ninstead" });
  const told = {
    decision: "deny",
    message: "The person refused this action, and said: Use notes/ \\u{1b}[2J\\ninstead",
  };
  expect((await waiting).decision).toMatchObject(told);
  expect((await harness.submit(writing("held/a"))).decision).toMatchObject(told);
});
