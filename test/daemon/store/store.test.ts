import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Sqlite } from "../../../daemon/store/sqlite.ts";
import { openHarness, writing } from "../../support/gate.ts";
import { callHook, setUp, troubles } from "../../support/installed.ts";
import { scratch } from "../../support/scratch.ts";

/** Holds the write lock until the function that it returns is called. */
function lock({ state }) {
  const db = new Sqlite(state.database);
  onTestFinished(() => db.close());
  db.exec("BEGIN IMMEDIATE");
  return () => db.exec("COMMIT");
}

test("syncs reach the drive itself on macOS", async () => {
  expect((await openHarness()).store.get("PRAGMA fullfsync")).toEqual({ fullfsync: 1 });
});

test("an action waits for a locked database without blocking the thread", async () => {
  const harness = await openHarness();
  await harness.submit(writing("a"));
  const unlock = lock(harness.machine);
  const reasons = Promise.all([harness.reason(writing("a")), harness.reason(writing("held/a"))]);
  // The lock is released from this thread, which a wait inside SQLite would never let happen.
  await setTimeout(200);
  unlock();
  expect(await reasons).toEqual(["allow.policy", expect.stringMatching(/^pending/)]);
});

test("while it stays locked, actions are denied with the cause, and no statement waits inside SQLite", async () => {
  const harness = await openHarness();
  const { store } = harness;
  const unlock = lock(harness.machine);
  const [run, waits] = [store.run.bind(store), new Set()];
  vi.spyOn(store, "run").mockImplementation((...statement) => {
    waits.add(store.get("SELECT timeout FROM pragma_busy_timeout").timeout);
    return run(...statement);
  });
  for (const path of ["a", "held/a", ".env"]) {
    expect((await harness.submit(writing(path))).notice).toContain("is locked by another process");
  }
  expect([...waits]).toEqual([0]);
  unlock();
  expect(await harness.reason(writing("a"))).toBe("allow.policy");
  expect([...waits]).toEqual([0, 2000]);
});

test("`doctor` blames a locked database, and not the daemon", () => {
  const machine = setUp(scratch());
  const unlock = lock(machine);
  expect(callHook(machine, "ls")).toBe("failure");
  const found = troubles(machine.shiin(["doctor", "--json"]));
  expect(found[0]).toMatchObject({ topic: "database", message: expect.stringContaining("locked by another process") });
  expect(found.map(({ topic }) => topic)).not.toContain("daemon");
  unlock();
  expect(callHook(machine, "ls")).toBe("allow");
});
