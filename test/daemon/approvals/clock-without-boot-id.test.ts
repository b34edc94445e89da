// As on macOS, which has no /proc.
import { expect, test, vi } from "vitest";
import { stopClocks } from "../../support/clock.ts";
import { openHarness, writing } from "../../support/gate.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, existsSync: (path) => !String(path).endsWith("/boot_id") && fs.existsSync(path) };
});

test("a reboot does not extend a task, though the machine has now been up for longer than before", async () => {
  const clocks = stopClocks();
  clocks.reboot();
  const harness = await openHarness();
  await harness.startTask({ scope: { paths: ["./src/**"] }, expires_at: new Date(Date.now() + 300_000).toISOString() });
  expect(await harness.reason(writing("a"))).toBe("deny.intent");
  clocks.set(3600);
  clocks.reboot();
  clocks.pass(60);
  expect(await harness.reason(writing("a"))).toBe("allow.policy");
});
