import { rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { crashRepeatedly } from "../../../ops/crash.ts";
import { policyText } from "../../support/engine.ts";
import { sendHook, shellPayload, toolPayload } from "../../support/hook.ts";
import { gateOf } from "../../support/requests.ts";
import { scratch } from "../../support/scratch.ts";

test("after each kill -9 under load, every allow is in the log and the next start needs no help", async () => {
  const report = await crashRepeatedly(scratch().enrol(), 6);
  expect(report).toMatchObject({ missing: 0, refused: 0, verifies: true });
  expect(report.allowed).toBeGreaterThan(6);
});

test("a workspace that was deleted is still governed", async () => {
  const machine = scratch().enrol();
  await machine.startDaemon();
  rmSync(machine.project, { recursive: true });
  const options = { cwd: machine.home, env: { CLAUDE_PROJECT_DIR: machine.project }, flags: ["--ambient"] };
  const secret = toolPayload(machine, "Read", { file_path: machine.path("../.ssh/id_rsa") });
  expect((await sendHook(machine, secret, options)).decision).toBe("deny");
});

test("a host whose folder has vanished is denied, since nothing says which policy was its own", async () => {
  const machine = scratch().enrol();
  machine.git("commit", "-qm", "start", "--allow-empty");
  machine.git("worktree", "add", "-q", "../feature");
  await machine.startDaemon();
  const onSpawn = () => rmSync(machine.path("../feature"), { recursive: true });
  const options = { host: "codex", cwd: machine.path("../feature"), flags: ["--ambient"], onSpawn };
  const { decision, stdout } = await sendHook(machine, shellPayload(machine, "cat ~/.ssh/id_rsa", "codex"), options);
  expect(decision).toBe("deny");
  expect(stdout).toContain("could not decide");
});

test("when the clock jumps, a policy edit still takes effect and the log still verifies", async () => {
  const allow = { effect: "allow", action_types: ["fs.*"], resources: ["./**"] };
  const machine = scratch().enrol(policyText([allow]));
  const decide = gateOf(machine);
  const write = async (path) =>
    (await decide("", { actionType: "fs.write", operations: [{ op: "write", path }] })).decision.reason;
  onTestFinished(() => vi.useRealTimers());
  for (const [year, shut, open] of [
    [2099, "a", "b"],
    [1999, "b", "a"],
    [2050, "a", "b"],
  ]) {
    vi.setSystemTime(new Date(year, 0));
    machine.write({ ".shiin/policy.toml": policyText([allow, { effect: "deny", resources: [`./${shut}`] }]) });
    expect([await write(shut), await write(open)]).toEqual(["deny.policy", "allow.policy"]);
  }
  expect(machine.shiin(["verify"]).status).toBe(0);
});
