import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { outboundOf } from "../../../daemon/base/outbound.ts";
import { launchFor } from "../../../daemon/install/service/manager.ts";
import { callHook, installedHook, setUp } from "../../support/installed.ts";
import { standInManagers, withAwkwardHome } from "../../support/managers.ts";
import { scratch } from "../../support/scratch.ts";

const statusOf = (machine) => JSON.parse(machine.shiin(["daemon", "status", "--json"]).stdout);

describe.each([
  ["none", undefined],
  ["systemd", ".config/systemd/user/shiind.service"],
  ["launchd", "Library/LaunchAgents/shiind.plist"],
])("with the service manager %s", (service, unit) => {
  test("start, start again, stop and remove", () => {
    const machine = withAwkwardHome(scratch());
    standInManagers(machine, service);

    expect(machine.shiin(["daemon", "start"])).toMatchObject({ status: 0, stderr: "" });
    const status = statusOf(machine);
    expect(status).toMatchObject({ running: true, service, node: process.execPath });
    expect(machine.shiin(["daemon", "start"]).stdout).toContain(`already running as process ${status.pid}`);
    if (unit) expect(machine.read(join(machine.home, unit))).toContain(process.execPath);

    expect(machine.shiin(["daemon", "stop"]).status).toBe(0);
    expect(machine.shiin(["daemon", "status"])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("not running"),
    });

    expect(machine.shiin(["uninstall", "--all"]).status).toBe(0);
    if (unit) expect(existsSync(join(machine.home, unit))).toBe(false);
  });
});

test("a daemon that cannot start shows why", () => {
  const machine = scratch();
  mkdirSync(machine.state.daemonLog, { recursive: true });
  const ran = machine.shiin(["daemon", "start"]);
  expect(ran.status).toBe(1);
  expect(ran.stderr).toMatch(/did not start.*\nIt said:\n.*EISDIR/);
});

test("a service manager's refusal is shown, with a way round it", () => {
  const machine = scratch();
  standInManagers(machine, "systemd");
  const ran = machine.shiin(["daemon", "start"], { env: { FAILING_VERB: "daemon-reload" } });
  expect(ran.status).toBe(1);
  expect(ran.stderr).toMatch(/Failed to connect to bus[\s\S]*SHIIN_SERVICE=none/);
});

test("launchd is asked again while it is still unloading the agent, and not after another failure", () => {
  const machine = scratch();
  const calls = standInManagers(machine, "launchd");
  const bootstraps = () => calls().filter((call) => call.includes("bootstrap")).length;
  expect(machine.shiin(["daemon", "start"], { env: { FAILING_VERB: "bootstrap" } }).status).toBe(1);
  expect(bootstraps()).toBe(1);
  expect(machine.shiin(["daemon", "start"], { env: { BUSY_BOOTSTRAPS: "3" } }).status).toBe(0);
  expect(bootstraps()).toBe(4);
});

describe("when the daemon's files are removed", () => {
  test("a daemon whose folder has gone ends, and does not make it again", async () => {
    const machine = scratch();
    const daemon = await machine.startDaemon();
    // It accepts connections before it has finished starting.
    await expect.poll(() => machine.read(machine.state.daemonLog), { timeout: 10_000 }).toContain("listening");
    rmSync(machine.state.dir, { recursive: true });
    expect(await once(daemon, "exit")).toEqual([0, null]);
    expect(existsSync(machine.state.dir)).toBe(false);
  });

  test.each([
    ["removed", (dir) => rmSync(dir, { recursive: true })],
    ["renamed", (dir) => renameSync(dir, `${dir}.old`)],
  ])("ending a daemon whose folder was %s leaves the new one alone", async (_, lose) => {
    const machine = scratch({ ".env": "KEY=1\n" });
    const old = await machine.startDaemon();
    const ended = once(old, "exit");
    old.kill("SIGSTOP");
    lose(machine.state.dir);
    const { pid } = statusOf(setUp(machine));
    const socket = statSync(machine.state.socket).ctimeMs;
    old.kill("SIGTERM");
    old.kill("SIGCONT");
    await ended;
    expect([statSync(machine.state.socket).ctimeMs, Number(machine.read(machine.state.pidFile))]).toEqual([
      socket,
      pid,
    ]);
    expect([callHook(machine, "ls"), callHook(machine, "cat .env")]).toEqual(["allow", "deny"]);
  });

  test("a daemon puts back its socket and pid file", async () => {
    const machine = scratch();
    const { pid } = await machine.startDaemon();
    for (const _ of ["once", "again"]) {
      for (const file of [machine.state.socket, machine.state.pidFile]) rmSync(file);
      await vi.waitFor(() => expect(statusOf(machine).pid).toBe(pid), 20_000);
      expect(Number(machine.read(machine.state.pidFile))).toBe(pid);
    }
  });

  test("`daemon stop` finds a daemon that has lost its pid file", async () => {
    const machine = scratch();
    const ended = once(await machine.startDaemon(), "exit");
    rmSync(machine.state.pidFile);
    machine.shiin(["daemon", "stop"]);
    await ended;
    expect(machine.shiin(["daemon", "start"]).stdout).toContain("shiind started");
  });
});

test("a HOME that is not the account's own never reaches a service manager", () => {
  const machine = scratch();
  const calls = standInManagers(machine, undefined);
  expect(machine.shiin(["daemon", "start"]).status).toBe(0);
  expect(machine.shiin(["uninstall", "--all"]).status).toBe(0);
  expect(calls()).toEqual([]);
});

test("a daemon that was started by hand is handed over to the service manager", async () => {
  const machine = scratch();
  const calls = standInManagers(machine, "systemd");
  const { pid } = await machine.startDaemon();
  expect(machine.shiin(["daemon", "start"]).stdout).toMatch(/restarted .* under systemd/);
  expect(statusOf(machine).pid).not.toBe(pid);
  expect(calls()).toContain("systemctl --user enable shiind.socket");
});

test("sessions that start the daemon at the same moment all succeed, and share one", async () => {
  const machine = scratch();
  const start = () =>
    promisify(execFile)(process.execPath, [installedFile("dist/shiin.js"), "daemon", "start"], { env: machine.env });
  const said = await Promise.all([start(), start(), start()]);
  const { pid } = statusOf(machine);
  for (const { stdout } of said) expect(stdout).toContain(`process ${pid}`);
});

test("a session's own proxy variables never replace those that the person saved", () => {
  const machine = scratch();
  const saved = () => outboundOf(machine.state, []).variables;
  const [mine, projects] = ["http://127.0.0.1:3128", "http://127.0.0.1:8080"];
  const startSession = (env) => machine.run("sh", ["-c", installedHook(machine, "session")], { env });
  machine.env.HTTPS_PROXY = mine;
  setUp(machine);
  for (const HTTPS_PROXY of ["", projects]) {
    startSession({ HTTPS_PROXY });
    expect(saved()).toEqual({ https_proxy: mine });
  }
  machine.shiin(["daemon", "start"], { env: { HTTPS_PROXY: "" } });
  startSession({ HTTPS_PROXY: projects });
  expect(saved()).toEqual({});

  // An account under an administrator's hooks has run no command of Shiin's.
  rmSync(join(machine.state.dir, "outbound.json"));
  startSession({});
  expect(saved()).toEqual({ https_proxy: mine });
});

test("a pid file left from before a reboot gets no other program killed", () => {
  const machine = scratch();
  const bystander = spawn("sleep", ["60"]);
  onTestFinished(() => void bystander.kill());
  mkdirSync(machine.state.runtime, { recursive: true });
  writeFileSync(machine.state.pidFile, `${bystander.pid}\n`);
  expect(machine.shiin(["daemon", "stop"]).status).toBe(0);
  bystander.kill("SIGUSR2");
  return vi.waitFor(() => expect(bystander.signalCode).toBe("SIGUSR2"));
});

test("the daemon inherits neither tokens nor a project's programs", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("PATH", "/work/app/node_modules/.bin:.:bin:/usr/bin");
  vi.stubEnv("ANTHROPIC_API_KEY", "secret");
  const { env } = launchFor(scratch().state);
  expect(env.PATH).toBe("/usr/bin");
  expect(env).not.toHaveProperty("ANTHROPIC_API_KEY");
});
