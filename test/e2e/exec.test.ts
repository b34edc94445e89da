import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { policyText } from "../support/engine.ts";
import { sharedMachine, until } from "../support/mcp/proxy.ts";
import { canConfine } from "../support/sandbox.ts";

const POLICY = policyText(
  [
    { effect: "allow", action_types: ["fs.*"], resources: ["./**"] },
    { effect: "allow", action_types: ["shell.exec"] },
    { effect: "deny", resources: ["./shut/**"] },
    { effect: "pending", resources: ["./held/**"] },
  ],
  { risk: { opaque_command: "allow" } },
);
const FILES = {
  "echo.pl": 'print join("|", @ARGV, <STDIN>); exit 42;',
  "trap.pl": '$| = 1; $SIG{$_} = sub { print $_[0]; exit 7 } for qw(TERM INT); print "ready"; sleep 60;',
  "die.pl": "kill KILL => $$;",
  "shut/keep": "",
  "held/keep": "",
};
const { machine, operator } = sharedMachine(POLICY, FILES);
const [PERL, TOUCH] = ["/usr/bin/perl", "/usr/bin/touch"];
const DAEMON = { SHIIN_DAEMON: "1" };
const exec = (argv, env = DAEMON, session = "s") =>
  machine.shiin(["exec", "--session", session, "--", ...argv], { env, input: "in" });
const start = (...args) =>
  spawn(process.execPath, [installedFile("dist/shiin.js"), "exec", "--session", "s", ...args], {
    cwd: machine.project,
    env: { ...machine.env, ...DAEMON },
  });
const exists = (name) => existsSync(machine.path(name));

test.each([{}, DAEMON])("with %j only an allowed program runs, with its own arguments, streams and status", (env) => {
  expect(exec([PERL, "echo.pl", "$HOME; *", "", "--", "--help"], env)).toEqual({
    status: 42,
    stdout: "$HOME; *||--|--help|in",
    stderr: env === DAEMON && canConfine ? expect.stringMatching(/^shiin: This ran in a sandbox[^\n]*\n$/) : "",
  });
  const denied = exec([TOUCH, "shut/new"], env);
  expect([denied.status, denied.stderr]).toEqual([1, expect.stringMatching(/^shiin: Shiin denied[^\n]*\n$/)]);
  expect(exec([TOUCH, "held/new"], env).status).toBe(2);
  expect(["shut/new", "held/new"].filter(exists)).toEqual([]);
});

test("a ticket is for the same words in the same session, once", async () => {
  const argv = [TOUCH, "held/a b"];
  const [ticket] = /t-[0-9a-f]+/.exec(exec(argv).stderr);
  await operator("shiin.approve.resolve", { ticket, resolution: "allow_once" });
  const attempts = [exec([TOUCH, "held/a", "b"]), exec(argv, DAEMON, "other"), exec(argv), exec(argv)];
  expect(attempts.map(({ status }) => status)).toEqual([2, 2, 0, 2]);
  expect(["held/a b", "held/a"].filter(exists)).toEqual(["held/a b"]);
});

test.each([
  [["touch", "made"], DAEMON, "must be an absolute path"],
  [[TOUCH, "made"], { SHIIN_SOCKET: machine.path("missing.sock") }, "shiin daemon start"],
  [[TOUCH, "made"], { ...DAEMON, SHIIN_WORKSPACE: machine.dir }, "No trusted policy"],
  [[TOUCH, "made", "held/made"], { ...DAEMON, CI: "1" }, "nobody is there"],
  [[machine.path("missing")], DAEMON, "could not be started (ENOENT)"],
  [[PERL, "die.pl"], DAEMON, "ended by SIGKILL"],
])("exits 1, and says why: %#", (argv, env, cause) => {
  expect(exec(argv, env)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(exists("made")).toBe(false);
});

test.each(["TERM", "INT"])("SIG%s reaches the program", async (name) => {
  const wrapper = start(PERL, "trap.pl");
  await once(wrapper.stdout, "data");
  wrapper.kill(`SIG${name}`);
  const [[said], [status]] = await Promise.all([once(wrapper.stdout, "data"), once(wrapper, "exit")]);
  expect([`${said}`, status]).toEqual([name, 7]);
});

test("--wait runs the program once an attached approver allows it, and an interrupted wait is withdrawn", async () => {
  await operator("shiin.approve.attach");
  const waiting = async (name) =>
    (await operator("shiin.pending")).find((request) => request.waiting && JSON.stringify(request).includes(name));
  const [allowed, interrupted] = ["held/yes", "held/gone"].map((name) => start("--wait", TOUCH, name));
  const [{ approval }] = await Promise.all(["held/yes", "held/gone"].map((name) => until(() => waiting(name))));
  interrupted.kill("SIGINT");
  await until(async () => !(await waiting("held/gone")));
  const exited = once(allowed, "exit");
  await operator("shiin.approve.resolve", { ticket: approval.ticket, resolution: "allow_once" });
  expect(await exited).toEqual([0, null]);
  expect(["held/yes", "held/gone"].filter(exists)).toEqual(["held/yes"]);
});
