// Limits and grants with no daemon to put callers in order.
import { expect, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { openHarness } from "../../support/gate.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";

const writeOf = (machine, path) => toolPayload(machine, "Write", { file_path: machine.path(path), content: "" });

test("50 hook processes get exactly 20 writes under a limit of 20", { timeout: 180_000 }, async () => {
  const harness = await openHarness();
  const { machine } = harness;
  await harness.startTask({ limits: { files_written: 20 } });
  const hooks = Array.from({ length: 50 }, (_, n) => sendHook(machine, writeOf(machine, `${n}`), { via: "cli" }));
  const allowed = (await Promise.all(hooks)).filter(({ decision }) => decision === "allow");
  expect([allowed.length, harness.spent().files_written]).toEqual([20, 20]);
  expect(machine.shiin(["verify"]).status).toBe(0);
});

// strace kills the process as it enters its first sync, then its second, and so on until it gets through.
test.each(["fsync", "fdatasync"])("a process that is killed at any %s revives no grant", async (call) => {
  const harness = await openHarness();
  const { machine } = harness;
  await machine.startDaemon();
  const outcomes = [];
  while (!outcomes.at(-1)?.startsWith("allow")) {
    const payload = writeOf(machine, `held/${outcomes.length}`);
    const retry = async () => (await sendHook(machine, payload, { headless: true })).decision;
    await retry();
    await harness.answer((await harness.operator()).pending().at(-1).approval.ticket);
    const killing = [
      "-f",
      "-o",
      "/dev/null",
      `-etrace=${call}`,
      `-einject=${call}:signal=KILL:when=${outcomes.length + 1}`,
    ];
    const hook = [process.execPath, installedFile("dist/shiin.js"), "hook", "claude-code"];
    const { status } = machine.run("strace", [...killing, ...hook], { input: JSON.stringify(payload) });
    outcomes.push(`${{ 0: "allow", null: "killed" }[status]} ${await retry()} ${await retry()}`);
    expect(outcomes.at(-1)).toMatch(/^(killed allow|killed deny|allow deny) deny$/);
  }
  expect(outcomes.length).toBeGreaterThan(1);
  expect(machine.shiin(["verify"]).status).toBe(0);
});
