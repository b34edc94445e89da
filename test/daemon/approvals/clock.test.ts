import { describe, expect, test } from "vitest";
import { startPause } from "../../../daemon/state/monitor.ts";
import { stopClocks } from "../../support/clock.ts";
import { openHarness, writing } from "../../support/gate.ts";

const YEAR = 365 * 86_400;
const inFiveMinutes = () => new Date(Date.now() + 300_000).toISOString();

/** Each starts something that lasts 300 seconds, and returns a test of whether it still does. */
const DEADLINES = {
  async grant(harness) {
    await harness.answer(await harness.ticket(writing("held/a")), "allow_always", { ttl_seconds: 300 });
    return async () => (await harness.reason(writing("held/a"))) === "allow.grant";
  },
  async request(harness) {
    const ticket = await harness.ticket(writing("held/a"));
    return async () => (await harness.operator()).pending().some(({ approval }) => approval.ticket === ticket);
  },
  async task(harness) {
    await harness.startTask({ scope: { paths: ["./src/**"] }, expires_at: inFiveMinutes() });
    return async () => (await harness.reason(writing("a"))) === "deny.intent";
  },
  async pause(harness) {
    await harness.submit(writing("a"));
    startPause(harness.store, inFiveMinutes());
    return async () => (await harness.submit(writing(".env"))).kind === "abstain";
  },
};

/** Steps: a clock's method with its argument, or what a look should find. */
const HISTORIES = {
  "set back while it lasts": [["pass", 100], ["set", -YEAR], true, ["pass", 199], true, ["pass", 1], false],
  "set back a little, often": [["set", -5], true, ["pass", 100], ["set", -5], true, ["pass", 200], ["set", -1], false],
  "set back after it ended unseen": [["pass", 400], ["set", -350], false],
  "set forward and back unseen": [["set", YEAR], ["set", -YEAR], true, ["pass", 300], false],
  "set back over a reboot, after it ended": [["pass", 400], false, ["reboot"], ["set", -350], false],
  "set back over a reboot, while it lasts": [["reboot"], ["set", -YEAR], true, ["pass", 300], false],
};

async function follow(kind, steps) {
  const clocks = stopClocks();
  const harness = await openHarness();
  const lasts = await DEADLINES[kind](harness);
  for (const [index, step] of steps.entries()) {
    if (Array.isArray(step)) clocks[step[0]](step[1]);
    else expect(await harness.restart().then(lasts), `step ${index}`).toBe(step);
  }
}

describe.each(Object.keys(DEADLINES))("a %s is neither revived nor lengthened", (kind) => {
  test.each(Object.keys(HISTORIES))("by a clock %s", (history) => follow(kind, HISTORIES[history]));
});

test.each(["grant", "request", "pause"])("a %s ends for good when the clock is set past it", (kind) =>
  follow(kind, [["set", YEAR], false, ["set", -YEAR], false]),
);

test("a task restricts for its whole time, though the clock is set past it", () =>
  follow("task", [["set", YEAR], true, ["pass", 100], ["set", -YEAR], true, ["pass", 199], true, ["pass", 1], false]));

test("time with the machine off counts against a task", () => follow("task", [["reboot"], ["set", 400], false]));
