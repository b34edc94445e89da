import { describe, expect, test } from "vitest";
import { reservedOf } from "../../../daemon/store/holds.ts";
import { findTask } from "../../../daemon/store/tasks.ts";
import { stopClocks } from "../../support/clock.ts";
import { logOf, openHarness, writing } from "../../support/gate.ts";

const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

async function underTask(task, given = undefined) {
  const harness = given ?? (await openHarness());
  await harness.startTask(task);
  return harness;
}

describe("a task", () => {
  test("spends its limit on what is allowed, and on nothing else", async () => {
    const harness = await underTask({ scope: { paths: ["./src/**", "./held/**"] }, limits: { files_written: 2 } });
    const reasons = [];
    for (const path of ["docs/a", "src/.env", "held/a", "src/a"]) reasons.push(await harness.reason(writing(path)));
    expect(reasons).toEqual(["deny.intent", "deny.policy", "pending.grantable", "allow.policy"]);
    expect(harness.spent().files_written).toBe(1);

    await harness.answer(await harness.ticket(writing("held/a")));
    await harness.restart();
    expect(await harness.reason(writing("held/a"))).toBe("allow.grant");
    expect(await harness.reason(writing("src/b"))).toBe("deny.intent");
    expect(harness.spent().files_written).toBe(2);
  });

  test("keeps its limit even against a grant", async () => {
    const harness = await underTask({ limits: { files_written: 1 } });
    await harness.answer(await harness.ticket(writing("held/a")));
    await harness.submit(writing("a"));
    expect(await harness.reason(writing("held/a"))).toBe("deny.intent");
  });

  test("takes its grants with it, even if the next one has the same id", async () => {
    const harness = await underTask({});
    await harness.answer(await harness.ticket(writing("held/a")), "allow_always");
    await harness.endTask();
    await harness.startTask({});
    expect(await harness.reason(writing("held/a"))).toBe("pending.grantable");
    expect(harness.transitions()).toContain("grant.revoked task-ended");
  });

  test("that has expired constrains nothing, and its grants and requests have ended", async () => {
    const clocks = stopClocks();
    const expires_at = inSeconds(60);
    const harness = await underTask({ scope: { paths: ["./held/**"] }, expires_at });
    const { grant } = await harness.answer(await harness.ticket(writing("held/a")), "allow_always");
    const unanswered = await harness.ticket(writing("held/b"));
    expect(grant.expires_at).toBe(expires_at);
    clocks.pass(60);
    await expect(harness.answer(unanswered)).rejects.toThrow("was withdrawn");
    expect(await harness.reason(writing("a"))).toBe("allow.policy");
    expect(await harness.reason(writing("held/a"))).toBe("pending.grantable");
  });

  test("is recorded with its description, and with what it used", async () => {
    const harness = await underTask({ description: "Fix the login bug", limits: { commands: 3 } });
    await harness.submit(writing("a"));
    await harness.endTask();
    expect(logOf(harness.machine).map(({ payload }) => payload)).toMatchObject([
      { actor: "test:operator", description: "Fix the login bug", constraints: '{"limits":{"commands":3}}' },
      { task: "task" },
      {},
      { actor: "test:operator", files_written: 1 },
    ]);
  });
});

describe("an action at a host's own prompt", () => {
  const asking = (path, callId = path) => writing(path, { hold: "host-prompt", callId });
  const reserved = ({ store, machine }) => reservedOf(store, findTask(store, machine.project).run, inSeconds(0));

  test("reserves its share, which the after-tool event spends once", async () => {
    const harness = await underTask({ limits: { files_written: 2 } });
    await harness.submit(asking("held/a"));
    await harness.submit(asking("held/b"));
    expect(await harness.reason(writing("c"))).toBe("deny.intent");
    expect([harness.spent().files_written, reserved(harness).files_written]).toEqual([0, 2]);

    for (const path of ["held/a", "held/a", "never-asked"]) await harness.finish(asking(path));
    await harness.finish({ ...asking("held/b"), session: "another" });
    expect([harness.spent().files_written, reserved(harness).files_written]).toEqual([1, 1]);
    expect(harness.transitions()).toEqual(["approval.requested", "approval.requested", "approval.resolved confirmed"]);
  });

  test("gives its share back if it never runs, and still counts if it runs late", async () => {
    const clocks = stopClocks();
    const harness = await underTask({ limits: { files_written: 1 } });
    await harness.submit(asking("held/a"));
    clocks.pass(300);
    expect(await harness.reason(asking("held/b"))).toBe("pending.grantable");
    await harness.finish(asking("held/a"));
    expect(harness.spent().files_written).toBe(1);
  });

  test("is not taken as approved when a retry under the same call id runs on a grant", async () => {
    const harness = await underTask({});
    await harness.submit(asking("held/a"));
    await harness.submit(asking("held/a"));
    expect(reserved(harness).files_written).toBe(1);
    await harness.answer(await harness.ticket(writing("held/a")));
    expect(await harness.reason(asking("held/a"))).toBe("allow.grant");
    await harness.finish(asking("held/a"));
    expect([harness.spent().files_written, reserved(harness).files_written]).toEqual([1, 0]);
    expect(harness.transitions()).not.toContain("approval.resolved confirmed");
  });

  test("is no request that the operator could answer", async () => {
    const harness = await openHarness();
    expect((await harness.submit(asking("held/a"))).decision.approval).toBeNull();
    expect((await harness.operator()).pending()).toEqual([]);
  });
});
