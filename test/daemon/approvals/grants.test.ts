import { mkdirSync, renameSync, rmdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MESSAGES } from "../../../daemon/gate/messages.ts";
import { projectOf } from "../../../daemon/workspace/workspace.ts";
import { stopClocks } from "../../support/clock.ts";
import { policyText } from "../../support/engine.ts";
import { openHarness, RULES, writing } from "../../support/gate.ts";

const HELD = writing("held/a");
const NO_SUCH = { code: "SHIIN-APR-0002" };

describe("a single-use grant", () => {
  test("lets one retry through, across restarts, and each step is logged", async () => {
    const harness = await openHarness();
    const ticket = await harness.ticket(HELD);
    await harness.restart();
    expect(await harness.ticket(HELD)).toBe(ticket);
    await harness.answer(ticket);
    await harness.restart();
    expect(await harness.reason(HELD)).toBe("allow.grant");
    await harness.restart();
    expect(await harness.ticket(HELD)).not.toBe(ticket);
    expect(harness.transitions()).toEqual([
      "approval.requested",
      "approval.resolved allow_once",
      "grant.created",
      "grant.used",
      "approval.requested",
    ]);
  });

  test("is bound to the action, not to the host's id for the call", async () => {
    const harness = await openHarness({ "held/a": "" });
    const withText = (text, rest) => ({
      ...HELD,
      operations: [{ op: "write", path: "held/a", content: text }],
      ...rest,
    });
    await harness.answer(await harness.ticket(withText("one", { callId: "first" })));
    const others = [
      withText("two"),
      withText("one", { session: "t" }),
      withText("one", { agent: "b" }),
      writing("held/b"),
    ];
    for (const other of others) expect(await harness.reason({ ...other, callId: "first" })).toBe("pending.grantable");
    expect(await harness.reason(withText("one", { callId: "second" }))).toBe("allow.grant");
  });

  test("is kept for the event that counts, when a host sends an action twice", async () => {
    const harness = await openHarness();
    await harness.answer(await harness.ticket(HELD));
    const reasons = [];
    for (const preliminary of [true, false, false]) reasons.push(await harness.reason({ ...HELD, preliminary }));
    expect(reasons).toEqual(["allow.grant", "allow.grant", "pending.grantable"]);
  });

  test("is not made when the log cannot record it", async () => {
    const harness = await openHarness();
    const ticket = await harness.ticket(HELD);
    await harness.restart();
    const { log } = projectOf(harness.machine.state, harness.machine.project);
    renameSync(log, `${log}.aside`);
    mkdirSync(log);
    await expect(harness.answer(ticket)).rejects.toMatchObject({ code: expect.stringMatching(/^SHIIN-AUD/) });
    rmdirSync(log);
    renameSync(`${log}.aside`, log);
    expect(await harness.ticket(HELD)).toBe(ticket);
  });
});

describe("a scoped grant", () => {
  async function granted(scope, rules = RULES) {
    const harness = await openHarness({}, policyText(rules));
    const { project: workspace } = harness.machine;
    const terms = { agent: "agent", workspace, action_types: ["fs.write", "fs.create"], ...scope };
    return { harness, result: await harness.answer(await harness.ticket(HELD), "allow_always", { scope: terms }) };
  }
  const both = (...paths) => ({ ...HELD, operations: paths.map((path) => ({ op: "write", path })) });

  test("applies only if it covers every held effect, and every effect that no rule allows", async () => {
    const { harness } = await granted({ resource: "./held/a*" });
    const cases = [
      [HELD, "allow.grant"],
      [both("held/a", "held/a2", "free"), "allow.grant"],
      [both("held/a", "held/b"), "pending.grantable"],
      [both("held/a", "../elsewhere"), "pending.grantable"],
      [{ ...HELD, session: "t" }, "pending.grantable"],
      [{ ...HELD, agent: "b" }, "pending.grantable"],
    ];
    for (const [action, reason] of cases) expect([action, await harness.reason(action)]).toEqual([action, reason]);
    expect((await harness.operator()).grants()).toMatchObject([{ uses: 2 }]);
  });

  test("never overrides a deny", async () => {
    const { harness } = await granted({ resource: "*" });
    expect(await harness.reason(writing("held/b"))).toBe("allow.grant");
    expect(await harness.reason(writing("held/.env"))).toBe("deny.policy");
    expect(await harness.reason(both("held/a", ".shiin/policy.toml"))).toBe("deny.builtin");
  });

  test("ends when the policy changes", async () => {
    const { harness } = await granted({ resource: "./held/**" });
    await harness.trust(policyText([...RULES, { effect: "deny", resources: ["./other"] }]));
    expect(await harness.reason(HELD)).toBe("pending.grantable");
  });

  test("says when it misses the very action that was held", async () => {
    expect((await granted({ resource: "./other/**" })).result.covers).toBe(false);
  });

  test("must name the request's own agent and workspace", async () => {
    await expect(granted({ resource: "*", agent: "b" })).rejects.toThrow("not for this request's agent");
    await expect(granted({ resource: "*", workspace: "/" })).rejects.toThrow("not for this request's agent");
  });
});

describe("a request", () => {
  test("that was denied refuses retries for a while, until the denial is revoked", async () => {
    const harness = await openHarness();
    const ticket = await harness.ticket(HELD);
    await harness.answer(ticket, "deny");
    for (const hold of ["ticket", "host-prompt"]) {
      const { decision } = await harness.submit({ ...HELD, hold });
      expect(decision).toMatchObject({ decision: "deny", message: MESSAGES.refused });
    }
    expect(await (await harness.operator()).revoke(ticket)).toEqual({ revoked: "denial", id: ticket });
    expect(await harness.reason(HELD)).toBe("pending.grantable");
  });

  test("can be revoked before it is answered, and expires as a deny if it never is", async () => {
    const clocks = stopClocks();
    const harness = await openHarness();
    const [revoked, forgotten] = [await harness.ticket(HELD), await harness.ticket(writing("held/b"))];
    await (await harness.operator()).revoke(revoked);
    clocks.pass(300);
    await expect(harness.answer(revoked)).rejects.toThrow("was revoked");
    await expect(harness.answer(forgotten)).rejects.toThrow("has expired");
    await expect(harness.answer("t-none")).rejects.toMatchObject(NO_SUCH);
    expect(harness.transitions().slice(2)).toEqual(["approval.resolved revoked", "approval.resolved expired"]);
  });

  test("is not opened when nobody is there", async () => {
    const harness = await openHarness();
    expect(await harness.reason({ ...HELD, mode: "unattended" })).toBe("deny.unattended");
    expect((await harness.operator()).pending()).toEqual([]);
  });

  test("gives way to newer ones when an agent floods the queue", async () => {
    const harness = await openHarness();
    const oldest = await harness.ticket(HELD);
    await Promise.all(Array.from({ length: 205 }, (_, n) => harness.submit(writing(`held/${n}`))));
    expect((await harness.operator()).pending()).toHaveLength(200);
    await expect(harness.answer(oldest)).rejects.toThrow("was withdrawn");
  });
});
