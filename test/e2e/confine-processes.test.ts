// The life of confined commands: their shared network, their signals, and what happens when a part fails.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { pathWith } from "../support/installed.ts";
import {
  callDaemon,
  confinedTest,
  decideLine,
  eventually,
  isAlive,
  processesWhere,
  runLine,
  runScript,
  startLauncher,
  startScript,
} from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

async function confining(files = {}, policy = undefined) {
  const machine = scratch(files).enrol(policy);
  return { machine, daemon: await machine.startDaemon() };
}

async function outerServer() {
  const requests = [];
  const server = createServer(({ method, url }, response) =>
    response.end(`outer${void requests.push(`${method} ${url}`) ?? ""}`),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, requests };
}

const SERVER =
  'const s = require("http").createServer((q, r) => r.end("dev")).listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", String(s.address().port)))';
const GET =
  'require("http").request(process.argv[2], { method: process.argv[3] }, (r) => r.pipe(process.stdout)).on("error", () => process.exit(7)).end()';
const VIA_PROXY = `const { port } = new URL(process.env.HTTP_PROXY);
require("http").request({ host: "127.0.0.1", port, method: process.argv[3], path: process.argv[2] })
  .on("response", (r) => r.pipe(process.stdout)).on("connect", (r, s) => console.log(r.statusCode) ?? s.destroy()).end()`;

confinedTest("a server started by one command serves the next and the person, and can be ended", async () => {
  const { machine } = await confining({ "server.js": SERVER, "get.js": GET });
  await runLine(machine, "node server.js >/dev/null 2>&1 &");
  await eventually(() => existsSync(machine.path("port")) && machine.read("port")).toMatch(/\d/);
  const url = `http://localhost:${machine.read("port")}/`;
  const fromOutside = () =>
    fetch(url).then(
      (response) => response.text(),
      () => "refused",
    );
  expect(await runLine(machine, `node get.js ${url} POST`)).toMatchObject({ status: 0, stdout: "dev" });
  await eventually(fromOutside).toBe("dev");
  const sought = await runLine(machine, `pgrep -f '^node server'; lsof -ti :${machine.read("port")} >&2`);
  expect(sought.stderr).toContain(`\`kill ${sought.stdout.trim()}\` frees port ${machine.read("port")}.`);
  expect(await runLine(machine, "pkill -f 'server[.]js'")).toMatchObject({ status: 0 });
  await eventually(fromOutside).toBe("refused");
});

confinedTest("an outer port is open only by a rule, or because its server runs from the workspace", async () => {
  const [closed, listed, denied] = [await outerServer(), await outerServer(), await outerServer()];
  const hostRule = (effect, { port }) =>
    `[[rule]]\nid = "${effect}"\neffect = "${effect}"\naction_types = ["net.*"]\nhosts = ["$LOOPBACK:${port}"]\n`;
  const policy = `version = 1\nextends = "standard"\n${hostRule("allow", listed)}${hostRule("deny", denied)}`;
  const { machine } = await confining({ "server.js": SERVER, "get.js": GET, "proxy.js": VIA_PROXY }, policy);
  const own = spawn(process.execPath, ["server.js"], { cwd: machine.project });
  onTestFinished(() => void own.kill());
  await eventually(() => existsSync(machine.path("port")) && machine.read("port")).toMatch(/\d/);
  const reach = (port) =>
    runScript(
      machine,
      `node proxy.js http://localhost:${port}/proxied GET; node proxy.js 127.0.0.1:${port} CONNECT; node get.js http://127.0.0.1:${port}/direct GET`,
    );

  expect(await reach(listed.port)).toMatchObject({ status: 0, stdout: "outer200\nouter", stderr: "" });
  expect(await runScript(machine, `node get.js http://localhost:${machine.read("port")} PUT`)).toMatchObject({
    stdout: "dev",
  });
  expect(await reach(closed.port)).toMatchObject({
    status: 7,
    stdout: "403\n",
    stderr: expect.stringMatching(`^shiin: .*localhost:${closed.port}.*same command again.*\n$`),
  });
  expect(await reach(denied.port)).toMatchObject({ status: 7, stderr: expect.stringContaining("cannot be asked for") });
  expect([closed.requests, denied.requests]).toEqual([[], []]);

  // The preset lets a visible GET reach this machine. That opens no more to the line's other code.
  const url = `http://localhost:${closed.port}/`;
  await runLine(machine, `curl -s ${url}; node get.js ${url} DELETE`);
  expect(closed.requests.filter((request) => !request.startsWith("GET"))).toEqual([]);
});

confinedTest(
  "a command has no privilege, and cannot look into another, also in a namespace that is used again",
  async () => {
    const { machine } = await confining();
    const checks = `grep -E '^(Cap...|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | tr -s 0 | xargs
    unshare -U true 2>/dev/null && echo made a user namespace
    umount .git 2>/dev/null && echo unmounted
    [ -w /proc/sys/kernel/core_pattern ] && echo may set up the kernel
    for pid in 1 $(pgrep 'shiin|sleep'); do cat /proc/$pid/environ >/dev/null 2>&1 && echo read $pid; done
    perl -e 'open P, "+<", "/dev/ptmx" or die; open S, ">", "/dev/shm/a" or die'; echo x > /dev/null
    ls /proc/self/fd | xargs; readlink /proc/self/ns/user`;
    const run = async (more = "") => {
      const { stdout, stderr } = await runScript(machine, `${checks}\n${more}`);
      expect(stdout + stderr).toMatch(/^0 0 0 0 0 1 2\n0 1 2 3\nuser:\[\d+\]\n$/);
      return stdout;
    };
    const first = await run();
    await eventually(run).toBe(first);
    const withJob = await run("sleep 600 >/dev/null 2>&1 &");
    expect([await run(), await run()]).not.toContain(withJob);
  },
);

confinedTest(
  "a folder that was handed to a background job keeps its masks after its command's mounts have ended",
  async () => {
    const { machine } = await confining({
      ".env": "KEY=hunter2-hunter2\n",
      "take.py": `import os, socket, time
server = socket.socket(socket.AF_UNIX); server.bind("\\0handed"); server.listen(); open("up", "w")
folder = socket.recv_fds(server.accept()[0], 1, 1)[1][0]
while not os.path.exists("go"): time.sleep(0.05)
print(os.read(os.open(".env", os.O_RDONLY, dir_fd=folder), 999), file=open("read", "w"))`,
      "give.py": `import os, socket
client = socket.socket(socket.AF_UNIX); client.connect("\\0handed"); socket.send_fds(client, [b"."], [os.open(".", 0)])`,
    });
    await runScript(machine, "python3 take.py >/dev/null 2>&1 & until [ -e up ]; do sleep 0.05; done");
    expect(await runScript(machine, "python3 give.py")).toMatchObject({ status: 0 });
    // A command that is not yet known to have ended would get the new masks, and its mounts would then be held.
    await runScript(machine, "sleep 0.05");
    // Each of these needs other mounts, so the kept ones make room.
    for (let count = 0; count < 6; count++) {
      machine.write({ [`more-${count}/.env`]: "A=b\n" });
      await runScript(machine, "sleep 0.05");
    }
    machine.write({ go: "" });
    await eventually(() => existsSync(machine.path("read")) && machine.read("read")).toMatch(/^b['"]/);
    expect(machine.read("read")).not.toContain("hunter2");
  },
);

confinedTest("a job whose first thread has ended is still ended by a panic", async () => {
  const { machine } = await confining({
    "job.py": `import ctypes, fcntl, threading, time
fcntl.flock(held := open("lock", "w"), fcntl.LOCK_EX)
threading.Thread(target=lambda: (time.sleep(0.2), open("up", "w"), time.sleep(600))).start()
ctypes.CDLL(None).pthread_exit(0)`,
  });
  await runScript(machine, "python3 job.py >/dev/null 2>&1 & until [ -e up ]; do sleep 0.05; done");
  const isRunning = () => machine.run("flock", ["-n", "lock", "true"]).status !== 0;
  expect(isRunning()).toBe(true);
  machine.shiin(["panic"]);
  await eventually(isRunning).toBe(false);
});

confinedTest("a background job does not get what was opened for another command", async () => {
  const { port, requests } = await outerServer();
  const policy = `version = 1\nextends = "standard"\n[[rule]]\nid = "a"\neffect = "allow"\naction_types = ["net.connect"]\nhosts = ["$LOOPBACK:${port}"]\nsessions = ["other"]\n`;
  const { machine } = await confining({ "get.js": GET }, policy);
  await runScript(
    machine,
    `(until [ -e go ]; do sleep 0.05; done; node get.js http://127.0.0.1:${port}/job GET; touch tried) >/dev/null 2>&1 &`,
  );
  const line = `node get.js http://127.0.0.1:${port}/allowed GET; touch go; until [ -e tried ]; do sleep 0.05; done`;
  const request = {
    id: crypto.randomUUID(),
    agent: "tester",
    session: "other",
    mode: "attended",
    workspace: machine.project,
    cwd: machine.project,
  };
  const { launcher } = await callDaemon(machine, "shiin.exec", {
    ...request,
    argv: ["/bin/bash", "-c", line],
    confine: true,
  });
  await startLauncher(machine, launcher).ended;
  expect(requests).toEqual(["GET /allowed"]);
});

confinedTest(
  "signals reach the command, a killed launcher takes it along, and no outside process can be signalled",
  async () => {
    const { machine, daemon } = await confining();
    const trapping = await startScript(
      machine,
      "trap 'echo trapped; exit 3' TERM; touch one; while :; do sleep 0.05; done 2>/dev/null",
    );
    await eventually(() => existsSync(machine.path("one"))).toBe(true);
    trapping.child.kill("SIGTERM");
    expect(await trapping.ended).toMatchObject({ status: 3, stdout: "trapped\n" });

    const mark = `600.${process.pid}`;
    const sleeping = await startScript(machine, `setsid sleep ${mark} & sleep ${mark}`);
    await eventually(() => processesWhere({ holding: mark }).length).toBe(2);
    sleeping.child.kill("SIGKILL");
    await eventually(() => processesWhere({ holding: mark })).toEqual([]);

    const { stdout } = await runScript(
      machine,
      `kill -0 ${daemon.pid} && echo signalled; kill -9 1; cat /proc/*/cmdline`,
    );
    expect(stdout).not.toMatch(/signalled|shiind/);
    expect(await runLine(machine, "echo still")).toMatchObject({ stdout: "still\n" });
  },
);

confinedTest("with the daemon killed, what runs inside ends, nothing new runs, and nothing is left", async () => {
  const { machine, daemon } = await confining({ ".env": "A=secret" });
  const mark = `601.${process.pid}`;
  const [mounts, status] = [
    readFileSync("/proc/self/mountinfo", "utf8"),
    () => machine.git("status", "--porcelain", "--ignored"),
  ];
  const running = await startScript(machine, `sleep ${mark} >/dev/null 2>&1 & sleep ${mark}`);
  const unspent = await decideLine(machine, "touch ran");
  const before = status();
  await eventually(() => processesWhere({ holding: mark }).length).toBe(2);
  const helpers = processesWhere({ under: daemon.pid });
  daemon.kill("SIGKILL");
  expect(await running.ended).toMatchObject({ status: 137, stderr: expect.stringContaining("The daemon stopped") });
  await eventually(() => [...helpers.filter(isAlive), ...processesWhere({ holding: mark })]).toEqual([]);
  expect(await startLauncher(machine, unspent.launcher).ended).toMatchObject({
    status: 126,
    stderr: expect.stringContaining("nothing ran"),
  });
  expect([status(), helpers.length > 0]).toEqual([before, true]);
  expect(
    readFileSync("/proc/self/mountinfo", "utf8")
      .split("\n")
      .filter((line) => line.includes(machine.dir) && !mounts.includes(line)),
  ).toEqual([]);
});

confinedTest("a token starts its command once, and not after a panic or a new task", async () => {
  const { machine } = await confining();
  const launch = async ({ launcher }) => (await startLauncher(machine, launcher).ended).status;
  const decided = await decideLine(machine, "echo x >> count");
  expect([
    await launch(decided),
    await launch(decided),
    await launch({ launcher: [decided.launcher[0], "0".repeat(24)] }),
  ]).toEqual([0, 126, 126]);
  const beforeTask = await decideLine(machine, "echo x >> count");
  machine.shiin(["task", "start", "Other work"]);
  expect(await launch(beforeTask)).toBe(126);

  const beforePanic = await decideLine(machine, "echo x >> count");
  const running = await startScript(machine, "touch ready; sleep 600");
  await eventually(() => existsSync(machine.path("ready"))).toBe(true);
  machine.shiin(["panic"]);
  expect(await running.ended).toMatchObject({ status: 137, stderr: expect.stringContaining("panic") });
  expect([await launch(beforePanic), machine.read("count")]).toEqual([126, "x\n"]);
});

confinedTest(
  "when bubblewrap goes missing, a decided command does not run, and decisions become those of a machine without it",
  async () => {
    const machine = scratch().enrol();
    const bin = join(machine.home, "bin");
    mkdirSync(bin);
    symlinkSync(machine.run("sh", ["-c", "command -v bwrap"]).stdout.trim(), join(bin, "bwrap"));
    await machine.startDaemon([], { PATH: bin });
    const decided = await decideLine(machine, 'python3 -c \'open("ran", "w")\'');
    expect(decided.decision.reason).toBe("allow.confined");
    rmSync(join(bin, "bwrap"));
    expect(await startLauncher(machine, decided.launcher).ended).toMatchObject({
      status: 126,
      stderr: expect.stringContaining("nothing ran"),
    });
    expect(existsSync(machine.path("ran"))).toBe(false);
    expect(await decideLine(machine, "python3 -c 1")).toMatchObject({ decision: { reason: "pending.opaque" } });
  },
);

test("without bubblewrap, or switched off, unread code is held and the remedy is given", async () => {
  const machine = scratch().enrol();
  await machine.startDaemon([], { PATH: pathWith(machine, "git") });
  const held = await decideLine(machine, "python3 -c 1");
  expect([held.decision.reason, held.launcher]).toEqual(["pending.opaque", undefined]);
  const problem = process.platform === "linux" ? /bubblewrap is not installed/ : /needs Linux/;
  expect(await callDaemon(machine, "shiin.confinement", {})).toMatchObject({
    confines: false,
    problem: expect.stringMatching(problem),
  });
  machine.write({ [machine.state.config]: "[confine]\nenabled = false\n" });
  expect((await callDaemon(machine, "shiin.confinement", {})).problem).toContain("switched off");
});

confinedTest("an idle workspace's helpers end by themselves, and the next command starts new ones", async () => {
  const machine = scratch().enrol();
  machine.write({ [machine.state.config]: "[confine]\nidle_seconds = 1\n" });
  const daemon = await machine.startDaemon();
  for (const word of ["first", "second"]) {
    expect(await runLine(machine, `echo ${word}`)).toMatchObject({ stdout: `${word}\n` });
    await eventually(() => processesWhere({ under: daemon.pid })).toEqual([]);
  }
});
