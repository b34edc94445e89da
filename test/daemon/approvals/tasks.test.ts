import { describe, expect, test } from "vitest";
import { reservedOf } from "../../../daemon/store/holds.ts";
import { findTask } from "../../../daemon/store/tasks.ts";
import { stopClocks } from "../../support/clock.ts";
import { logOf, openOffice, writing } from "../../support/desk.ts";

const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

async function underTask(task, given = undefined) {
  const office = given ?? (await openOffice());
  await office.startTask(task);
  return office;
}

describe("a task", () => {
  test("spends its limit on what is allowed, and on nothing else", async () => {
    const office = await underTask({ scope: { paths: ["./src/**", "./held/**"] }, limits: { files_written: 2 } });
    const reasons = [];
    for (const path of ["docs/a", "src/.env", "held/a", "src/a"]) reasons.push(await office.reason(writing(path)));
    expect(reasons).toEqual(["deny.intent", "deny.policy", "pending.grantable", "allow.policy"]);
    expect(office.spent().files_written).toBe(1);

    await office.answer(await office.ticket(writing("held/a")));
    await office.restart();
    expect(await office.reason(writing("held/a"))).toBe("allow.grant");
    expect(await office.reason(writing("src/b"))).toBe("deny.intent");
    expect(office.spent().files_written).toBe(2);
  });

  test("keeps its limit even against a grant", async () => {
    const office = await underTask({ limits: { files_written: 1 } });
    await office.answer(await office.ticket(writing("held/a")));
    await office.submit(writing("a"));
    expect(await office.reason(writing("held/a"))).toBe("deny.intent");
  });

  test("takes its grants with it, even if the next one has the same id", async () => {
    const office = await underTask({});
    await office.answer(await office.ticket(writing("held/a")), "allow_always");
    await office.endTask();
    await office.startTask({});
    expect(await office.reason(writing("held/a"))).toBe("pending.grantable");
    expect(office.transitions()).toContain("grant.revoked task-ended");
  });

  test("that has expired constrains nothing, and its grants and requests have ended", async () => {
    const clocks = stopClocks();
    const expires_at = inSeconds(60);
    const office = await underTask({ scope: { paths: ["./held/**"] }, expires_at });
    const { grant } = await office.answer(await office.ticket(writing("held/a")), "allow_always");
    const unanswered = await office.ticket(writing("held/b"));
    expect(grant.expires_at).toBe(expires_at);
    clocks.pass(60);
    await expect(office.answer(unanswered)).rejects.toThrow("was withdrawn");
    expect(await office.reason(writing("a"))).toBe("allow.policy");
    expect(await office.reason(writing("held/a"))).toBe("pending.grantable");
  });

  test("is recorded with its description, and with what it used", async () => {
    const office = await underTask({ description: "Fix the login bug", limits: { commands: 3 } });
    await office.submit(writing("a"));
    await office.endTask();
    expect(logOf(office.machine).map(({ payload }) => payload)).toMatchObject([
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
    const office = await underTask({ limits: { files_written: 2 } });
    await office.submit(asking("held/a"));
    await office.submit(asking("held/b"));
    expect(await office.reason(writing("c"))).toBe("deny.intent");
    expect([office.spent().files_written, reserved(office).files_written]).toEqual([0, 2]);

    for (const path of ["held/a", "held/a", "never-asked"]) await office.confirm(asking(path));
    await office.confirm({ ...asking("held/b"), session: "another" });
    expect([office.spent().files_written, reserved(office).files_written]).toEqual([1, 1]);
    expect(office.transitions()).toEqual(["approval.requested", "approval.requested", "approval.resolved confirmed"]);
  });

  test("gives its share back if it never runs, and still counts if it runs late", async () => {
    const clocks = stopClocks();
    const office = await underTask({ limits: { files_written: 1 } });
    await office.submit(asking("held/a"));
    clocks.pass(300);
    expect(await office.reason(asking("held/b"))).toBe("pending.grantable");
    await office.confirm(asking("held/a"));
    expect(office.spent().files_written).toBe(1);
  });

  test("is not taken as approved when a retry under the same call id runs on a grant", async () => {
    const office = await underTask({});
    await office.submit(asking("held/a"));
    await office.submit(asking("held/a"));
    expect(reserved(office).files_written).toBe(1);
    await office.answer(await office.ticket(writing("held/a")));
    expect(await office.reason(asking("held/a"))).toBe("allow.grant");
    await office.confirm(asking("held/a"));
    expect([office.spent().files_written, reserved(office).files_written]).toEqual([1, 0]);
    expect(office.transitions()).not.toContain("approval.resolved confirmed");
  });

  test("is no request that the operator could answer", async () => {
    const office = await openOffice();
    expect((await office.submit(asking("held/a"))).decision.approval).toBeNull();
    expect((await office.operator()).pending()).toEqual([]);
  });
});
